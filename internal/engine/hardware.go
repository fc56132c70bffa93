package engine

import (
	"sync"

	"github.com/tidemark/tidemark/internal/sched"
)

// Several devices may be open on the same hardware. They draw on the same memory,
// and where a free waits for running work, it waits for that of all of them.

// openDevices holds, as a key, every *Device whose scheduler runs.
var openDevices sync.Map

// pauseLocks holds a *sync.Mutex for each hardware, which is locked while that is
// paused. It comes before Program.mu and Device.mu.
var pauseLocks sync.Map

type hardware struct {
	backend string
	handle  uintptr
}

func (d *Device) hardware() hardware {
	handle, _ := d.driver.Handles()
	return hardware{d.backend, handle}
}

func (d *Device) sharesHardware(other *Device) bool { return other.hardware() == d.hardware() }

// anyOnHardware reports whether something holds for an open device on d's hardware.
func (d *Device) anyOnHardware(holds func(*Device) bool) bool {
	for key := range openDevices.Range {
		if other := key.(*Device); d.sharesHardware(other) && holds(other) {
			return true
		}
	}
	return false
}

// pauseHardware keeps every device on d's hardware from sending work until resume
// is called. If pause refuses for one, it pauses none, and returns that one.
func (d *Device) pauseHardware(pause func(*sched.Scheduler) bool) (resume func(), busy *Device) {
	// A paused device seems idle, so pauses that overlap could keep its work waiting for ever.
	stored, _ := pauseLocks.LoadOrStore(d.hardware(), new(sync.Mutex))
	lock := stored.(*sync.Mutex)
	lock.Lock()
	var paused []*Device
	resume = func() {
		for _, other := range paused {
			other.scheduler.Resume()
		}
		lock.Unlock()
	}
	for key := range openDevices.Range {
		if other := key.(*Device); d.sharesHardware(other) {
			if !pause(other.scheduler) {
				resume()
				return nil, other
			}
			paused = append(paused, other)
		}
	}
	return resume, nil
}

// release frees all that a stopped device holds, and returns a failure of that. If
// another device still needs its memory, or freeing would hold one up, it is left to that one.
func (d *Device) release() error {
	if d.leaveToBorrower() {
		return nil
	}
	d.closeResources()
	for d.traits.FreeWaits {
		resume, busy := d.pauseHardware((*sched.Scheduler).PauseIfIdle)
		if busy == nil {
			defer resume()
			break
		}
		if busy.freeLater(&resource{size: d.leftOver(), gone: func() { admission{busy}.FreeFailed(d.freeAll()) }}) {
			return nil
		}
	}
	return d.freeAll()
}

// leftOver returns how many bytes a stopped device counts for in another's janitor.
// There it is one entry, so it and each of its resources count for enough that
// maxPutOff of them are overdue.
func (d *Device) leftOver() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	least := int(d.info.Memory / maxPutOffShare / maxPutOff)
	bytes := least + int(d.pool.Held)
	counted := map[*resource]bool{} // Close queues again what was put off
	for _, r := range d.janitor.queue {
		if !counted[r] {
			counted[r], bytes = true, bytes+max(r.size, least)
		}
	}
	return bytes
}

// freeLater reports whether the janitor has taken r, which it does until the device stops.
func (d *Device) freeLater(r *resource) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.stopped {
		d.queueFreeLocked(r)
	}
	return !d.stopped
}
