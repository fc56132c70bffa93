package engine

import (
	"sync"
	"sync/atomic"
	"time"
)

// Stats has the fields of tidemark.Stats, which describes them.
type Stats struct {
	Submitted, Completed, Failed, InFlight int64
	NativeEvents, PeakNativeEvents         int64
	NativeQueues, Resources                int64
	Batched                                int64
	NativeWaits, HostWaits, DroppedWaits   int64
	Backpressure                           time.Duration
}

// counters are the figures that the scheduler writes.
type counters struct {
	events, peakEvents, queues, batched atomic.Int64
	working                             atomic.Bool // groups or host steps are in flight
}

// A waitTally counts the edges between streams by what became of them.
type waitTally struct{ native, host, dropped int64 }

// take moves the counts of other to t.
func (t *waitTally) take(other *waitTally) {
	t.native, t.host, t.dropped = t.native+other.native, t.host+other.host, t.dropped+other.dropped
	*other = waitTally{}
}

// A blockage sums the time that callers spend waiting for room.
type blockage struct {
	callers int
	total   time.Duration // up to since
	since   time.Duration
}

// wait is room.Wait, counted.
func (b *blockage) wait(room *sync.Cond) {
	b.update()
	b.callers++
	room.Wait()
	b.update()
	b.callers--
}

// update returns the total so far, which includes waits that have not ended.
func (b *blockage) update() time.Duration {
	t := now()
	b.total, b.since = b.total+time.Duration(b.callers)*(t-b.since), t
	return b.total
}

// Stats returns the device's figures at this moment.
func (d *Device) Stats() Stats {
	d.mu.Lock()
	defer d.mu.Unlock()
	events := d.counters.events.Load()
	return Stats{
		Submitted:        d.submitted,
		Completed:        d.completed,
		Failed:           d.failed,
		InFlight:         d.submitted - d.completed,
		NativeEvents:     events,
		PeakNativeEvents: max(events, d.counters.peakEvents.Load()),
		NativeQueues:     d.counters.queues.Load(),
		Resources:        int64(len(d.resources)),
		Batched:          d.counters.batched.Load(),
		NativeWaits:      d.waits.native,
		HostWaits:        d.waits.host,
		DroppedWaits:     d.waits.dropped,
		Backpressure:     d.blocked.update(),
	}
}
