package sched

import (
	"cmp"
	"slices"
	"weak"
)

// Nothing tells a failed lane that its deps are over, unless another lane waits
// for it. Later failed lanes may have it among their deps, and others those. A
// buffer or program remembers its last users, and so would keep that whole chain
// alive. Sweeping cuts it.

// minSweep is the fewest lanes that are worth a sweep.
const minSweep = 32

// unsettled lists the failed lanes that still have deps, without keeping them alive.
type unsettled struct {
	lanes   []weak.Pointer[lane]
	sweepAt int // the length at which the next sweep is due
}

// listUnsettled has l swept from now on. l has failed and has nothing in progress,
// which stays so, since it never sends again.
func (lp *loop) listUnsettled(l *lane) {
	if l.listed {
		return
	}
	list := &lp.unsettled
	if len(list.lanes) >= max(list.sweepAt, minSweep) {
		lp.sweep()
	}
	l.listed, list.lanes = true, append(list.lanes, weak.Make(l))
}

// sweep renews the deps of the listed lanes, and lets go of those that settle. The
// next is due after as many new lanes as deps are left, so it is cheap on average.
func (lp *loop) sweep() {
	var alive, idle []*lane
	for _, listed := range lp.unsettled.lanes {
		if l := listed.Value(); l != nil {
			alive = append(alive, l)
			if l.next == nil && l.settleWaiters.Len() == 0 { // or else dispatch will look at it
				idle = append(idle, l)
			}
		}
	}
	lp.renewDeps(idle)

	var left unsettled
	for _, l := range alive {
		if l.listed = l.settled < l.taken; l.listed {
			left.lanes = append(left.lanes, weak.Make(l))
			left.sweepAt += 1 + len(l.dropped.deps)
		}
	}
	lp.unsettled = left
}

// renewDeps keeps the deps of these failed lanes afresh, as if their commands were
// dropped now, and settles what it can. That leaves out deps that are over, and
// replaces most that are on a failed lane with the few that this still has.
func (lp *loop) renewDeps(failed []*lane) {
	type laneDep struct {
		lane *lane
		droppedDep
	}
	var all []laneDep
	for _, l := range failed {
		for _, d := range l.dropped.deps {
			all = append(all, laneDep{l, d})
		}
		*l.dropped = droppedDeps{}
	}
	// A command depends only on older ones. So in this order, the deps that keepDep
	// copies from another lane are back in place by then, and none is lost.
	slices.SortStableFunc(all, func(a, b laneDep) int { return cmp.Compare(a.order, b.order) })
	for _, d := range all {
		lp.keepDep(d.lane, d.droppedDep)
	}
	for _, l := range failed {
		lp.advanceDropped(l)
	}
}
