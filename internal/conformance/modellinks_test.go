package conformance

import "slices"

// A history holds the uses of a cell that matter to the next one.
type history struct {
	write   []*outlook // the last, if any
	reads   []*outlook // since then
	sources []*outlook // writes since it was last overwritten or cleared
}

// A bufferHistory holds the uses of a buffer that matter to the next one.
type bufferHistory struct {
	cells []history
	// firstWrites are the writes of all of it that may be its first use to run.
	firstWrites []*outlook
	used        bool // by a command that is sure to run
}

// links holds an outlook for each action so far, in order, and what it takes to add the next.
type links struct {
	all      []*outlook
	byAction map[*action]*outlook
	last     map[*modelStream]*outlook
	buffers  map[*modelBuffer]*bufferHistory
}

func newLinks() links {
	return links{byAction: map[*action]*outlook{}, last: map[*modelStream]*outlook{}, buffers: map[*modelBuffer]*bufferHistory{}}
}

// add links a to the earlier actions that the rules order it after.
func (l *links) add(a *action) {
	o := &outlook{action: a, doomed: a.fails}
	l.all, l.byAction[a] = append(l.all, o), o
	if a.clears != nil {
		cells := l.cellsOf(*a.clears)
		for i := range cells {
			cells[i].sources = nil
		}
	}
	if a.stream == nil {
		return
	}
	o.previous, l.last[a.stream] = l.last[a.stream], o
	for _, after := range a.after {
		o.afters = append(o.afters, l.byAction[after])
	}
	uses := a.orderedUses()
	for _, u := range uses {
		l.followEarlierUses(o, u)
	}
	for _, u := range uses {
		l.recordUse(o, u)
	}
	o.doomed = a.fails || a.afterCancel || o.previous != nil && o.previous.doomed ||
		slices.ContainsFunc(slices.Concat(o.afters, o.sources), func(p *outlook) bool { return p.doomed })
	l.linkFirstWrites(o)
}

func (l *links) historyOf(b *modelBuffer) *bufferHistory {
	if l.buffers[b] == nil {
		l.buffers[b] = &bufferHistory{cells: make([]history, b.whole.touched.len())}
	}
	return l.buffers[b]
}

// cellsOf returns the histories of all that v counts as.
func (l *links) cellsOf(v modelView) []history {
	return l.historyOf(v.of).cells[v.ordered.lo:v.ordered.hi]
}

func (l *links) followEarlierUses(o *outlook, u modelUse) {
	for _, h := range l.cellsOf(u.modelView) {
		if o.earlier = appendNew(o.earlier, h.write...); u.writes {
			o.earlier = appendNew(o.earlier, h.reads...)
		}
		if u.reads && len(h.sources) > 0 {
			o.sources = appendNew(o.sources, h.sources...)
			o.lastSources = appendNew(o.lastSources, h.sources[len(h.sources)-1])
		}
	}
}

func (l *links) recordUse(o *outlook, u modelUse) {
	cells := l.cellsOf(u.modelView)
	for i := range cells {
		h := &cells[i]
		if u.overwrites() {
			h.sources = nil
		}
		if u.writes {
			*h = history{write: []*outlook{o}, sources: appendNew(h.sources, o)}
		} else {
			h.reads = append(h.reads, o)
		}
	}
}

// linkFirstWrites allows for the pool's one freedom: an Unordered use of a new
// buffer may wait for the stream that first wrote all of it.
func (l *links) linkFirstWrites(o *outlook) {
	for _, u := range o.uses {
		if h := l.historyOf(u.of); u.unordered {
			o.mayFollow = append(o.mayFollow, h.firstWrites...)
		}
	}
	for _, u := range o.orderedUses() {
		if h := l.historyOf(u.of); !h.used && u.writes && u.touched == u.of.whole.touched {
			h.firstWrites = append(h.firstWrites, o)
		}
	}
	for _, u := range o.uses {
		h := l.historyOf(u.of)
		h.used = h.used || !o.doomed
	}
}

func appendNew(to []*outlook, more ...*outlook) []*outlook {
	for _, o := range more {
		if !slices.Contains(to, o) {
			to = append(to, o)
		}
	}
	return to
}
