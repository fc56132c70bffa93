package conformance

import (
	"slices"
	"time"

	"github.com/tidemark/tidemark"
)

// An outlook is what the rules say of an action, given the gates that have ended.
// They leave some freedom around failures, so an action may be neither free nor held.
type outlook struct {
	*action
	previous *outlook   // in its stream, or nil
	afters   []*outlook // given to After
	earlier  []*outlook // uses of its cells that it must follow
	sources  []*outlook // writes whose failure it would read
	// lastSources holds the last of sources for each cell.
	lastSources []*outlook
	// mayFollow holds the writes that its Unordered uses may wait for, but need not.
	mayFollow []*outlook
	// doomed says that it was bound to fail when it was added.
	doomed bool

	free    bool // no path leads from it to a shut gate
	held    bool // it must not run yet, nor give up its place
	mayFail bool // a reason for it to have failed may have come
}

func (o *outlook) mayEnd() bool { return !o.held || o.mayFail }
func (o *outlook) failed() bool { return o.event.Status() == tidemark.Failed }

// checkProgress checks that all that can have ended does end, and nothing else has.
func (p *program) checkProgress() {
	p.note("check progress")
	outlooks := p.outlooks()
	for _, o := range outlooks {
		if !p.mustEnd(o) || o.event.Status() >= tidemark.Complete {
			continue
		}
		select {
		case <-o.event.Done():
		case <-time.After(*p.patience):
			*p.patience = time.Second / 4 // the test has failed, and rapid now tries many smaller programs
			p.fatalf("%s is still %v, though it has nothing to wait for", o.name, o.event.Status())
		}
	}

	// A step through the device gives what was wrongly let go time to end.
	s := p.stream()
	p.wait(s.Do(nothing))
	p.must(s.Close())
	for _, o := range outlooks {
		if status := o.event.Status(); status == tidemark.Complete && o.held || status == tidemark.Failed && !o.mayFail {
			p.fatalf("%s is %v too early (error: %v)", o.name, status, o.event.Err())
		}
	}
}

// mustEnd reports whether o has to end before any further gate does. All earlier
// actions that have to must have been waited for.
func (p *program) mustEnd(o *outlook) bool {
	switch {
	case o.free || o.stream == nil:
		return o.free
	case o.previous != nil && o.previous.event.Status() < tidemark.Complete:
		return false
	}
	// A reader may still wait for what its failed writer would have waited for.
	spoilt := slices.ContainsFunc(o.lastSources, func(w *outlook) bool { return w.free && w.failed() })
	return spoilt || o.stream.cancelled || o.previous != nil && o.previous.failed() ||
		slices.ContainsFunc(o.afters, (*outlook).failed)
}

// outlooks returns one outlook for each action, in order.
func (p *program) outlooks() []*outlook {
	for _, a := range p.actions[len(p.links.all):] {
		p.links.add(a)
	}
	for _, o := range p.links.all {
		o.judge()
	}
	return p.links.all
}

// judge works out o's prospects from those of the actions that it is linked to.
func (o *outlook) judge() {
	switch {
	case o.clears != nil:
		o.free = true
		return
	case o.stream == nil:
		o.free, o.held, o.mayFail = o.gateEnded, !o.gateEnded, o.gateEnded && o.fails
		return
	}
	var previous []*outlook
	if o.previous != nil {
		previous = append(previous, o.previous)
	}
	mustWait := func(p *outlook) bool { return !p.mayEnd() }

	o.free = !slices.ContainsFunc(slices.Concat(previous, o.afters, o.earlier, o.mayFollow), func(p *outlook) bool { return !p.free })
	o.held = slices.ContainsFunc(slices.Concat(previous, o.earlier), func(p *outlook) bool { return p.held }) ||
		slices.ContainsFunc(o.afters, mustWait)
	hasReason := o.stream.cancelled || o.badArgument || o.fails && !o.held ||
		slices.ContainsFunc(slices.Concat(previous, o.afters, o.sources), func(p *outlook) bool { return p.mayFail })
	o.mayFail = hasReason && !slices.ContainsFunc(previous, mustWait) // a stream's events end in order
}
