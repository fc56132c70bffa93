package engine

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/internal/dl"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/trace"
)

// Config holds a device's settings. Every number is positive, but for
// StallAfter, where zero turns the report off.
type Config struct {
	MaxInFlight int
	MaxEvents   int
	MaxStaged   int
	Batching    bool
	StallAfter  time.Duration
	Logger      *slog.Logger // nil means slog.Default
	Trace       string       // the file for a timeline, if one is wanted
}

// A Device is an opened driver with its scheduler.
type Device struct {
	driver  driver.Device
	backend string
	info    driver.Info
	traits  driver.Traits
	config  Config
	onHost  bool            // the driver is a HostDevice
	spins   bool            // there is a core to spare for spinning
	trace   *trace.Recorder // nil unless tracing

	wake      chan struct{} // tells the scheduler to go round
	stopped   chan struct{} // closed when the scheduler has returned
	lost      atomic.Pointer[failure]
	halts     atomic.Bool // some command has failed its ticket
	streamIDs atomic.Uint64
	kernelIDs atomic.Uint32
	calls     sync.WaitGroup // driver calls that Close must wait for
	closed    sync.Once
	janitor   janitor

	_          cacheLine
	publishing atomic.Bool // marks are being stored
	spinning   atomic.Bool // a waiter is spinning
	counters   counters

	_          cacheLine
	mu         sync.Mutex // guards the fields below, and the admission fields of streams and resources
	inbox      []*command
	inboxTaken sync.Cond
	pool       commandPool
	submitted  int64
	completed  int64
	failed     int64
	waits      waitTally
	blocked    blockage
	unfreed    int  // resources that are closed but still in use
	closing    bool // Close was called
	deaf       bool // the scheduler takes no more mail
	stepsOver  []*command
	untold     []*failure
	streams    map[*Stream]struct{}   // open or unfinished
	gates      map[*Gate]struct{}     // unopened
	resources  map[*resource]struct{} // not yet freed
	_          cacheLine
}

// A cacheLine keeps apart fields that different cores write.
type cacheLine [64]byte

// Open starts the engine on native, which it owns from now on.
func Open(native driver.Device, backend string, info driver.Info, config Config) (*Device, error) {
	d := &Device{
		driver:    native,
		backend:   backend,
		info:      info,
		traits:    native.Traits(),
		config:    config,
		spins:     info.Kind != driver.CPU && runtime.GOMAXPROCS(0) > 1,
		wake:      make(chan struct{}, 1),
		stopped:   make(chan struct{}),
		streams:   map[*Stream]struct{}{},
		gates:     map[*Gate]struct{}{},
		resources: map[*resource]struct{}{},
	}
	d.inboxTaken.L = &d.mu
	if host, ok := native.(driver.HostDevice); ok {
		d.onHost = true
		host.OnProgress(d.poke)
	}

	if err := d.start(); err != nil {
		_ = native.Close() // the first error is the useful one
		return nil, err
	}
	return d, nil
}

func (d *Device) start() (err error) {
	if path := d.config.Trace; path != "" {
		if d.trace, err = trace.Open(path, d.backend+": "+d.info.Name); err != nil {
			return fmt.Errorf("the trace cannot be written to %s: %w; give Trace or TIDEMARK_TRACE a file in a folder that you may write to", path, err)
		}
	}
	started := make(chan error)
	go newScheduler(d).run(started)
	if err = <-started; err != nil {
		<-d.stopped
		if d.trace != nil {
			d.trace.Abandon()
		}
	}
	return err
}

func (d *Device) saveTrace() error {
	if d.trace != nil {
		if err := d.trace.Close(); err != nil {
			return fmt.Errorf("tidemark: saving the trace: %w", err)
		}
	}
	return nil
}

// poke makes the scheduler go round.
func (d *Device) poke() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func (d *Device) postLocked(c *command) {
	if d.deaf {
		return
	}
	if d.inbox = append(d.inbox, c); len(d.inbox) == 1 {
		d.poke()
	}
}

// noteLocked has the scheduler run f after all that was admitted so far.
func (d *Device) noteLocked(f func(*scheduler)) {
	c := d.pool.get()
	c.kind, c.note = noteCommand, f
	d.postLocked(c)
}

func (d *Device) note(f func(*scheduler)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.noteLocked(f)
}

// call runs f with the device current, for a user's goroutine, which may race
// with Close.
func (d *Device) call(f func() error) error {
	d.mu.Lock()
	if d.closing {
		d.mu.Unlock()
		return errDeviceClosed
	}
	d.calls.Add(1)
	d.mu.Unlock()
	defer d.calls.Done()

	if f := d.lost.Load(); f != nil {
		return f.tell()
	}
	return driver.Entered(d.driver, f)
}

// Close waits for queued work and frees everything. The first call returns a
// failure that nobody has been told of.
func (d *Device) Close() (err error) {
	d.closed.Do(func() { err = d.close() })
	return err
}

func (d *Device) close() error {
	d.mu.Lock()
	d.closing = true
	gates := slices.Collect(maps.Keys(d.gates))
	for s := range d.streams {
		s.room.Broadcast()
	}
	d.mu.Unlock()
	for _, g := range gates {
		g.Fail(errDeviceClosed)
	}
	d.poke()
	<-d.stopped
	d.calls.Wait()

	d.mu.Lock()
	remaining := slices.Collect(maps.Keys(d.resources))
	d.mu.Unlock()
	for _, r := range remaining {
		d.dispose(r)
	}
	d.janitor.wait()
	d.cleanupFailed(d.driver.Close())
	if !d.onHost {
		dl.TrimHeap()
	}
	unsaved := d.saveTrace()

	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.firstUntoldLocked()
	d.pool, d.untold = commandPool{}, nil
	if unsaved != nil {
		return errors.Join(err, unsaved)
	}
	return err
}

// cleanupFailed keeps for Close an error that has no command to blame.
func (d *Device) cleanupFailed(err error) {
	if err == nil || d.lost.Load() != nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rememberLocked(newFailure(0, fmt.Errorf("tidemark: freeing a driver resource: %w", err)))
}
