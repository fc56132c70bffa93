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
	native   driver.Marker // nil if the driver had none to give
	timed    bool
	holds    int
	hostOnly bool // no queue can wait for its record
	// The marker was reached after endedAfter, and at a guess at endedAt.
	endedAfter, endedAt time.Duration
}

// A markerPool keeps the native events within the budget, and within what the
// driver has to give: other processes may share its IDs.
type markerPool struct {
	dev    *Device
	budget int // MaxEvents, or less once the driver has run out
	used   int
	spare  []*marker

	// A refusal can be slow, so after one the driver is left in peace until
	// calmAt. The budget then grows back one marker at a time.
	calmAt time.Duration
	dry    bool // until then there is no ID for anything
}

// acquire returns a marker, or nil if the caller must wait for one.
func (p *markerPool) acquire(timed bool) (*marker, error) {
	if p.calmAt != 0 && now() > p.calmAt {
		p.budget, p.dry = min(p.budget+1, p.dev.config.MaxEvents), false
		if p.calmAt = now() + minSleep; p.budget == p.dev.config.MaxEvents {
			p.calmAt = 0
		}
	}
	if p.used >= p.budget {
		return nil, nil
	}
	var m *marker
	if i := slices.IndexFunc(p.spare, func(m *marker) bool { return m.timed == timed }); i >= 0 {
		m = p.spare[i]
		p.spare[i] = p.spare[len(p.spare)-1]
		p.spare = p.spare[:len(p.spare)-1]
	} else if m = (&marker{timed: timed}); !p.dry {
		p.trim(p.budget - p.used - 1)
		asked := now()
		if err := p.create(m); isExhausted(err) {
			if p.refused(asked, p.used, p.used+len(p.spare) == 0); p.used > 0 {
				return nil, nil
			}
		} else if err != nil {
			return nil, err
		}
	}
	p.used++
	m.holds, m.hostOnly = 1, false
	return m, nil
}

// refused notes that a call made at the given time found no ID.
func (p *markerPool) refused(asked time.Duration, budget int, dry bool) {
	const share = 100 // of the time, at most one part goes on refusals
	t := now()
	p.budget, p.dry, p.calmAt = max(1, min(p.budget, budget)), dry, t+max(10*minSleep, share*(t-asked))
	p.trim(0)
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

// record places m on q, so that other queues can wait for it if shared is set
// and there is an ID for that. It fails with ErrExhausted if m was not placed.
func (p *markerPool) record(m *marker, q driver.Queue, shared bool) error {
	thrifty, canSpare := q.(driver.ThriftyQueue)
	err := driver.ErrExhausted
	if m.native == nil {
		return err
	}
	if !p.dry && (shared || !canSpare) {
		asked := now()
		if err = q.Record(m.native); isExhausted(err) && canSpare {
			p.refused(asked, p.budget, true)
		} else if isExhausted(err) {
			p.refused(asked, p.used-1, p.used == 1)
		}
	}
	if isExhausted(err) && canSpare {
		m.hostOnly, err = true, thrifty.RecordForHost(m.native)
	}
	return err
}

// lastOfSeveral reports whether one marker is left of a budget of more.
func (p *markerPool) lastOfSeveral() bool { return p.budget > 1 && p.used == p.budget-1 }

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
