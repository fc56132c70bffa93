package engine

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/memory"
	"github.com/tidemark/tidemark/internal/sched"
	"github.com/tidemark/tidemark/internal/timeline"
)

const (
	// A wait for closed blocks asks the scheduler whether it can help after
	// firstLook, and then half as often each time, down to once in lastLook.
	firstLook, lastLook = time.Millisecond, 32 * time.Millisecond
	// hostPatience is how long an allocation that would otherwise fail waits for
	// a host step or another device. Those may be waiting for its caller.
	hostPatience = time.Second
	// cleanupPatience bounds the wait for the collector's cleanups, among which
	// are those of other packages.
	cleanupPatience = 100 * time.Millisecond
)

// An allocator is the state of the calls that want memory.
type allocator struct {
	// short says that a call is waiting for memory to fit in, and others must not take it.
	short bool
	// changed is closed, unless it is nil, when a waiting call should look again.
	changed chan struct{}
}

func (a *allocator) wake() {
	if a.changed != nil {
		close(a.changed)
		a.changed = nil
	}
}

// openBlock gives c a block.
func (d *Device) openBlock(c *memory.Claim) error {
	size := c.Size
	d.mu.Lock()
	defer d.mu.Unlock()
	for {
		if err := d.whyStoppedLocked(); err != nil {
			return err
		}
		if d.allocator.short {
			d.awaitChangeLocked(lastLook)
		} else if d.pool.Take(c) {
			return nil
		} else if d.pool.TooManyClosed(size) {
			if !d.awaitClosedLocked(size, 0, func() bool { return d.pool.TooManyClosed(size) }) {
				d.pool.Excuse(size)
			}
		} else if d.pool.WantsCollection(size) {
			d.unlocked(collectDropped)
		} else {
			break
		}
	}

	d.freeSpareLocked(d.pool.Surplus(d.spareAllowance()))
	err := d.newBlockLocked(d.pool.SizeFor(size), c)
	if errors.Is(err, driver.ErrOutOfMemory) {
		if err = d.makeRoomLocked(c); errors.Is(err, driver.ErrOutOfMemory) {
			err = fmt.Errorf("%w; open buffers hold %d bytes, and closed ones with queued uses %d: close buffers that are no longer needed", err, d.pool.Open, d.pool.Closed)
		}
	}
	return err
}

// unlocked runs f without the mutex, which the caller holds.
func (d *Device) unlocked(f func()) {
	d.mu.Unlock()
	defer d.mu.Lock()
	f()
}

// newBlockLocked asks the driver for a block for c.
func (d *Device) newBlockLocked(blockSize int, c *memory.Claim) (err error) {
	bytes := max(blockSize, 1)
	if int64(bytes) > d.config.MaxMemory-d.pool.Held {
		return fmt.Errorf("%w: MaxMemory is %d bytes", driver.ErrOutOfMemory, d.config.MaxMemory)
	}
	d.pool.Held += int64(bytes)
	d.unlocked(func() {
		err = d.call(func() error {
			given, err := d.driver.Alloc(bytes)
			if err == nil { // inside the call, so that Close finds the block
				d.mu.Lock()
				defer d.mu.Unlock()
				d.pool.Add(given, c)
			}
			return err
		})
	})
	if err != nil {
		d.pool.Held -= int64(bytes)
		d.allocator.wake()
	}
	return err
}

// makeRoomLocked is for a buffer that did not fit. It tries the spare blocks' room,
// then that of dropped buffers, and last that of closed ones.
func (d *Device) makeRoomLocked(c *memory.Claim) error {
	err := d.newBlockInSpareRoomLocked(c)
	if !errors.Is(err, driver.ErrOutOfMemory) {
		return err
	}
	d.unlocked(func() {
		collectDropped()
		d.freeOthersSpare()
	})
	for d.allocator.short {
		d.awaitChangeLocked(lastLook)
	}
	d.allocator.short = true
	defer func() {
		d.allocator.short = false
		d.allocator.wake()
	}()
	for {
		// No block is opened meanwhile, so this ends whatever others free.
		changing := d.pool.Changing()
		err = d.newBlockInSpareRoomLocked(c)
		switch hopeless := d.pool.Open+int64(c.Size) > d.capacity(); {
		case !errors.Is(err, driver.ErrOutOfMemory) || hopeless:
			return err
		case changing || d.pool.Changing():
			d.awaitChangeLocked(firstLook)
		case d.pool.Closed == 0 || !d.awaitClosedLocked(memory.AnySize, hostPatience, func() bool { return d.pool.Closed > 0 && !d.pool.HasSpare(memory.AnyAge) }):
			return err
		}
	}
}

func (d *Device) capacity() int64 {
	if d.info.Memory == 0 { // the driver does not say
		return d.config.MaxMemory
	}
	return min(d.config.MaxMemory, d.info.Memory)
}

// newBlockInSpareRoomLocked frees spare blocks until a buffer fits, or none is left.
func (d *Device) newBlockInSpareRoomLocked(c *memory.Claim) error {
	for {
		if d.pool.Take(c) {
			return nil
		}
		err := d.newBlockLocked(c.Size, c)
		if !errors.Is(err, driver.ErrOutOfMemory) || !d.pool.HasSpare(memory.AnyAge) {
			return err
		}
		d.freeSpareLocked(int64(max(c.Size, 1)))
	}
}

// awaitClosedLocked waits for closed blocks of about the given size while wanted
// says so. It reports false if it gives up, since their uses may never end.
func (d *Device) awaitClosedLocked(size int, patience time.Duration, wanted func() bool) bool {
	d.wakeLocked()
	began, look := timeline.Now(), firstLook
	for nextLook := began + look; wanted() && !d.closing; {
		if left := nextLook - timeline.Now(); left > 0 {
			d.awaitChangeLocked(left)
			continue
		}
		var lines []*timeline.Line
		for block := range d.pool.ClosedLike(size) {
			lines = append(lines, block.Uses[len(block.Uses)-1].Line)
		}
		var pace sched.Pace
		d.unlocked(func() { pace = d.scheduler.BestPace(lines) })
		if pace == sched.Gated || pace == sched.OnHost && timeline.Now()-began >= patience {
			return !wanted()
		}
		look = min(2*look, lastLook)
		nextLook = timeline.Now() + look
	}
	return true
}

// awaitChangeLocked waits for news of the pool. That counts as backpressure.
func (d *Device) awaitChangeLocked(most time.Duration) {
	if d.allocator.changed == nil {
		d.allocator.changed = make(chan struct{})
	}
	changed := d.allocator.changed
	d.blocked.count(func() {
		d.unlocked(func() {
			select {
			case <-changed:
			case <-time.After(most):
			}
		})
	})
}

// collectDropped closes the buffers that nothing refers to.
func collectDropped() {
	runtime.GC()
	counts := []metrics.Sample{{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"}}
	metrics.Read(counts)
	queued := counts[0].Value.Uint64()
	for began := timeline.Now(); counts[1].Value.Uint64() < queued && timeline.Now()-began < cleanupPatience; metrics.Read(counts) {
		time.Sleep(cleanupPatience / 1000)
	}
}
