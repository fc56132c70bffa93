package engine

import (
	"context"
	"fmt"
)

// A Gate is a timeline of one position, which the host ends.
type Gate struct {
	timeline
	dev *Device
}

// NewGate returns an unopened gate.
func (d *Device) NewGate(name string) *Gate {
	g := &Gate{timeline: timeline{name: name}, dev: d}
	d.mu.Lock()
	d.gates[g] = struct{}{}
	closing := d.closing
	d.mu.Unlock()
	if closing {
		g.Fail(errDeviceClosed)
	}
	return g
}

// Event returns the event that the gate ends.
func (g *Gate) Event() Event { return Event{&g.timeline, 1} }

// Open completes the gate, unless it has ended.
func (g *Gate) Open() { g.end(nil) }

// Fail fails the gate, unless it has ended.
func (g *Gate) Fail(err error) {
	if err == nil {
		err = context.Canceled
	}
	g.end(newFailure(1, fmt.Errorf("tidemark: gate %q: %w", g.name, err)))
}

// Abandon fails a gate that nobody can open any more.
func (g *Gate) Abandon() {
	g.Fail(fmt.Errorf("%w, since it was dropped unopened", ErrClosed))
}

func (g *Gate) end(f *failure) {
	d := g.dev
	d.mu.Lock()
	if _, unopened := d.gates[g]; unopened {
		delete(d.gates, g)
		if f == nil {
			g.mark.Store(1)
		} else {
			g.failure.Store(f)
		}
	}
	d.mu.Unlock()
	g.notify()
}
