package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
)

// A marker is a native event. It is reused only when the group that recorded it
// and every group that waits for it are over.
type marker struct {
	native driver.Marker // nil if the driver had none to give
	timed  bool
	holds  int
	// The marker was reached after endedAfter, and at a guess at endedAt.
	endedAfter, endedAt time.Duration
}

// regrowAfter is how many markers are used between attempts to raise a budget
// that was lowered: other processes may have given their IDs back.
const regrowAfter = 1024

// A markerPool keeps the native events within the budget.
type markerPool struct {
	dev    *Device
	budget int // MaxEvents, or less once the driver has run out
	used   int
	spare  []*marker
	calm   int // markers used since the budget last changed
}

// acquire returns a marker, or nil if the caller must wait for one.
func (p *markerPool) acquire(timed bool) (*marker, error) {
	if p.calm++; p.calm >= regrowAfter && p.budget < p.dev.config.MaxEvents {
		p.budget, p.calm = p.budget+1, 0
	}
	if p.used >= p.budget {
		return nil, nil
	}
	var m *marker
	if i := slices.IndexFunc(p.spare, func(m *marker) bool { return m.timed == timed }); i >= 0 {
		m = p.spare[i]
		p.spare[i] = p.spare[len(p.spare)-1]
		p.spare = p.spare[:len(p.spare)-1]
	} else {
		p.trim(p.budget - p.used - 1)
		m = &marker{timed: timed}
		if err := p.create(m); isExhausted(err) && p.used > 0 {
			p.shrink(p.used)
			return nil, nil
		} else if err != nil && !isExhausted(err) {
			return nil, err
		}
	}
	p.used++
	m.holds = 1
	return m, nil
}

func isExhausted(err error) bool { return errors.Is(err, driver.ErrExhausted) }

// create gives m a native event.
func (p *markerPool) create(m *marker) error {
	native, err := p.dev.driver.NewMarker(m.timed)
	if err != nil {
		return err
	}
	m.native = native
	counters := &p.dev.counters
	counters.peakEvents.Store(max(counters.events.Add(1), counters.peakEvents.Load()))
	return nil
}

// record places m on q. After ErrExhausted it may be called again.
func (p *markerPool) record(m *marker, q driver.Queue) (err error) {
	if m.native == nil {
		err = p.create(m)
	}
	if err == nil {
		err = q.Record(m.native)
	}
	if isExhausted(err) {
		p.shrink(p.used - 1)
	}
	return err
}

// lastOfSeveral reports whether one marker is left of a budget of more.
func (p *markerPool) lastOfSeveral() bool { return p.budget > 1 && p.used == p.budget-1 }

func (p *markerPool) shrink(budget int) {
	p.budget, p.calm = max(1, min(p.budget, budget)), 0
	p.trim(0)
}

// release ends one hold on m, which may be nil.
func (p *markerPool) release(m *marker) {
	if m == nil {
		return
	}
	if m.holds--; m.holds > 0 {
		return
	}
	p.used--
	if m.native == nil {
		return
	}
	p.spare = append(p.spare, m)
	if p.dev.lost.Load() == nil && (p.used+len(p.spare) > p.budget || m.native.Reset() != nil) {
		p.trim(len(p.spare) - 1)
	}
}

// trim destroys the newest spare markers until at most n are left.
func (p *markerPool) trim(n int) {
	for len(p.spare) > max(n, 0) {
		last := len(p.spare) - 1
		p.dev.cleanupFailed(p.spare[last].native.Close())
		p.dev.counters.events.Add(-1)
		p.spare = p.spare[:last]
	}
}

func (p *markerPool) close() { p.trim(0) }
