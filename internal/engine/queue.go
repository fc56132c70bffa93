package engine

import (
	"cmp"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
)

const (
	// sendAhead is how much work a queue may hold before it takes no more, once
	// it has two groups. It bounds how long cancelling takes.
	sendAhead = 50 * time.Millisecond
	// maxQueueGroups is the most groups on a queue.
	maxQueueGroups = 8
)

// A queue is a native queue and the groups that it holds.
type queue struct {
	native  driver.Queue
	index   int
	groups  []*group  // unfinished, oldest first
	done    uint64    // id of the latest group that is over
	waiters []*Stream // to wake when there may be room

	// The latest finished group ended between these times.
	endedAfter, endedBy time.Duration
	// endedAt is the best guess at that time, for Timing.
	endedAt time.Duration
}

func (q *queue) tail() *group {
	if len(q.groups) == 0 {
		return nil
	}
	return q.groups[len(q.groups)-1]
}

func (sch *scheduler) newQueue() (*queue, error) {
	native, err := sch.dev.driver.NewQueue()
	if err != nil {
		return nil, err
	}
	q := &queue{native: native, index: len(sch.queues)}
	sch.queues = append(sch.queues, q)
	sch.dev.counters.queues.Add(1)
	return q, nil
}

// hasRoom reports whether q takes another group now. Short commands are held
// back while the queue is busy, which is what makes groups large.
func (sch *scheduler) hasRoom(q *queue, short bool) bool {
	var expected time.Duration
	calls := 0
	for _, g := range q.groups {
		expected += g.expected
		calls += g.calls
	}
	switch {
	case len(q.groups) == 0:
		return true
	case q.tail().unmarked || calls+sch.maxCalls() > sch.dev.traits.QueueDepth:
		return false
	case len(q.groups) == 1:
		return true
	}
	return len(q.groups) < maxQueueGroups && expected < sendAhead && (!short || sch.unsent >= maxGroup)
}

// place opens a group with c, or parks its stream. It returns false if c must
// wait for an idle queue or a free marker.
func (sch *scheduler) place(c *command) bool {
	s := c.stream
	expected, short := sch.estimate(c)
	sch.gatherSlow()
	slow := sch.slowPredecessor()

	q := sch.home()
	switch {
	case q != nil && !sch.hasRoom(q, short):
		park(s, &q.waiters)
		return true
	case slow != nil:
		// The last queue and the last marker are for work that can start at once.
		if q == nil {
			q = sch.idleQueue(1)
		}
		if q == nil || sch.markers.lastOfSeveral() {
			park(s, &slow.waiters)
			return true
		}
	case q == nil:
		if q = sch.idleQueue(0); q == nil {
			sch.starved.put(s)
			return false
		}
	}

	var follows clock
	if tail := q.tail(); tail != nil {
		follows = tail.clock
	}
	if p := sch.hostEdge(c, q, follows); p != nil {
		park(s, &p.waiters)
		return true
	}

	profiled := s.timings != nil && !sch.dev.onHost
	m, err := sch.markers.acquire(profiled)
	if err != nil {
		sch.refuse(c, err)
		return true
	}
	if m == nil {
		sch.starved.put(s)
		return false
	}
	sch.openGroup(q, m, !short)
	if profiled && m.native != nil {
		sch.open.start, _ = sch.markers.acquire(true) // without it the host's times will do
	}
	sch.add(c, expected)
	return true
}

// refuse fails c, which the driver would not take.
func (sch *scheduler) refuse(c *command, err error) {
	if isLost(err) {
		sch.lose(err)
		return
	}
	sch.doom(c.stream, c.fails(err), c.pos-1)
}

// home returns the queue of a predecessor, its own stream's first, that has no
// unrelated long work ahead.
func (sch *scheduler) home() *queue {
	for _, p := range sch.before {
		if q := p.group.queue; sch.covers(sch.slow, q.tail().slow) {
			return q
		}
	}
	return nil
}

func (sch *scheduler) slowPredecessor() *command {
	for _, p := range sch.before {
		if sch.isSlow(p.group) {
			return p
		}
	}
	return nil
}

// idleQueue returns an idle queue, provided that spare more stay idle. It makes
// queues as they are needed.
func (sch *scheduler) idleQueue(spare int) (first *queue) {
	for i := 0; i < sch.maxQueues; i++ {
		if i == len(sch.queues) {
			if _, err := sch.newQueue(); err != nil {
				// The queues that there are can do all the work.
				if sch.maxQueues = i; isLost(err) {
					sch.lose(err)
				}
				return nil
			}
		}
		if q := sch.queues[i]; len(q.groups) == 0 {
			if first = cmp.Or(first, q); spare == 0 {
				return first
			}
			spare--
		}
	}
	return nil
}

// hostEdge returns a predecessor that c must wait for on the host, if it is to
// go on q behind work with the given clock.
func (sch *scheduler) hostEdge(c *command, q *queue, follows clock) *command {
	onHost := sch.dev.onHost
	for _, p := range sch.before {
		g := p.group
		if g == sch.open {
			continue
		}
		implied := g.queue == q || follows != nil && follows[g.queue.index] >= g.id
		if !implied && (onHost || g.marker.hostOnly || sch.chain.cutting()) {
			return p
		}
		// On the host an edge costs the same either way, and a command that is
		// not sent can still be cancelled.
		if onHost && p.stream != c.stream && sch.longGroups > 0 && sch.isSlow(g) {
			return p
		}
	}
	return nil
}

// maxChain is the most native waits that may hang together. Some drivers keep
// what a command waited for, and free it recursively.
const maxChain = 500

// A chainCutter counts native waits. At maxChain it allows no more until every
// group that has one is over, so that no later wait can reach back past them.
type chainCutter struct{ length, unfinished int }

func (c *chainCutter) cutting() bool { return c.length >= maxChain }

func (c *chainCutter) extend() {
	c.length++
	c.unfinished++
}

func (c *chainCutter) finish() {
	if c.unfinished--; c.unfinished == 0 {
		c.length = 0
	}
}
