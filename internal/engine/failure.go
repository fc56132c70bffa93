package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
)

// doom fails s from f.pos on, unless it fails earlier. Users see the failure
// once s has settled up to quietAt.
func (sch *scheduler) doom(s *Stream, f *failure, quietAt uint64) {
	if s.doomedAt(f.pos) {
		return
	}
	s.doom, s.quietAt = f, quietAt
	for pos := max(f.pos, s.settled+1); pos <= s.queued; pos++ {
		sch.wakeAll(&s.at(pos).waiters)
	}
	sch.wake(s)
	sch.touch(s)
}

// failUnsent dooms the next command of s if the stream is cancelled or the
// device is lost, and reports whether it did.
func (sch *scheduler) failUnsent(s *Stream) bool {
	lost, cancelled := sch.dev.lost.Load(), s.cancelled()
	if lost == nil && cancelled == nil || s.dispatched == s.queued {
		return false
	}
	switch c := s.at(s.dispatched + 1); {
	case s.doomedAt(c.pos):
	case lost != nil:
		sch.doom(s, &failure{c.pos, lost.err, lost.cause}, s.dispatched)
	default:
		sch.doom(s, c.fails(cancelled), s.dispatched)
	}
	return true
}

// lostGrace is how long work on a faulted device is given to stop touching
// host memory before it is reported as failed all the same.
const lostGrace = 2 * time.Second

// lose handles a device fault: every command not yet reported fails.
func (sch *scheduler) lose(why error) {
	d := sch.dev
	if d.lost.Load() != nil {
		return
	}
	if !isLost(why) {
		why = fmt.Errorf("%w: %w", driver.ErrLost, why)
	}
	lost := newFailure(0, fmt.Errorf("tidemark: %w; in flight: %s", why, sch.candidates()))
	d.lost.Store(lost)
	sch.lostAt = now()
	for _, s := range sch.active {
		first := s.settled + 1
		if s.at(first).group == nil {
			sch.failUnsent(s) // host steps that are running keep their own results
		} else {
			sch.doom(s, &failure{first, lost.err, lost.cause}, s.dispatched)
		}
	}
}

func isLost(err error) bool { return errors.Is(err, driver.ErrLost) }

// candidates names the commands that may have caused a fault, oldest first.
func (sch *scheduler) candidates() string {
	const most = 8
	var labels, names []string
	for _, q := range sch.queues {
		for _, g := range q.groups {
			for _, c := range g.commands {
				if !slices.Contains(labels, c.label()) {
					labels, names = append(labels, c.label()), append(names, c.String())
				}
				if len(names) > most {
					return strings.Join(names[:most], "; ") + "; and others"
				}
			}
		}
	}
	if len(names) == 0 {
		return "nothing"
	}
	return strings.Join(names, "; ")
}
