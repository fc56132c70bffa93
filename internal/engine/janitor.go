package engine

import (
	"sync"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/sched"
)

// Where freeing holds up the device, it is put off until nothing runs, or until so
// many resources wait, or this share of the device's memory.
const maxPutOff, maxPutOffShare = 1024, 16

// A janitor is a goroutine that frees resources, since a driver may wait for
// running work before it frees. It lasts only while it has something to do, and
// leaves to Close what remains when the device stops.
type janitor struct {
	queue   []*resource
	bytes   int64 // in queue
	working bool
	hurry   chan struct{} // ends its wait for an idle device
	running sync.WaitGroup
}

func (d *Device) isOverdueLocked() bool {
	return len(d.janitor.queue) >= maxPutOff || d.janitor.bytes >= d.info.Memory/maxPutOffShare
}

func (d *Device) queueFreeLocked(r *resource) {
	j := &d.janitor
	j.queue, j.bytes = append(j.queue, r), j.bytes+int64(r.size)
	if !j.working && !d.stopped {
		j.working = true
		j.running.Go(d.freeQueued)
	} else if d.isOverdueLocked() {
		select {
		case j.hurry <- struct{}{}:
		default:
		}
	}
}

func (d *Device) freeQueued() {
	j := &d.janitor
	d.mu.Lock()
	defer d.mu.Unlock()
	for pause := time.Millisecond; len(j.queue) > 0 && !d.stopped; {
		if d.isOverdueLocked() && !d.hardwareHasWorkAside() {
			for len(j.queue) > 0 && !d.hardwareHasWorkAside() { // all at once, since the first free has drained the device
				d.freeFirstLocked()
			}
		} else if !d.unlessFreeingWaitsLocked(d.freeFirstLocked) {
			d.unlocked(func() {
				select {
				case <-j.hurry:
				case <-d.scheduler.Stopped():
				case <-time.After(pause):
				}
			})
			pause = min(2*pause, sched.KeepSpare)
		}
	}
	j.working = false
}

// freePutOffLocked has the janitor free what it has now, and waits for that.
func (d *Device) freePutOffLocked() {
	if !d.janitor.working || d.hardwareHasWorkAside() {
		return
	}
	reached := make(chan struct{})
	d.queueFreeLocked(&resource{size: int(d.info.Memory), gone: func() { close(reached) }}) // large enough to be overdue
	d.unlocked(func() {
		select {
		case <-reached:
		case <-d.scheduler.Stopped():
		}
	})
}

func (d *Device) freeQueueLocked() {
	for len(d.janitor.queue) > 0 {
		d.freeFirstLocked()
	}
}

func (d *Device) freeFirstLocked() {
	j := &d.janitor
	r := j.queue[0]
	j.queue[0], j.queue, j.bytes = nil, j.queue[1:], j.bytes-int64(r.size)
	// A closed host buffer goes on being used, for as long as it is locked.
	if r.freeing || !d.isUnusedLocked(r) {
		return
	}
	r.freeing = true
	d.unlocked(func() {
		if r.unused != nil {
			r.unused()
		}
		if r.free != nil {
			d.freeInDriver(r.free)
		}
		if r.gone != nil {
			r.gone()
		}
	})
	delete(d.resources, r)
}

// FreeHost implements sched.Admission.
func (d admission) FreeHost(memory driver.HostMemory) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queueFreeLocked(&resource{size: len(memory.Bytes), free: memory.Free})
}

func (d admission) FreeOnDevice(memory *driver.Memory) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queueFreeLocked(&resource{size: memory.Size, free: func() error { return d.driver.Free(memory) }})
}

func (d *Device) freeInDriver(free func() error) {
	admission{d}.FreeFailed(driver.Entered(d.driver, free))
}
