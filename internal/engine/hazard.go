package engine

import "slices"

// hazards are what the next use of a buffer must wait for. The scheduler owns them.
type hazards struct {
	// writes holds the last write. It also holds earlier ones whose failure a
	// partial write has not cleared.
	writes depSet
	reads  depSet // since the last write
}

func (h *hazards) forgive() {
	for i := range h.writes {
		h.writes[i].carries = false
	}
}

// local returns the stream of this device that line belongs to, or nil.
func (sch *scheduler) local(line *timeline) *Stream {
	if s := line.stream; s != nil && s.dev == sch.dev {
		return s
	}
	return nil
}

// over reports whether nothing is left to wait for in d.
func (sch *scheduler) over(d dep) bool {
	if s := sch.local(d.line); s != nil {
		return d.pos <= s.settled && (!d.carries || !s.doomedAt(d.pos) || d.ended())
	}
	return d.ended()
}

// derive completes c.deps, and records c in the buffers that it uses.
func (sch *scheduler) derive(c *command) {
	given := c.deps
	if len(given) > 0 {
		sch.given = append(sch.given, given...)
		given = sch.given
		defer sch.given.reset()
		c.deps.reset()
	}
	for _, d := range given {
		if s := sch.local(d.line); s != nil && d.pos > s.queued {
			// A stillborn command stands for its stream's ring and debts.
			for _, debt := range s.debts {
				sch.need(c, debt)
			}
			d.pos = s.queued
		}
		sch.need(c, d)
	}
	for _, u := range c.uses {
		if u.access == 0 {
			continue
		}
		for _, d := range u.buffer.writes {
			d.carries = d.carries && u.access&Read != 0
			sch.need(c, d)
		}
		if u.access&Write != 0 {
			for _, d := range u.buffer.reads {
				sch.need(c, d)
			}
		}
	}

	if c.stillborn {
		sch.recordStillborn(c)
		return
	}
	for _, u := range c.uses {
		sch.record(u, c.event())
	}
}

// need adds d to what c waits for, unless that is over or implied.
func (sch *scheduler) need(c *command, d dep) {
	s := sch.local(d.line)
	if s == nil {
		c.deps = append(c.deps, d)
		return
	}
	if s == c.stream {
		return
	}
	if d.pos <= s.settled && (!d.carries || !s.doomedAt(d.pos)) {
		sch.waits.dropped++
		return
	}
	slot := &s.neededBy[0]
	if d.carries {
		slot = &s.neededBy[1]
	}
	if slot.order == c.order {
		found := &c.deps[slot.index]
		found.pos = max(found.pos, d.pos)
		sch.waits.dropped++
		return
	}
	slot.order, slot.index = c.order, len(c.deps)
	c.deps = append(c.deps, d)
}

func (sch *scheduler) record(u use, e Event) {
	h := &u.buffer.hazards
	switch {
	case u.access == Read:
		h.reads.add(dep{e, false}, sch.isOver)
	case u.access == Write && !u.whole:
		h.reads.reset()
		h.writes = slices.DeleteFunc(h.writes, func(d dep) bool { return !d.carries })
		h.writes.add(dep{e, true}, sch.isOver)
	case u.access != 0:
		h.reads.reset()
		h.writes.reset()
		h.writes = append(h.writes, dep{e, true})
	}
}

// recordStillborn keeps the place of a command that is not kept itself. Its
// stream collects all that such commands would have waited for, as debts, and
// later uses of its buffers wait for those and for the stream's ring.
func (sch *scheduler) recordStillborn(c *command) {
	s := c.stream
	for _, d := range c.deps {
		s.debts.add(dep{d.Event, false}, sch.isOver)
	}
	s.debts = slices.DeleteFunc(s.debts, sch.isOver)
	for _, u := range c.uses {
		if u.access == 0 {
			continue
		}
		sch.record(u, Event{&s.timeline, s.queued})
		set := &u.buffer.reads
		if u.access&Write != 0 {
			set = &u.buffer.writes
		}
		for _, debt := range s.debts {
			set.add(debt, sch.isOver)
		}
	}
}
