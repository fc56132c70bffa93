package fake

import (
	"time"

	"github.com/tidemark/tidemark/internal/driver"
)

type marker struct {
	dev       *device
	timed     bool
	hasID     bool
	record    *task // nil until recorded, and after a reset
	depth     int   // of the chain of markers that it keeps
	reachedAt time.Time
}

func (d *device) NewMarker(timed bool) (driver.Marker, error) {
	m := &marker{dev: d, timed: timed}
	return m, d.call("NewMarker", func() error {
		if !d.config.IDsAtRecord {
			if err := m.takeIDLocked(); err != nil {
				return err
			}
		}
		d.createLocked(m, "marker")
		return nil
	})
}

func (m *marker) takeIDLocked() error {
	d := m.dev
	if d.config.EventIDs > 0 && d.idsHeld+d.idsStolen >= d.config.EventIDs {
		return driver.ErrExhausted
	}
	d.idsHeld++
	m.hasID = true
	return nil
}

func (m *marker) returnIDLocked() {
	if m.hasID {
		m.dev.idsHeld--
		m.hasID = false
	}
}

func (m *marker) Reached() (reached bool, err error) {
	err = m.dev.call("Reached", func() error {
		if m.record == nil {
			return m.dev.misuse("a query of a marker that is not recorded")
		}
		reached = m.record.over
		return nil
	})
	return reached, err
}

func (m *marker) Since(start driver.Marker) (took time.Duration, err error) {
	err = m.dev.call("Since", func() error {
		for _, end := range []*marker{m, start.(*marker)} {
			if !end.timed || end.record == nil || !end.record.over {
				return m.dev.misuse("the time of a marker that is untimed or not reached")
			}
		}
		took = m.reachedAt.Sub(start.(*marker).reachedAt)
		return nil
	})
	return took, err
}

func (m *marker) Reset() error {
	d := m.dev
	return d.call("Reset", func() error {
		if h := d.handles[m]; h == nil || h.uses > 0 {
			return d.misuse("a marker was reset before its record and every wait had run")
		}
		if m.record = nil; d.config.IDsAtRecord {
			m.returnIDLocked()
		}
		return nil
	})
}

func (m *marker) Close() error { return m.dev.destroy("CloseMarker", m, m.returnIDLocked) }
