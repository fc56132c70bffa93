// Package cost learns how long commands take. Admission picks a command's Entry,
// but only the scheduler reads or writes what is in one.
package cost

import (
	"math/bits"
	"time"
)

const (
	// noise is a duration below which two measurements may differ by chance. A
	// whole batch could be wrong by this much without holding up a cancellation for long.
	noise = 200 * time.Microsecond
	// margin is how many doublings of a value a short measurement vouches for.
	margin = 2
	// worstDecay is the share of a kernel's worst duration that one later
	// measurement takes away.
	worstDecay = 8
)

// A Table holds what a kernel, or a kind of copy, takes at each power of two of
// its work-items or bytes.
type Table [64]Entry

// For returns the entry for a size.
func (t *Table) For(size int) *Entry { return &t[bits.Len(uint(size))&63] }

// An Entry is what is known of one kernel at one size.
type Entry struct {
	expected time.Duration // zero until measured
	// worst is a duration that it has certainly taken of late. A kernel whose
	// duration depends on a buffer's contents may take as long again.
	worst  time.Duration
	values span   // that expected holds for
	tally  *Tally // that counted it last
}

// Estimate returns how long a command with these values should take and how long
// it might, or zeros if it has to be measured.
func (e *Entry) Estimate(values Magnitudes) (expected, worst time.Duration) {
	if !e.values.covers(values) {
		return 0, 0
	}
	return e.expected, max(e.expected, e.worst)
}

// Measured learns from a command that ran alone with no estimate, and took
// between least and most. Below short, all durations are alike.
func (e *Entry) Measured(values Magnitudes, least, most, short time.Duration) {
	took := max(most, 1)
	if e.expected != 0 && most < 2*noise {
		took = min(max(e.expected, least), took)
	}
	vouched := around(values, 0)
	if took < max(short, noise) {
		vouched = around(values, margin)
	}
	if e.expected != 0 && max(took, e.expected) < max(short, 2*noise, min(took, e.expected)*3/2) {
		vouched = vouched.union(e.values)
	}
	e.expected, e.values, e.worst = took, vouched, max(least, e.worst-e.worst/worstDecay)
}

// A Tally adds up the estimates of a batch, so that it can learn from the whole.
type Tally struct {
	Expected, Worst time.Duration
	entries         []counted
}

type counted struct {
	entry    *Entry
	expected time.Duration
}

// Add counts a command, with what Estimate said of it.
func (t *Tally) Add(e *Entry, expected, worst time.Duration) {
	t.Expected += expected
	t.Worst += worst
	if e.tally != t {
		e.tally, t.entries = t, append(t.entries, counted{e, expected})
	}
}

// Learn corrects the estimates of commands that together took between least and
// most. An estimate within those bounds stands, so that a late look at the driver
// misleads nobody. If one of many short commands has turned long, all seem long,
// and each is then measured alone.
func (t *Tally) Learn(least, most time.Duration) {
	scale := float64(min(max(t.Expected, least), most)) / float64(t.Expected)
	certain := float64(least) / float64(t.Expected)
	for _, c := range t.entries {
		e := c.entry
		e.worst = max(time.Duration(float64(c.expected)*certain), e.worst-e.worst/worstDecay)
		if scale < 0.9 || scale > 1.1 {
			e.expected = max(1, time.Duration(float64(c.expected)*scale))
		}
	}
}

// Reset empties the tally for another batch.
func (t *Tally) Reset() {
	for _, c := range t.entries {
		if c.entry.tally == t {
			c.entry.tally = nil
		}
	}
	clear(t.entries)
	*t = Tally{entries: t.entries[:0]}
}
