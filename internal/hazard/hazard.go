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

// A Tracker works out the deps of one command at a time: Begin, then Need for
// each buffer, and once the command has its position, Note for each.
type Tracker struct {
	// Join adds a hidden command that waits for deps and fails if one does.
	// JoinFailed is for deps that have failed: it only keeps their place.
	Join, JoinFailed func(deps Set) timeline.Dep
	// Deps are those of the command in hand.
	Deps Set
	// Dropped counts the deps that were over already, or implied by another.
	Dropped int64

	own   *timeline.Line
	index map[*timeline.Line]int // scratch for Tidy
}

// Begin starts on a command of line.
func (t *Tracker) Begin(line *timeline.Line) {
	t.own = line
	t.Deps.Reset()
}

// Need adds to Deps what an access must wait for.
func (t *Tracker) Need(u *Uses, access Access) {
	if access == 0 {
		return
	}
	write := u.write
	if access&Read == 0 {
		write.FailsUpTo = 0
	} else if len(u.partial) > 0 {
		t.needPartial(u)
	}
	if write.Line != nil {
		t.need(write)
	}
	if access&Write != 0 {
		for _, read := range u.reads {
			t.need(read)
		}
	}
}

// needPartial joins many partial writes, so that each reader need not list them all.
func (t *Tracker) needPartial(u *Uses) {
	if len(u.partial) > many {
		if u.partial = t.Tidy(u.partial); len(u.partial) > many/2 {
			u.partial = Set{t.Join(u.partial)}
		}
	}
	for _, write := range u.partial {
		t.need(write)
	}
}

func (t *Tracker) need(d timeline.Dep) {
	switch {
	case d.Line == t.own:
	case d.Pos <= d.Line.Mark() || t.Deps.merge(d):
		t.Dropped++
	default:
		t.Deps = append(t.Deps, d)
	}
}

// Note records an access by the command in hand, to the whole buffer or a part.
func (t *Tracker) Note(u *Uses, access Access, whole bool, pos uint64) {
	use := timeline.Dep{Line: t.own, Pos: pos}
	switch {
	case access == 0:
		t.Add(&u.unordered, use)
		return
	case access == Read:
		t.Add(&u.reads, use)
		return
	case access != Write || whole: // a command that reads fails with any earlier write
		if len(u.partial) > 0 {
			u.partial.Reset()
		}
	case u.write.FailsUpTo != 0 && u.write.Line != t.own:
		t.Add(&u.partial, u.write)
	}
	u.reads.Reset()
	use.FailsUpTo = pos
	u.write = use
}

// Take returns the uses that may be unfinished, as deps that only order, and forgets them.
func (t *Tracker) Take(u *Uses) Set {
	all := append(u.reads, u.unordered...)
	if u.write.Line != nil {
		all = append(all, timeline.Dep{Line: u.write.Line, Pos: u.write.Pos})
	}
	*u = Uses{}
	return t.Tidy(all)
}
