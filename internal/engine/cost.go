package engine

import (
	"math/bits"
	"time"
)

const (
	// unknownCost lets only two unmeasured commands onto a queue.
	unknownCost = sendAhead
	// trusted is how often a kernel's values must change without changing its
	// duration before new values are assumed to do the same.
	trusted = 6
	// harmless is a duration that a whole group could be wrong about without
	// holding up a cancellation for long. Below it, differences may be noise.
	harmless = 4 * sendAhead / maxGroup
)

// A costTable holds what a kernel, or a kind of copy, takes at each size, by
// the number of bits in its count of work-items or bytes.
type costTable [64]cost

type cost struct {
	duration time.Duration // zero until measured
	values   uint64        // digest of the values that it was measured with
	trust    int
	learntIn uint64 // id of a group
}

// estimate returns how long c should take, and whether it may share a group.
func (sch *scheduler) estimate(c *command) (expected time.Duration, short bool) {
	if c.cost == nil {
		sch.findCost(c)
	}
	known := c.cost
	if known.duration == 0 || c.values != known.values && known.trust < trusted {
		return unknownCost, false
	}
	alone := c.stream.timings != nil || sch.blocks(c)
	return known.duration, known.duration < sch.dev.traits.Short && !alone
}

func (sch *scheduler) findCost(c *command) {
	switch {
	case c.kind == nativeCommand:
		c.cost = new(cost) // nothing says that two calls are alike
	case c.kernel == nil:
		c.cost, c.values = &sch.transfers[c.op.Kind][bits.Len(uint(c.op.Args[0].Size))], 0
	default:
		c.cost = &c.kernel.costs[bits.Len(uint(c.op.Grid.Items()))]
	}
}

// learn corrects the estimates of g's commands, which together took between
// least and most. An estimate within those bounds stands, so that a late look
// at the driver misleads nobody. If one of many short commands has turned long,
// all seem long, and each is then measured alone.
func (sch *scheduler) learn(g *group, least, most time.Duration) {
	if c := g.commands[0]; g.expected == unknownCost {
		if c.failure != nil {
			return
		}
		known, took := c.cost, max(most, 1)
		if known.duration != 0 && most < harmless {
			took = min(max(known.duration, least), took)
		}
		switch {
		case !sch.alike(took, known.duration):
			known.trust = 0
		case c.values != known.values:
			known.trust++
		}
		known.duration, known.values = took, c.values
		return
	}

	if n := len(g.commands); sch.graphs != nil && n >= minBatch {
		sch.graphs.pace = max(0, least) / time.Duration(n)
	}
	scale := float64(min(max(g.expected, least), most)) / float64(g.expected)
	if scale > 0.9 && scale < 1.1 {
		return
	}
	for i, c := range g.commands {
		if known := c.cost; known.learntIn != g.id && c.failure == nil {
			was := g.members[i].expected
			known.duration, known.learntIn = max(1, time.Duration(float64(was)*scale)), g.id
			if !sch.alike(known.duration, was) {
				known.trust, known.values = 0, c.values
			}
		}
	}
}

func (sch *scheduler) alike(a, b time.Duration) bool {
	return max(a, b) < max(sch.dev.traits.Short, harmless, min(a, b)*3/2)
}
