package engine

import (
	"fmt"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/hostmem"
	"github.com/tidemark/tidemark/internal/memory"
	"github.com/tidemark/tidemark/internal/sched"
)

// minSpareAllowance is how much may always stay spare while the pool grows.
const minSpareAllowance = 256 << 20

// spareAllowance is larger where freeing holds up the device.
func (d *Device) spareAllowance() int64 {
	if d.traits.FreeWaits {
		return max(minSpareAllowance, d.info.Memory/maxPutOffShare)
	}
	return minSpareAllowance
}

// spareAddedLocked wakes those who wait for a block, and sees to it that the block
// is freed if nobody takes it.
func (d *Device) spareAddedLocked() {
	if d.allocator.wake(); d.trimmer == nil && !d.closing {
		d.pool.Tick()
		d.trimmer = time.AfterFunc(sched.KeepSpare, d.trim)
	}
}

// trim frees the blocks that have been spare since it last ran.
func (d *Device) trim() {
	d.mu.Lock()
	defer d.mu.Unlock()
	stale := d.pool.Tick()
	for freed := true; freed && d.pool.HasSpare(stale); {
		freed = false
		d.unlessFreeingWaitsLocked(func() { freed = d.freeOldestLocked(stale) > 0 })
	}
	if d.pool.HasSpare(memory.AnyAge) && !d.closing {
		d.trimmer.Reset(sched.KeepSpare)
	} else {
		d.trimmer = nil
	}
}

// unlessFreeingWaitsLocked runs free, and reports that, unless the driver would
// wait for running work and hold up every stream meanwhile.
func (d *Device) unlessFreeingWaitsLocked(free func()) (ran bool) {
	if d.traits.FreeWaits {
		var resume func()
		if d.unlocked(func() { resume, _ = d.pauseHardware((*sched.Scheduler).PauseIfIdle) }); resume == nil {
			return false
		}
		defer resume()
	}
	free()
	return true
}

// freeSpareLocked frees at least so many bytes, if as many are spare.
func (d *Device) freeSpareLocked(bytes int64) {
	for freed := int64(1); bytes > 0 && freed > 0; bytes -= freed {
		freed = d.freeOldestLocked(memory.AnyAge)
	}
}

// freeOldestLocked frees a block that became spare no later than age, and returns its size.
func (d *Device) freeOldestLocked(age uint64) int64 {
	if d.closing { // which frees them all
		return 0
	}
	given := d.pool.Evict(age)
	if given == nil {
		return 0
	}
	d.calls.Add(1)
	defer d.calls.Done()
	d.unlocked(func() { d.freeInDriver(func() error { return d.driver.Free(given) }) })
	d.pool.Freed(given)
	d.allocator.wake()
	return int64(given.Size)
}

// freeSpareOf frees the spare blocks of some open devices, and reports whether they had any.
func freeSpareOf(chosen func(*Device) bool) (had bool) {
	for key := range openDevices.Range {
		if d := key.(*Device); chosen(d) && d.freeAllSpare() {
			had = true
		}
	}
	return had
}

// HostBytes returns zeroed memory on Go's heap, if it fits within the process's limits.
func HostBytes(n int) ([]byte, error) {
	bytes, err := hostmem.Make(n)
	if err != nil && freeSpareOf(func(d *Device) bool { return d.info.Kind == driver.CPU }) {
		bytes, err = hostmem.Make(n)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", driver.ErrOutOfMemory, err)
	}
	return bytes, nil
}

// freeAllSpare frees what has been put off too, and reports whether there was anything.
func (d *Device) freeAllSpare() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	had := d.janitor.working || d.pool.HasSpare(memory.AnyAge)
	d.freePutOffLocked()
	d.freeSpareLocked(d.pool.Held)
	return had
}
