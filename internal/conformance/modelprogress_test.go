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
	uses     []*outlook // earlier uses of its buffers that it must follow
	sources  []*outlook // writes whose failure it would read
	// lastSources holds the last of sources for each buffer.
	lastSources []*outlook

	free    bool // no path leads from it to a shut gate
	held    bool // it must not run yet, nor give up its place
	mayFail bool // a reason for it to have failed may have come
}

func (o *outlook) mayEnd() bool { return !o.held || o.mayFail }
func (o *outlook) failed() bool { return o.event.Status() == tidemark.Failed }

// checkProgress checks that all that can have ended does end, and nothing else has.
func (p *program) checkProgress() {
	outlooks := p.outlooks()
	for n, o := range outlooks {
		if !p.mustEnd(o) || o.event.Status() >= tidemark.Complete {
			continue
		}
		select {
		case <-o.event.Done():
		case <-time.After(*p.patience):
			*p.patience = time.Second / 4 // the test has failed, and rapid now tries many smaller programs
			p.t.Fatalf("action %d, on stream %d, is still %v, though it has nothing to wait for", n, o.stream, o.event.Status())
		}
	}

	// A step through the device gives what was wrongly let go time to end.
	s := p.stream()
	p.wait(s.Do(nothing))
	p.must(s.Close())
	for n, o := range outlooks {
		if status := o.event.Status(); status == tidemark.Complete && o.held || status == tidemark.Failed && !o.mayFail {
			p.t.Fatalf("action %d, on stream %d, is %v too early: %v", n, o.stream, status, o.event.Err())
		}
	}
}

// mustEnd reports whether o has to end before any further gate does. All earlier
// actions that have to must have been waited for.
func (p *program) mustEnd(o *outlook) bool {
	switch {
	case o.free || o.stream < 0:
		return o.free
	case o.previous != nil && o.previous.event.Status() < tidemark.Complete:
		return false
	}
	// A reader may still wait for what its failed writer would have waited for.
	spoilt := slices.ContainsFunc(o.lastSources, func(w *outlook) bool { return w.free && w.failed() })
	return spoilt || p.cancelled[o.stream] || o.previous != nil && o.previous.failed() ||
		slices.ContainsFunc(o.afters, (*outlook).failed)
}

// A history holds the uses of a buffer that matter to the next one.
type history struct {
	write   []*outlook // the last, if any
	reads   []*outlook // since then
	sources []*outlook // writes since the last whole one or ClearErr
}

// outlooks returns one outlook for each action, in order.
func (p *program) outlooks() []*outlook {
	var (
		all      []*outlook
		byAction = map[*action]*outlook{}
		last     [modelStreams]*outlook
		buffers  [modelBuffers]history
	)
	for _, a := range p.actions {
		o := &outlook{action: a}
		all, byAction[a] = append(all, o), o
		switch {
		case a.clears:
			o.free, buffers[a.writes].sources = true, nil
		case a.stream < 0:
			o.free, o.held, o.mayFail = a.gateEnded, !a.gateEnded, a.gateEnded && a.fails
		default:
			o.previous, last[a.stream] = last[a.stream], o
			for _, after := range a.after {
				o.afters = append(o.afters, byAction[after])
			}
			o.useBuffers(&buffers)
			o.judge(p.cancelled[a.stream])
		}
	}
	return all
}

// useBuffers links o to the earlier uses of its buffers, and records its own.
func (o *outlook) useBuffers(buffers *[modelBuffers]history) {
	for _, i := range o.reads {
		h := &buffers[i]
		o.uses, o.sources = append(o.uses, h.write...), append(o.sources, h.sources...)
		if len(h.sources) > 0 {
			o.lastSources = append(o.lastSources, h.sources[len(h.sources)-1])
		}
		if i != o.writes {
			h.reads = append(h.reads, o)
		}
	}
	if o.writes < 0 {
		return
	}
	h := &buffers[o.writes]
	o.uses = slices.Concat(o.uses, h.write, h.reads)
	if o.whole {
		h.sources = nil
	}
	*h = history{write: []*outlook{o}, sources: append(h.sources, o)}
}

// judge works out o's prospects from those of the actions that it is linked to.
func (o *outlook) judge(cancelled bool) {
	var previous []*outlook
	if o.previous != nil {
		previous = append(previous, o.previous)
	}
	mustWait := func(p *outlook) bool { return !p.mayEnd() }

	o.free = !slices.ContainsFunc(slices.Concat(previous, o.afters, o.uses), func(p *outlook) bool { return !p.free })
	o.held = slices.ContainsFunc(slices.Concat(previous, o.uses), func(p *outlook) bool { return p.held }) ||
		slices.ContainsFunc(o.afters, mustWait)
	hasReason := cancelled || o.badArgument || o.fails && !o.held ||
		slices.ContainsFunc(slices.Concat(previous, o.afters, o.sources), func(p *outlook) bool { return p.mayFail })
	o.mayFail = hasReason && !slices.ContainsFunc(previous, mustWait) // a stream's events end in order
}
