package watch

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"github.com/tidemark/tidemark/internal/watch/analysis"
)

// procFS holds what the latest survey found of each process.
type procFS struct {
	main   int // its end is learnt by waiting for it
	states map[int]processState
}

type processState struct {
	analysis.Condition
	ticks int // of CPU time, each 10 ms
}

// A stat is the fields of /proc/PID/stat after the name, which may hold anything.
type stat [][]byte

const stateField, parentField, flagsField, userTimeField, systemTimeField = 0, 1, 6, 11, 12

// readStat returns nil if there is no such process.
func readStat(id int) stat {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
	if fields := bytes.Fields(text[bytes.LastIndexByte(text, ')')+1:]); len(fields) > systemTimeField {
		return fields
	}
	return nil
}

func (s stat) number(field int) int {
	n, _ := strconv.Atoi(string(s[field]))
	return n
}

func (p *procFS) survey(ids []int) {
	states := map[int]processState{}
	for _, id := range ids {
		s := readStat(id)
		if s == nil || s[stateField][0] == 'Z' {
			states[id] = processState{Condition: analysis.Condition{Gone: id != p.main, Ending: true}}
			continue
		}
		const exiting = 4
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", id))
		ticks := s.number(userTimeField) + s.number(systemTimeField)
		states[id] = processState{ticks: ticks, Condition: analysis.Condition{
			Ending: s.number(flagsField)&exiting != 0 || bytes.Contains(status, []byte("\nCoreDumping:\t1")),
			Paused: bytes.ContainsAny(s[stateField], "Tt"),
			Idle:   ticks-p.states[id].ticks <= 2,
		}}
	}
	p.states = states
}

func (p *procFS) condition(id int) analysis.Condition { return p.states[id].Condition }
