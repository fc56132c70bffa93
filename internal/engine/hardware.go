package engine

import "sync"

// Several devices may be open on the same hardware. They draw on the same memory,
// and where a free waits for running work, it waits for that of all of them.

// openDevices holds, as a key, every *Device whose scheduler runs.
var openDevices sync.Map

func (d *Device) sharesHardware(other *Device) bool {
	own, _ := d.driver.Handles()
	others, _ := other.driver.Handles()
	return other.backend == d.backend && others == own
}

// pauseHardware keeps every device on d's hardware from sending work until resume
// is called. If one is at work, it pauses none, and returns that one.
func (d *Device) pauseHardware() (resume func(), busy *Device) {
	var paused []*Device
	resume = func() {
		for _, other := range paused {
			other.scheduler.Resume()
		}
	}
	for key := range openDevices.Range {
		if other := key.(*Device); d.sharesHardware(other) {
			if !other.scheduler.PauseIfIdle() {
				resume()
				return nil, other
			}
			paused = append(paused, other)
		}
	}
	return resume, nil
}

// release frees all that a stopped device holds, and returns a failure of that. If
// freeing would hold up another device, it is left to that one's janitor.
func (d *Device) release() error {
	bytes := d.closeResources()
	for d.traits.FreeWaits {
		resume, busy := d.pauseHardware()
		if busy == nil {
			defer resume()
			break
		}
		if busy.freeLater(&resource{size: int(bytes), gone: func() { admission{busy}.FreeFailed(d.freeAll()) }}) {
			return nil
		}
	}
	return d.freeAll()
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
