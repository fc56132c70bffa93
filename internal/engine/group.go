package engine

import (
	"math/bits"
	"runtime"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
)

const (
	// maxGroup is the most commands in a group.
	maxGroup = 512
	// stagingSize is the page-locked memory that a group copies through. A
	// larger copy is left to the driver, on a goroutine of its own.
	stagingSize = 1 << 20
)

// A group is the unit of sending and reporting: one long command or many short
// ones, on one queue, with one marker after them.
type group struct {
	id       uint64 // rises in the order of sending
	queue    *queue
	commands []*command
	members  []member // by command
	edges    []uint16 // see member.edges

	long bool // it is, or may be, long
	full bool // nothing more may join
	// unmarked says that the marker is not recorded, so that nothing can be
	// queued behind the group.
	unmarked bool
	lent     bool // a goroutine of its own is using the queue

	clock clock // the groups that this one follows
	slow  clock // the long ones among them, and itself if it is long
	waits []wait

	marker, start *marker // start is set for a profiled command
	staging       driver.HostMemory
	stagedBytes   int
	calls         int // that the queue holds for the group, or at most will
	pinner        runtime.Pinner

	expected  time.Duration
	issuedAt  time.Duration // when the driver had all of it
	sentAt    time.Duration
	pendingAt time.Duration // when it was last seen unfinished
	// began and ended are exact, and known only on the host.
	began, ended time.Duration
}

// A member is what a group knows of one of its commands.
type member struct {
	expected time.Duration
	// edges ends the command's part of group.edges, which says how far back in
	// the group each of its predecessors is.
	edges int
}

// A wait is a native wait for the marker of a group on another queue.
type wait struct {
	queue  int
	id     uint64
	marker *marker
}

// A clock holds, for each queue, the id of its latest group that is followed.
type clock []uint64

func (c clock) merge(other clock) {
	for i, id := range other {
		c[i] = max(c[i], id)
	}
}

// covers reports whether a follows every unfinished group that b does.
func (sch *scheduler) covers(a, b clock) bool {
	for i, q := range sch.queues {
		if b[i] > max(a[i], q.done) {
			return false
		}
	}
	return true
}

// isSlow reports whether g is, or waits for, unfinished long work.
func (sch *scheduler) isSlow(g *group) bool {
	for i, q := range sch.queues {
		if g.slow[i] > q.done {
			return true
		}
	}
	return false
}

// gatherSlow sets sch.slow to the long work that sch.before follows.
func (sch *scheduler) gatherSlow() {
	clear(sch.slow)
	for _, p := range sch.before {
		sch.slow.merge(p.group.slow)
	}
}

// openGroup starts a group on q.
func (sch *scheduler) openGroup(q *queue, m *marker, long bool) {
	var g *group
	if last := len(sch.spare) - 1; last >= 0 {
		g, sch.spare = sch.spare[last], sch.spare[:last]
	} else {
		g = &group{clock: make(clock, len(sch.slow)), slow: make(clock, len(sch.slow))}
	}
	sch.groupID++
	g.id, g.queue, g.marker, g.long = sch.groupID, q, m, long
	clear(g.clock)
	clear(g.slow)
	if tail := q.tail(); tail != nil {
		copy(g.clock, tail.clock)
		copy(g.slow, tail.slow)
	}
	g.clock[q.index] = g.id
	if long {
		g.slow[q.index] = g.id
	}
	sch.open = g
}

// join adds c to the open group if that delays neither of them for long.
func (sch *scheduler) join(c *command) bool {
	g := sch.open
	expected, short := sch.estimate(c)
	if !short {
		return false
	}
	if sch.longGroups > 0 {
		sch.gatherSlow()
		if !sch.covers(sch.slow, g.slow) || !sch.covers(g.slow, sch.slow) {
			return false
		}
	}
	if sch.hostEdge(c, g.queue, g.clock) != nil {
		return false
	}
	if g.calls+c.calls() > sch.maxCalls() || g.stagedBytes+sch.stagingFor(c) > stagingSize {
		g.full = true
		return true
	}
	sch.add(c, expected)
	return true
}

// add puts c, whose predecessors are in sch.before, in the open group.
func (sch *scheduler) add(c *command, expected time.Duration) {
	g := sch.open
	c.group, c.index, c.op.Short = g, len(g.commands), !g.long
	for _, p := range sch.before {
		if p.group == g {
			g.edges = append(g.edges, uint16(c.index-p.index))
		} else if p.group.id > g.clock[p.group.queue.index] {
			g.waitFor(p.group)
		}
	}
	g.commands = append(g.commands, c)
	g.members = append(g.members, member{expected, len(g.edges)})
	g.expected += expected
	g.calls += c.calls()
	g.stagedBytes += sch.stagingFor(c)
	g.full = g.long || len(g.commands) == maxGroup || g.expected >= sch.maxGroupTime() || c.endsGroup
	sch.markSent(c)
	sch.wakeAll(&c.waiters)
}

// waitFor adds a native wait for p, and drops those that it implies.
func (g *group) waitFor(p *group) {
	kept := g.waits[:0]
	for _, w := range g.waits {
		if w.id > p.clock[w.queue] {
			kept = append(kept, w)
		}
	}
	kept = append(kept, wait{p.queue.index, p.id, p.marker})
	g.waits = kept
	g.clock.merge(p.clock)
	g.slow.merge(p.slow)
}

// maxCalls keeps a group within half of what a queue takes without blocking.
func (sch *scheduler) maxCalls() int { return min(maxGroup, sch.dev.traits.QueueDepth/2) }

func (sch *scheduler) maxGroupTime() time.Duration {
	return min(100*sch.dev.traits.Short, sendAhead/4)
}

// calls returns how many native calls c takes when it is not batched.
func (c *command) calls() int {
	if c.op.Kind != driver.Upload {
		return 1
	}
	return 1 + bits.Len(uint((c.op.Args[0].Size-1)/len(c.op.Host)))
}

// stagingFor returns how much of a group's staging memory c takes.
func (sch *scheduler) stagingFor(c *command) int {
	align := max(64, sch.dev.traits.CopyAlign)
	if sch.dev.onHost || c.pageLocked || len(c.op.Host) > stagingSize {
		return 0
	}
	return (len(c.op.Host) + align - 1) &^ (align - 1)
}

// blocks reports whether issuing c may block, or runs a user's code.
func (sch *scheduler) blocks(c *command) bool {
	return c.kind == nativeCommand || len(c.op.Host) > stagingSize && !sch.dev.onHost && !c.pageLocked || sch.dev.misaligned(&c.op)
}

// releaseGroup gives back all that a finished or empty group holds.
func (sch *scheduler) releaseGroup(g *group) {
	for _, w := range g.waits {
		sch.markers.release(w.marker)
	}
	sch.markers.release(g.marker)
	sch.markers.release(g.start)
	if g.staging.Bytes != nil {
		sch.staging = append(sch.staging, g.staging)
	}
	g.pinner.Unpin()
	*g = group{
		commands: emptied(g.commands), members: g.members[:0], edges: g.edges[:0],
		clock: g.clock, slow: g.slow, waits: emptied(g.waits), pinner: g.pinner,
	}
	sch.spare = append(sch.spare, g)
}
