package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// dumpPatience is how long Dump waits for a scheduler that a driver is holding.
const dumpPatience = 2 * time.Second

// Dump says what waits on what, a line for each stream that has work.
func (d *Device) Dump() string {
	answer := make(chan string, 1)
	d.note(func(sch *scheduler) { sch.dumps = append(sch.dumps, answer) })
	var streams string
	select {
	case streams = <-answer:
	case <-d.stopped:
		streams = "the device is closed\n"
	case <-time.After(dumpPatience):
		streams = fmt.Sprintf("no word of the streams for %v: a driver call has not returned\n", dumpPatience)
	}

	var b strings.Builder
	stats := d.Stats()
	fmt.Fprintf(&b, "unfinished commands: %d; native events: %d of %d; native queues: %d\n",
		stats.InFlight, stats.NativeEvents, d.config.MaxEvents, stats.NativeQueues)
	if lost := d.lost.Load(); lost != nil {
		fmt.Fprintln(&b, lost.err)
	}
	b.WriteString(streams)

	var gates []string
	d.mu.Lock()
	for g := range d.gates {
		gates = append(gates, g.name)
	}
	callers := d.blocked.callers
	d.mu.Unlock()
	if slices.Sort(gates); len(gates) > 0 {
		fmt.Fprintf(&b, "gates not open: %q\n", gates)
	}
	if callers > 0 {
		fmt.Fprintf(&b, "calls waiting for room: %d\n", callers)
	}
	return b.String()
}

// answerDumps comes after dispatch, when all that can be sent has been.
func (sch *scheduler) answerDumps() {
	if len(sch.dumps) == 0 {
		return
	}
	oldest := func(s *Stream) *command { return s.at(s.settled + 1) }
	var b strings.Builder
	for _, s := range slices.SortedFunc(slices.Values(sch.active), func(a, b *Stream) int { return cmp.Compare(oldest(a).order, oldest(b).order) }) {
		blocker, state := sch.blockerOf(oldest(s))
		if blocker.line != nil {
			state = "waits for " + sch.describe(blocker)
		}
		fmt.Fprintf(&b, "%v %s; %d more behind it", oldest(s), state, s.queued-s.settled-1)
		if s.doom != nil {
			fmt.Fprintf(&b, "; the stream has failed: %v", s.doom.err)
		}
		b.WriteByte('\n')
	}
	for _, answer := range sch.dumps {
		answer <- b.String()
	}
	sch.dumps = nil
}
