// Package hazard derives the order of commands from the buffers that they use.
// All of it belongs to admission, and is guarded by the device's mutex.
package hazard

import "github.com/tidemark/tidemark/internal/timeline"

// Access says how a command uses a buffer. The zero Access orders nothing.
type Access uint8

// The bits of an Access.
const (
	Read Access = 1 << iota
	Write
)

// Uses are the latest uses of one buffer or program.
type Uses struct {
	write timeline.Dep // the last one, which follows all earlier reads and writes
	// partial are earlier writes whose failure a reader still inherits, because
	// only parts of the buffer have been written since.
	partial   Set
	reads     Set // since the last write
	unordered Set // which matter only for freeing
}

// ClearFailure lets later reads go ahead whatever becomes of the writes so far.
func (u *Uses) ClearFailure() {
	u.write.FailsUpTo = 0
	u.partial.Reset()
}

// A Tracker works out the deps of one command at a time: Begin, then Read, Write
// or Keep for each buffer, and then End.
type Tracker struct {
	// Join adds a hidden command that waits for deps and fails if one does.
	// JoinFailed is for deps that have failed: it only keeps their place.
	Join, JoinFailed func(deps Set) timeline.Dep
	// Dropped counts the deps that were over already, or implied by another.
	Dropped int64

	// These are of the command in hand.
	line   *timeline.Line
	pos    uint64
	deps   Set
	writes []write

	index map[*timeline.Line]int // scratch for Tidy
}

// A write is noted last, since the same command may yet read what it replaces.
type write struct {
	uses *Uses
	// partial says that the failure of earlier writes outlasts it.
	partial bool
}

// Begin starts on the command at pos, which waits for after. It empties after.
func (t *Tracker) Begin(line *timeline.Line, pos uint64, after *Set) {
	t.line, t.pos, t.deps = line, pos, t.deps[:0]
	if len(*after) > 0 {
		t.deps = append(t.deps, *after...)
		after.Reset()
	}
}

// Keep notes a use by the command in hand that orders nothing.
func (t *Tracker) Keep(u *Uses) {
	if !u.unordered.advance(t.line, t.pos) {
		t.insert(&u.unordered, timeline.Dep{Line: t.line, Pos: t.pos})
	}
}

// Read notes that the command in hand only reads a buffer.
func (t *Tracker) Read(u *Uses) {
	if len(u.partial) > 0 {
		t.needPartial(u)
	}
	if u.write.Line != t.line {
		t.need(u.write)
	}
	if !u.reads.advance(t.line, t.pos) {
		t.insert(&u.reads, timeline.Dep{Line: t.line, Pos: t.pos})
	}
}

// Write notes that the command in hand writes a whole buffer or a part, and may read it too.
func (t *Tracker) Write(u *Uses, access Access, whole bool) {
	// A command that reads fails with any earlier write, and so stands for them all.
	t.writes = append(t.writes, write{u, access == Write && !whole})
	if access&Read != 0 && len(u.partial) > 0 {
		t.needPartial(u)
	}
	if last := u.write; last.Line != t.line {
		if access&Read == 0 {
			last.FailsUpTo = 0
		}
		t.need(last)
	}
	for _, read := range u.reads {
		if read.Line != t.line {
			t.need(read)
		}
	}
}

// End returns the deps of the command in hand. They last until the next Begin.
func (t *Tracker) End() Set {
	for _, w := range t.writes {
		switch u := w.uses; {
		case !w.partial && len(u.partial) > 0:
			u.partial.Reset()
		case w.partial && u.write.FailsUpTo != 0 && u.write.Line != t.line:
			t.Add(&u.partial, u.write)
		}
		w.uses.reads.Reset()
		w.uses.write = timeline.Dep{Line: t.line, Pos: t.pos, FailsUpTo: t.pos}
	}
	deps := t.deps
	if t.writes = t.writes[:0]; max(cap(deps), cap(t.writes)) > maxSpare {
		t.deps, t.writes = nil, nil
	}
	return deps
}

// needPartial joins many partial writes, so that each reader need not list them all.
func (t *Tracker) needPartial(u *Uses) {
	if len(u.partial) > many {
		if u.partial = t.Tidy(u.partial); len(u.partial) > many/2 {
			u.partial = Set{t.Join(u.partial)}
		}
	}
	for _, write := range u.partial {
		if write.Line != t.line {
			t.need(write)
		}
	}
}

func (t *Tracker) need(d timeline.Dep) {
	switch {
	case d.Line == nil: // the buffer was never written
	case t.deps.merge(d) || d.Pos <= d.Line.Mark():
		t.Dropped++
	default:
		t.deps = append(t.deps, d)
	}
}

// Take returns the uses that may be unfinished, as deps that only order, and forgets them.
func (t *Tracker) Take(u *Uses) Set {
	all := u.reads
	all = append(all, u.unordered...)
	if u.write.Line != nil {
		all = append(all, timeline.Dep{Line: u.write.Line, Pos: u.write.Pos})
	}
	*u = Uses{}
	return t.Tidy(all)
}
