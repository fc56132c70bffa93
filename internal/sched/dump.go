package sched

import (
	"fmt"
	"strings"
	"time"
)

// dumpPatience is how long Dump waits for a scheduler that a driver is holding.
const dumpPatience = 2 * time.Second

// Dump says what waits on what, a line for each stream that has work.
func (s *Scheduler) Dump() string {
	answer := make(chan string, 1)
	s.post(func(lp *loop) { lp.dumps = append(lp.dumps, answer) })
	select {
	case streams := <-answer:
		return streams
	case <-s.stopped:
		return "the device is closed\n"
	case <-time.After(dumpPatience):
		return fmt.Sprintf("no word of the streams for %v: a driver call has not returned\n", dumpPatience)
	}
}

// answerDumps comes after dispatch, when all that can be sent has been.
func (lp *loop) answerDumps() {
	if len(lp.dumps) == 0 {
		return
	}
	var b strings.Builder
	for _, s := range lp.standings() {
		l := s.lane
		if l.role == Join {
			continue
		}
		last := l.taken + uint64(len(l.next))
		for _, run := range l.later {
			last += uint64(len(run))
		}
		fmt.Fprintf(&b, "%s %s; %d more behind it", s.name(), lp.state(&s), last-l.settled-1)
		if f := l.line.Pending(); f != nil {
			fmt.Fprintf(&b, "; the stream has failed: %v", f.Err)
		}
		b.WriteByte('\n')
	}
	for _, answer := range lp.dumps {
		answer <- b.String()
	}
	lp.dumps = nil
}
