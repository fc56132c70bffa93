package engine

import (
	"time"

	"github.com/tidemark/tidemark/internal/batch"
	"github.com/tidemark/tidemark/internal/cost"
	"github.com/tidemark/tidemark/internal/timeline"
)

// minAhead is how many commands a stream may always hold, so that the device need
// not wait for the host between two.
const minAhead = 2

// A lead is how much work a stream with the Ahead option holds.
type lead struct {
	most, total time.Duration
	each        []time.Duration // for the unfinished commands, oldest first
	// steps holds what host steps take, by the address of their code.
	steps map[uintptr]*cost.Entry
}

func (l *lead) isFull() bool { return l.total >= l.most && len(l.each) >= minAhead }

// add counts r. A command that has yet to be measured may be long, so few of those fit.
func (l *lead) add(r *batch.Record) {
	var expected time.Duration
	if r.Route != batch.Empty && r.Cost != nil {
		expected, _ = r.Cost.Estimate(r.Values)
	}
	if r.Route != batch.Empty && expected == 0 {
		expected = l.most/minAhead + 1
	}
	l.each, l.total = append(l.each, expected), l.total+expected
}

// finish forgets the oldest n commands.
func (l *lead) finish(n int) {
	for _, expected := range l.each[:n] {
		l.total -= expected
	}
	l.each = l.each[n:]
}

// stepCost returns the entry for the steps that run the same code.
func (l *lead) stepCost(code uintptr) *cost.Entry {
	if l.steps[code] == nil {
		l.steps[code] = new(cost.Entry)
	}
	return l.steps[code]
}

// timeStep notes what a step that began at the given time took.
func timeStep(r *batch.Record, began time.Duration) { r.Cost.Timed(timeline.Now() - began) }
