package engine

import (
	"slices"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
)

// poll retires the groups that are over, and reports whether anything changed.
func (sch *scheduler) poll() (moved bool) {
	for again := sch.inFlight > 0; again; moved = moved || again {
		again = false
		for _, q := range sch.queues {
			for len(q.groups) > 0 && sch.isOverNow(q.groups[0]) {
				sch.retire(q.groups[0])
				again = true
			}
		}
	}
	return moved || len(sch.ready.entries) > 0
}

// isOverNow asks the driver about g, the oldest group of its queue. Groups
// retire in the order of their dependencies, whatever the driver says.
func (sch *scheduler) isOverNow(g *group) bool {
	if g.lent || sch.waitsNatively(g) {
		return false
	}
	if sch.lostAt != 0 {
		_ = g.queue.native.Flush() // a queue that still works then drains within the grace
	}

	asked := now()
	var reached bool
	var err error
	if !g.unmarked {
		reached, err = g.marker.native.Reached()
	} else if q, ok := g.queue.native.(driver.IdleQueue); ok {
		reached, err = q.Idle()
	}
	if err != nil {
		sch.lose(err)
	}
	// After any other error the work may still be running.
	if reached || isLost(err) {
		return true
	}
	g.pendingAt = asked
	return sch.lostAt != 0 && asked-sch.lostAt > lostGrace
}

func (sch *scheduler) waitsNatively(g *group) bool {
	for _, w := range g.waits {
		if sch.queues[w.queue].done < w.id {
			return true
		}
	}
	return false
}

// began returns the times between which g, the oldest of its queue, started.
func (sch *scheduler) began(g *group) (earliest, latest time.Duration) {
	earliest, latest = max(g.sentAt, g.queue.endedAfter), max(g.sentAt, g.issuedAt, g.queue.endedBy)
	for _, w := range g.waits {
		latest = max(latest, sch.queues[w.queue].endedBy)
		earliest = max(earliest, w.marker.endedAfter)
	}
	return earliest, latest
}

// retire settles the commands of g, which is over.
func (sch *scheduler) retire(g *group) {
	q, observed := g.queue, now()
	lost := sch.dev.lost.Load() != nil
	earliest, latest := sch.began(g)
	switch first := g.commands[0]; {
	case lost:
	case first.op.Busy > 0:
		sch.learn(g, first.op.Busy, first.op.Busy)
	case g.began != 0 && g.ended != 0:
		sch.learn(g, g.ended-g.began, g.ended-g.began)
	case !sch.dev.onHost:
		sch.learn(g, g.pendingAt-latest, observed-earliest)
	}
	if !sch.dev.onHost {
		g.marker.endedAt = sch.recordTiming(g, observed)
	}
	g.marker.endedAfter = max(earliest, g.pendingAt)
	q.endedAt, q.endedAfter, q.endedBy = g.marker.endedAt, g.marker.endedAfter, observed

	edges := 0
	for _, c := range g.commands {
		if edges += c.queuedDeps; c.staging != nil && !c.stream.doomedAt(c.pos) {
			copy(c.op.Host, c.staging)
		}
		sch.settle(c)
	}
	sch.waits.native += int64(len(g.waits))
	sch.waits.dropped += int64(max(0, edges-len(g.waits)))
	q.groups, q.done = slices.Delete(q.groups, 0, 1), g.id
	sch.inFlight--
	if g.long {
		sch.longGroups--
	}
	if len(g.waits) > 0 {
		sch.chain.finish()
	}
	sch.wakeAll(&q.waiters)
	sch.releaseGroup(g)
}
