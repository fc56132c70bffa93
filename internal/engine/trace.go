package engine

import (
	"cmp"
	"time"

	"github.com/tidemark/tidemark/internal/trace"
)

// shareOut gives each command of g a part of the time from started to ended, in
// proportion to what it was expected to take.
func (g *group) shareOut(started, ended time.Duration, estimated bool) {
	var expected time.Duration
	at := started
	for i, c := range g.commands {
		expected += g.members[i].expected
		c.began = at
		at = min(ended, started+time.Duration(float64(ended-started)*(float64(expected)/float64(g.expected))))
		c.ended, c.estimated = at, estimated
	}
}

// traceSettled records c. One that never ran takes no time.
func (sch *scheduler) traceSettled(c *command) {
	s := c.stream
	if c.began == 0 {
		c.began = now()
	}
	span := trace.Span{
		Place: trace.Place{Track: s.track, Position: c.pos}, Name: c.verb,
		Began: int64(c.began), Ended: int64(cmp.Or(c.ended, c.began)),
	}
	if span.Estimated = c.estimated; c.kernel != nil {
		span.Name = c.kernel.name
	}
	if s.doomedAt(c.pos) {
		span.Error = s.doom.err.Error()
	}
	for _, d := range c.deps {
		if t := d.line.stream; t == nil {
			span.Gates = append(span.Gates, d.line.name)
		} else if t.track != nil {
			span.After = append(span.After, trace.Place{Track: t.track, Position: d.pos})
		}
	}
	sch.dev.trace.Add(span)
}
