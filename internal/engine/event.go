package engine

import (
	"context"
	"sync/atomic"
	"time"
)

// An Event is a position on a timeline. The zero Event has succeeded.
type Event struct {
	line *timeline
	pos  uint64
}

// Status is how far a command has come.
type Status int

// The statuses, in the order in which they occur.
const (
	Queued Status = iota
	Submitted
	Running
	Complete
	Failed
)

// outcome is timeline.outcome for users. Marks are published a stream at a
// time, so it waits out a publication in progress: whoever has seen an event
// end then also sees the end of all that it followed.
func (e Event) outcome() (ended bool, f *failure) {
	if e.line == nil {
		return true, nil
	}
	if s := e.line.stream; s != nil && e.pos > e.line.mark.Load() && s.dev.publishing.Load() {
		s.dev.mu.Lock()
		defer s.dev.mu.Unlock()
	}
	return e.line.outcome(e.pos)
}

// Err returns the event's failure, or nil.
func (e Event) Err() error {
	if _, f := e.outcome(); f != nil {
		return f.tell()
	}
	return nil
}

// Status returns how far the event's command has come.
func (e Event) Status() Status {
	switch ended, f := e.outcome(); {
	case f != nil:
		return Failed
	case ended:
		return Complete
	case e.pos <= e.line.running.Load():
		return Running
	case e.pos <= e.line.sent.Load():
		return Submitted
	default:
		return Queued
	}
}

// Done returns a channel that is closed when the event ends.
func (e Event) Done() <-chan struct{} {
	if ended, _ := e.outcome(); ended {
		return closedChannel
	}
	return e.line.done(e.pos)
}

// Wait blocks until the event or ctx ends.
func (e Event) Wait(ctx context.Context) error {
	if ended, _ := e.outcome(); ended {
		return e.Err()
	}
	if step, inside := stepOf(ctx, e.line); inside && e.pos >= step {
		return ErrDeadlock
	}
	if d := e.takeSpin(); d == nil || !d.spin(dep{Event: e}.ended) {
		select {
		case <-e.line.done(e.pos):
		case <-ctx.Done():
			if ended, _ := e.outcome(); !ended {
				return reason(ctx)
			}
		}
	}
	return e.Err()
}

// takeSpin returns the event's device if this waiter may spin on it. One at a time may.
func (e Event) takeSpin() *Device {
	if s := e.line.stream; s != nil && s.dev.spins && s.dev.spinning.CompareAndSwap(false, true) {
		return s.dev
	}
	return nil
}

// spin uses up what takeSpin gave: it asks done for about as long as parking
// and waking would take.
func (d *Device) spin(done func() bool) (ended bool) {
	defer d.spinning.Store(false)
	for start := now(); !ended && now()-start < spinTime; {
		ended = done()
	}
	return ended
}

// AfterFunc runs f in its own goroutine once the event has ended.
func (e Event) AfterFunc(f func(error)) (stop func() bool) {
	call := func() { f(e.Err()) }
	if ended, _ := e.outcome(); ended {
		go call()
		return func() bool { return false }
	}
	if e.pos-e.line.mark.Load() <= minBatch { // so the end may be near
		if d := e.takeSpin(); d != nil {
			return e.afterSpinning(d, call)
		}
	}
	return e.line.onEnd(e.pos, func() { go call() })
}

// afterSpinning starts the callback's goroutine ahead of time, since waking a
// thread for it takes longer than a short kernel. If the event ends while that
// goroutine spins, it is handed the call.
func (e Event) afterSpinning(d *Device, call func()) (stop func() bool) {
	var taken atomic.Bool // by the end of the event, or by the spinner's giving up
	stop = e.line.onEnd(e.pos, func() {
		if taken.Swap(true) {
			go call()
		}
	})
	go func() {
		if d.spin(taken.Load); taken.Swap(true) {
			call()
		}
	}()
	return stop
}

var epoch = time.Now()

// now reads the monotonic clock. It is never zero.
func now() time.Duration { return time.Since(epoch) + 1 }
