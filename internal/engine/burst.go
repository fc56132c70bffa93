package engine

import (
	"math/bits"

	"github.com/tidemark/tidemark/internal/batch"
	"github.com/tidemark/tidemark/internal/timeline"
)

const (
	// minBurst is the fewest commands that are worth gathering.
	minBurst = 4
	// The head of a burst is sent as soon as it is there, so that the device works
	// while the rest is added. It is about one headShare of the burst, since a short
	// kernel takes a few times as long to run as to add, and at least minHead commands.
	headShare, minHead = 3, 8
)

// A burst is the commands since someone last waited, or the device was idle. In
// a loop the same bursts recur, so the first command of one predicts the rest.
type burst struct {
	first  *operation
	length int
	head   int // its length, or zero for none
}

// add counts a command, and reports whether it ends the head.
func (b *burst) add(op *operation, deviceIdle bool) (endsHead bool) {
	if deviceIdle || b.length == 0 {
		b.begin(op, deviceIdle)
	}
	b.length++
	return b.length == b.head
}

func (b *burst) begin(op *operation, deviceIdle bool) {
	b.end()
	// A power of two stays the same when the burst varies a little.
	if b.first = op; deviceIdle && op.lastBurst >= headShare*minHead && op.lastBurst <= batch.MaxCommands {
		b.head = 1 << (bits.Len(uint(op.lastBurst/headShare)) - 1)
	}
}

func (b *burst) end() {
	if b.length > 0 {
		b.first.lastBurst, *b = b.length, burst{}
	}
}

// moreSoon reports whether further commands are likely within microseconds.
func (b *burst) moreSoon() bool { return b.length > 0 && max(b.length, b.first.lastBurst) >= minBurst }

// awaitedLocked ends the burst, and has all that was added so far sent without delay.
func (d *Device) awaitedLocked() {
	if d.burst.end(); d.awaited != d.order {
		d.awaited = d.order
		d.wakeLocked()
	}
}

// sendHeadLocked has all up to e, the newest command, sent as a batch of its own.
func (d *Device) sendHeadLocked(e timeline.Event) {
	d.marks, d.awaited = append(d.marks, batch.Mark{Event: e, Order: d.order}), d.order
	d.wakeLocked()
}

func (d *Device) onWait() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.awaitedLocked()
}
