package engine

import (
	"sync"

	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/hazard"
)

// A resource is a driver object that is freed after its last queued use.
type resource struct {
	// These are fixed once it is tracked.
	dev  *Device
	size int
	free func() error
	// Unless nil, unused comes before free, and gone after it, even if free could not be called.
	unused, gone func()

	usableOn *Device // dev, until it is closed
	freeing  bool
	uses     hazard.Uses
}

// track makes sure that r is freed by Device.Close at the latest.
func (d *Device) track(r *resource, size int, free func() error) {
	r.dev, r.usableOn, r.size, r.free = d, d, size, free
	d.mu.Lock()
	defer d.mu.Unlock()
	d.resources[r] = struct{}{}
}

func (r *resource) isClosedLocked() bool { return r.usableOn == nil }

// close refuses further uses, and frees r after those already queued.
func (r *resource) close() {
	d := r.dev
	d.mu.Lock()
	defer d.mu.Unlock()
	if !r.isClosedLocked() {
		d.closeLocked(r)
	}
}

func (d *Device) closeLocked(r *resource) {
	if !r.isClosedLocked() {
		r.usableOn = nil
		d.janitor.unfreed++
	}
	if d.isUnusedLocked(r) {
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

// Where freeing holds up the device, it is put off during long work, until so
// many resources wait, or this share of the device's memory.
const maxPutOff, maxPutOffShare = 1024, 16

// A janitor is a goroutine that frees resources, since a driver may wait for
// running work before it frees. It lasts only while it has something to do.
type janitor struct {
	queue   []*resource
	bytes   int64 // in queue
	unfreed int   // resources that are closed, in queue or not
	working bool
	urgent  bool // someone needs the memory
	mayFree sync.Cond
	freed   chan struct{} // closed after the next free
	running sync.WaitGroup
}

func (d *Device) queueFreeLocked(r *resource) {
	j := &d.janitor
	j.queue, j.bytes = append(j.queue, r), j.bytes+int64(r.size)
	if j.mayFree.Signal(); !j.working {
		j.working = true
		j.running.Go(d.freeQueued)
	}
}

func (d *Device) freeQueued() {
	j := &d.janitor
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(j.queue) > 0 {
		if d.traits.FreeWaits && d.scheduler.LongWork.Load() && !j.urgent && len(j.queue) < maxPutOff && j.bytes < d.info.Memory/maxPutOffShare {
			j.mayFree.Wait()
			continue
		}
		r := j.queue[0]
		j.queue[0], j.queue, j.bytes = nil, j.queue[1:], j.bytes-int64(r.size)
		// A closed host buffer goes on being used, for as long as it is locked.
		if r.freeing || !d.isUnusedLocked(r) {
			continue
		}
		r.freeing = true
		d.mu.Unlock()
		d.freeNow(r)
		d.mu.Lock()
		delete(d.resources, r)
		if j.unfreed--; j.freed != nil {
			close(j.freed)
			j.freed = nil
		}
	}
	j.working, j.urgent = false, false
}

func (d *Device) freeNow(r *resource) {
	if r.unused != nil {
		r.unused()
	}
	admission{d}.FreeFailed(driver.Entered(d.driver, r.free))
	if r.gone != nil {
		r.gone()
	}
}

// nextFree returns a channel that is closed when one more resource has been freed.
func (d *Device) nextFree() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.janitor.freed == nil {
		d.janitor.freed = make(chan struct{})
	}
	return d.janitor.freed
}

// hurryFrees has nothing put off, and reports whether a free may be on its way.
func (d *Device) hurryFrees() bool {
	j := &d.janitor
	d.mu.Lock()
	defer d.mu.Unlock()
	j.urgent = j.working
	j.mayFree.Signal()
	return j.working || j.unfreed > 0 && d.scheduler.Working.Load()
}
