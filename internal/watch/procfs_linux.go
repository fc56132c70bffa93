package watch

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// procFS is analysis.System, as of the latest survey.
type procFS struct {
	main   int // its end is learnt by waiting for it
	states map[int]processState
}

type processState struct {
	gone, idle bool
	ticks      int // of CPU time, each 10 ms
}

func (p *procFS) survey(ids []int) {
	states := map[int]processState{}
	for _, id := range ids {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
		// The name may hold anything, so fields are counted from after it.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		const state, userTime, systemTime = 0, 11, 12
		if len(fields) <= systemTime || string(fields[state]) == "Z" {
			states[id] = processState{gone: id != p.main}
			continue
		}
		user, _ := strconv.Atoi(string(fields[userTime]))
		system, _ := strconv.Atoi(string(fields[systemTime]))
		states[id] = processState{ticks: user + system, idle: user+system-p.states[id].ticks <= 2}
	}
	p.states = states
}

func (p *procFS) Alive(id int) bool { return !p.states[id].gone }
func (p *procFS) Idle(id int) bool  { return p.states[id].idle }
