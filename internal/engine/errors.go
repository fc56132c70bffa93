package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
)

// The errors that package tidemark exports.
var (
	ErrClosed      = errors.New("closed")
	ErrDeadlock    = errors.New("tidemark: a host step waits for itself or for later work of its own stream")
	ErrNotProfiled = errors.New("tidemark: the event has no timing: make its stream with the Profiled option")
	ErrExpired     = fmt.Errorf("tidemark: the timing has expired: a stream keeps it for its latest %d commands", timingWindow)
)

var errDeviceClosed = fmt.Errorf("the device is %w", ErrClosed)

// reason returns why ctx has ended, as an error that is both its Err and its Cause.
func reason(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}

// A cause is the first failure of a chain. All streams that it reaches share
// it, so errors never nest more than one deep.
type cause struct {
	err  error
	told atomic.Bool // a user has received it
}

// A failure says that a timeline has failed from pos on.
type failure struct {
	pos   uint64
	err   error
	cause *cause
}

func (f *failure) tell() error {
	f.cause.told.Store(true)
	return f.err
}

func newFailure(pos uint64, err error) *failure {
	return &failure{pos: pos, err: err, cause: &cause{err: err}}
}

// fails returns the failure of c for a reason of its own.
func (c *command) fails(why error) *failure {
	return newFailure(c.pos, fmt.Errorf("tidemark: %v: %w", c, why))
}

// inherits returns the failure of c because something that it needs has failed.
func (c *command) inherits(from *failure) *failure {
	err := fmt.Errorf("tidemark: %v: it depends on a failure: %w", c, from.cause.err)
	return &failure{pos: c.pos, err: err, cause: from.cause}
}

// maxUntold bounds the failures kept for Close, which returns only one.
const maxUntold = 1024

// rememberLocked keeps f for Close, in case nobody asks about it.
func (d *Device) rememberLocked(f *failure) {
	if len(d.untold) >= min(cap(d.untold), maxUntold) {
		d.untold = slices.DeleteFunc(d.untold, func(f *failure) bool { return f.cause.told.Load() })
	}
	if len(d.untold) < maxUntold {
		d.untold = append(d.untold, f)
	}
}

func (d *Device) firstUntoldLocked() error {
	for _, f := range d.untold {
		if !f.cause.told.Load() {
			return f.tell()
		}
	}
	return nil
}
