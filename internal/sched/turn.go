package sched

import (
	"slices"

	"github.com/tidemark/tidemark/internal/minheap"
)

// While queues and fences are plentiful, commands go in the order of admission.
// When they are not, lanes open batches in turn: by priority, and among equals in
// the order in which they began to wait. So no lane waits out another's backlog.

// turns holds the lanes that wait to open a batch.
type turns struct {
	levels     map[int]*level
	byPriority minheap.Heap[*level] // highest first
	tickets    uint64               // given out so far
}

// A level holds the lanes of one priority, by their tickets.
type level struct {
	priority int
	lanes    lanes
	place    minheap.Item[*level]
}

// add puts l in line. It keeps its place until a command of its own is sent.
func (t *turns) add(l *lane) {
	at := t.levels[l.priority]
	if at == nil {
		if t.levels == nil {
			t.levels = map[int]*level{}
		}
		at = &level{priority: l.priority}
		at.place.Value, t.levels[l.priority] = at, at
	}
	if !at.place.InAny() {
		const signBit = 1 << 63
		t.byPriority.Put(&at.place, ^(uint64(l.priority) ^ signBit))
	}
	if l.ticket == 0 {
		t.tickets++
		l.ticket = t.tickets
	}
	at.lanes.Put(&l.place, l.ticket)
}

// maxEmptyLevels is how many levels are kept for reuse.
const maxEmptyLevels = 8

// first returns the lane whose turn it is, or nil.
func (t *turns) first() *lane {
	for t.byPriority.Len() > 0 {
		at, _ := t.byPriority.Min()
		if at.lanes.Len() > 0 {
			l, _ := at.lanes.Min()
			return l
		}
		if at.place.Remove(); len(t.levels) > maxEmptyLevels {
			delete(t.levels, at.priority)
		}
	}
	return nil
}

// A loan gives a lane a priority until its commands up to a position are sent.
type loan struct {
	priority int
	upTo     uint64
}

// lend gives other the priority of l, which waits for its command at pos. Once
// woken, other passes that on to whatever it waits for.
func (lp *loop) lend(l, other *lane, pos uint64) {
	offer := loan{l.priority, pos}
	if offer.priority <= other.ownPriority || pos <= other.sent || slices.ContainsFunc(other.loans, offer.isWithin) {
		return
	}
	other.loans = append(slices.DeleteFunc(other.loans, func(old loan) bool { return old.isWithin(offer) }), offer)
	if offer.priority > other.priority {
		other.priority = offer.priority
		lp.wake(other)
	}
}

func (a loan) isWithin(b loan) bool { return a.priority <= b.priority && a.upTo <= b.upTo }

// endLoans ends those that are for commands up to pos.
func (l *lane) endLoans(pos uint64) {
	l.loans, l.priority = slices.DeleteFunc(l.loans, func(old loan) bool { return old.upTo <= pos }), l.ownPriority
	for _, kept := range l.loans {
		l.priority = max(l.priority, kept.priority)
	}
}

// isUrgent reports whether l may use the urgent queues: whether its priority is above
// the default, or above that of work on the device.
func (lp *loop) isUrgent(l *lane) bool {
	return l.priority > 0 || lp.prioritised && slices.ContainsFunc(lp.queues, func(q *queue) bool {
		return len(q.flights) > 0 && q.tail().priority < l.priority
	})
}
