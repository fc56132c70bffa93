package engine

import "sync/atomic"

// Stats has the fields of tidemark.Stats, which describes them.
type Stats struct {
	Submitted, Completed, Failed, InFlight int64
	NativeEvents, PeakNativeEvents         int64
	NativeQueues                           int64
	Batched                                int64
}

// counters are the figures that the scheduler writes.
type counters struct {
	events, peakEvents, queues, batched atomic.Int64
	working                             atomic.Bool // groups or host steps are in flight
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
		Batched:          d.counters.batched.Load(),
	}
}
