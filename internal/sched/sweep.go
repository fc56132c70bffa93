package sched

import (
	"slices"
	"weak"
)

// Nothing tells a failed lane that its deps are over, unless another lane waits
// for it. Later failed lanes may refer to it, and others to those, so the chain
// would grow for as long as a buffer or program holds its end. Sweeping cuts it.

// minSweep is the fewest lanes that are worth a sweep.
const minSweep = 32

// unsettled lists the failed lanes that still have deps, without keeping them alive.
// They are oldest first, so one sweep settles a whole chain.
type unsettled struct {
	lanes   []weak.Pointer[lane]
	sweepAt int // the length at which the next sweep is due
}

// listUnsettled has l swept from now on. A sweep is due each time the list has
// doubled, so that it stays cheap on average.
func (lp *loop) listUnsettled(l *lane) {
	if l.listed {
		return
	}
	list := &lp.unsettled
	if len(list.lanes) >= max(list.sweepAt, minSweep) {
		list.lanes = slices.Clone(slices.DeleteFunc(list.lanes, lp.sweep))
		list.sweepAt = 2 * len(list.lanes)
	}
	l.listed, list.lanes = true, append(list.lanes, weak.Make(l))
}

// sweep settles what it can of one lane, and reports whether that leaves the list.
func (lp *loop) sweep(listed weak.Pointer[lane]) (leaves bool) {
	l := listed.Value()
	if l == nil {
		return true
	}
	if l.next == nil && l.settleWaiters.Len() == 0 { // or else dispatch will look at it
		lp.advanceDropped(l)
	}
	l.listed = l.settled < l.taken
	return !l.listed
}
