package engine

import (
	"slices"
	"sync"

	"github.com/tidemark/tidemark/internal/driver"
)

// A resource is a driver object that is freed after its last queued use.
type resource struct {
	dev    *Device
	free   func() error
	gone   func() // unless nil, it follows free, even if that could not be called
	closed bool   // guarded by Device.mu

	_ cacheLine
	// Owned by the scheduler.
	users    int // unsettled commands
	unwanted bool
	inGraphs bool // a cached graph may refer to this program
}

// track makes sure that r is freed by Device.Close at the latest.
func (d *Device) track(r *resource, free func() error) {
	r.dev, r.free = d, free
	d.mu.Lock()
	defer d.mu.Unlock()
	d.resources[r] = struct{}{}
}

// close refuses further uses, and frees r after those already queued.
func (r *resource) close() {
	d := r.dev
	d.mu.Lock()
	defer d.mu.Unlock()
	if r.closed {
		return
	}
	r.closed = true
	d.unfreed++
	d.noteLocked(func(sch *scheduler) {
		r.unwanted = true
		r.users++
		sch.release(r)
	})
}

// release ends one use of r.
func (sch *scheduler) release(r *resource) {
	if r.users--; r.users > 0 || !r.unwanted {
		return
	}
	if r.inGraphs {
		sch.graphs.drop(func(g *graph) bool { return slices.Contains(g.programs, r) })
	}
	sch.dev.dispose(r)
}

// dispose frees r in the background.
func (d *Device) dispose(r *resource) {
	d.mu.Lock()
	delete(d.resources, r)
	if r.closed {
		d.unfreed--
	}
	r.closed = true
	d.mu.Unlock()
	d.janitor.add(func() {
		d.cleanupFailed(driver.Entered(d.driver, r.free))
		if r.gone != nil {
			r.gone()
		}
	})
}

// A janitor frees things off the scheduler's thread, since a driver may wait
// for running work before it frees.
type janitor struct {
	mu      sync.Mutex // guards chores, working and swept
	chores  []func()
	working bool
	swept   chan struct{} // closed after the next chore
	workers sync.WaitGroup
}

func (j *janitor) add(chore func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.chores = append(j.chores, chore)
	if !j.working {
		j.working = true
		j.workers.Go(j.work)
	}
}

func (j *janitor) work() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for len(j.chores) > 0 {
		chore := j.chores[0]
		j.chores[0], j.chores = nil, j.chores[1:]
		j.mu.Unlock()
		chore()
		j.mu.Lock()
		if j.swept != nil {
			close(j.swept)
			j.swept = nil
		}
	}
	j.working = false
}

// next returns a channel that is closed when one more chore is done.
func (j *janitor) next() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.swept == nil {
		j.swept = make(chan struct{})
	}
	return j.swept
}

func (j *janitor) busy() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.working
}

func (j *janitor) wait() { j.workers.Wait() }
