package engine

import (
	"github.com/tidemark/tidemark/internal/hazard"
)

// A resource is anything but a block that a driver must free, such as a program or a
// host buffer. It is freed after its last queued use.
type resource struct {
	// These are fixed once it is tracked.
	dev  *Device
	size int
	// Any of these may be nil. unused comes before free, and gone after it, even if
	// free could not be called.
	free         func() error
	unused, gone func()

	closed  bool
	freeing bool
	uses    hazard.Uses
}

// track makes sure that r is freed by Device.Close at the latest.
func (d *Device) track(r *resource, size int, free func() error) {
	r.dev, r.size, r.free = d, size, free
	d.mu.Lock()
	defer d.mu.Unlock()
	d.resources[r] = struct{}{}
}

// close refuses further uses, and frees r after those already queued.
func (r *resource) close() {
	d := r.dev
	d.mu.Lock()
	defer d.mu.Unlock()
	if !r.closed {
		d.closeLocked(r)
	}
}

func (d *Device) closeLocked(r *resource) {
	if r.closed = true; d.isUnusedLocked(r) {
		d.queueFreeLocked(r)
	}
}

// isUnusedLocked reports whether all of r's uses are over. If not, it has r
// queued for freeing when they are.
func (d *Device) isUnusedLocked(r *resource) bool {
	uses := d.hazards.Take(&r.uses)
	if len(uses) == 0 || d.stopped {
		return true
	}
	join := d.joinLocked(uses, false)
	join.Line.OnEnd(join.Pos, func() { // not at once: the scheduler needs the mutex to see the join
		d.mu.Lock()
		defer d.mu.Unlock()
		d.closeLocked(r)
	})
	return false
}
