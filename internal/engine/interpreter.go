package engine

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/fuse"
	"github.com/tidemark/tidemark/internal/invariant"
	"github.com/tidemark/tidemark/internal/sched"
)

// BuildInterpreter implements fuse.Builder.
func (d admission) BuildInterpreter(in *fuse.Interpreter, built chan<- error) {
	go func() {
		err := d.buildInterpreter(in)
		if err != nil && !errors.Is(err, ErrClosed) && d.scheduler.Lost.Load() == nil {
			cmp.Or(d.config.Logger, slog.Default()).Warn("tidemark: these kernels could not be fused, and go apart; Fusion(false) stops the attempts",
				"kernels", in.Kernels(), "error", err)
		}
		built <- err
	}()
}

func (d *Device) buildInterpreter(in *fuse.Interpreter) (err error) {
	source := in.Source()
	if precompiler, ok := d.driver.(driver.Precompiler); ok {
		if source, err = precompiler.Precompile(source); err != nil {
			return err
		}
	}
	// Loading holds up every stream, as freeing does. With AlwaysFuse the scheduler is waiting already.
	if d.traits.FreeWaits && !invariant.AlwaysFuse.Load() {
		resume, err := d.awaitPause()
		if err != nil {
			return err
		}
		if source.PTX == "" {
			defer resume()
		} else { // the driver must first compile it, which may take seconds
			resume()
		}
	}
	return d.call(func() error {
		d.mu.Lock()
		d.interpreters[in] = struct{}{}
		d.mu.Unlock()
		err := in.Load(d.driver, source, sched.MaxQueues(d.traits))
		if err == nil && !d.traits.ReachesHost {
			err = d.runOnOwnQueue(in.EmptyLaunch())
		}
		if err != nil {
			admission{d}.FreeInterpreter(in)
		}
		return err
	})
}

// awaitPause returns once nothing runs on d's hardware, nor will until resume is called. A
// loop never leaves the device idle, so brief work is made to end.
func (d *Device) awaitPause() (resume func(), err error) {
	var wait, afterVain time.Duration
	for {
		select {
		case <-d.scheduler.Stopped():
			return nil, errDeviceClosed
		case <-time.After(wait):
		}
		if d.anyOnHardware(func(other *Device) bool { return other.scheduler.HasLongWork() }) {
			wait = min(2*wait+time.Millisecond, sched.KeepSpare)
		} else if resume, _ = d.pauseHardware((*sched.Scheduler).PauseAfterBriefWork); resume != nil {
			return resume, nil
		} else { // that has held commands back, so it must become rare
			afterVain = 2*afterVain + sched.KeepSpare
			wait = afterVain
		}
	}
}

// runOnOwnQueue runs op on a queue of its own, and waits for it.
func (d *Device) runOnOwnQueue(op *driver.Op) (err error) {
	q, err := d.driver.NewQueue()
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, q.Close()) }()
	end, err := d.driver.NewFence(false)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, end.Close()) }()
	err = cmp.Or(q.Submit(op), q.Record(end), q.Flush())
	for reached := false; err == nil && !reached; reached, err = end.Reached() {
		time.Sleep(time.Millisecond)
	}
	return err
}

// FreeInterpreter implements fuse.Builder.
func (d admission) FreeInterpreter(in *fuse.Interpreter) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.freeInterpreterLocked(in)
}

func (d *Device) freeInterpreterLocked(in *fuse.Interpreter) {
	delete(d.interpreters, in)
	d.queueFreeLocked(&resource{free: func() error { return in.Free(d.driver) }})
}
