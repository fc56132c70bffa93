package engine

import (
	"context"

	"github.com/tidemark/tidemark/internal/guard"
)

// maxSteps is the most host steps that one goroutine is given to run in a row.
const maxSteps = 256

// startSteps sends c, a host step that is ready, with the steps straight after
// it that wait for nothing else.
func (sch *scheduler) startSteps(c *command) {
	s, steps := c.stream, []*command{c}
	for pos := c.pos + 1; pos <= s.queued && len(steps) < maxSteps && !s.doomedAt(pos); pos++ {
		next := s.at(pos)
		if next.kind != hostCommand || len(next.deps) > 0 {
			break
		}
		steps = append(steps, next)
	}
	for _, step := range steps {
		sch.markSent(step)
	}
	sch.steps += len(steps)
	sch.starting = append(sch.starting, steps)
}

// runSteps runs steps in order. When one panics, a new goroutine takes over.
func (d *Device) runSteps(steps []*command) {
	guard.Run(func() {
		for ; len(steps) > 0; steps = steps[1:] {
			c := steps[0]
			if log := c.stream.timings; log != nil {
				log.update(c.pos, func(t *timing) { t.submitted, t.estimated = now(), true })
			}
			if c.Begin() {
				c.End(c.step(context.WithValue(c.stream.ctx, stepKey{&c.stream.timeline}, c.pos)))
			}
			d.finishStep(c)
		}
	}, func(err error) {
		steps[0].End(err)
		d.finishStep(steps[0])
		go d.runSteps(steps[1:])
	})
}

// finishStep publishes a step's success itself, so that the next one sees it,
// and returns the command to the scheduler.
func (d *Device) finishStep(c *command) {
	s := c.stream
	d.mu.Lock()
	if c.failure == nil {
		s.completeLocked(c.pos)
	}
	d.stepsOver = append(d.stepsOver, c)
	d.mu.Unlock()
	d.poke()
	s.notify()
}

type stepKey struct{ line *timeline }

// stepOf returns the position of the running host step of line that ctx comes from.
func stepOf(ctx context.Context, line *timeline) (pos uint64, inside bool) {
	if pos, inside = ctx.Value(stepKey{line}).(uint64); !inside {
		return 0, false
	}
	ended, _ := line.outcome(pos)
	return pos, !ended
}
