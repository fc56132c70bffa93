package main

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	tm "github.com/tidemark/tidemark"
)

// The load, as in peers/cuda_priority.c.
const (
	backgroundStreams = 8
	backgroundKernel  = 100 * time.Microsecond
	backlogFillsIn    = 200 * time.Millisecond
	requestPeriod     = 2 * time.Millisecond
	// threadsPerUnit is what a multiprocessor of an A100, H100 or B200 holds. DeviceInfo does not say.
	threadsPerUnit = 2048
)

// priorityFigures are what one run gives, in order. The third shows whether a
// contender gets a good share by leaving the device idle.
var priorityFigures = [...]struct{ name, unit string }{
	{"p99", "µs an urgent request, the 99th percentile"},
	{"share", "% of the background's throughput that is left; more is better"},
	{"background", "µs a background kernel, beside the requests"},
}

var cudaPriority = cudaPeer("cuda_priority")

// priorityRaces gives a race for each figure. Each contender runs once for all of them.
func priorityRaces(device string) []race {
	races := make([]race, len(priorityFigures))
	for i, figure := range priorityFigures {
		races[i] = race{name: device + "/priority/" + figure.name, unit: figure.unit, device: device}
	}
	enter := func(name string, run func() ([]sample, error)) {
		run = sync.OnceValues(run)
		for i := range races {
			races[i].contenders = append(races[i].contenders, contender{name, func() (taken []sample, err error) {
				all, err := run()
				for at := len(races) + i; at < len(all); at += len(races) { // after the warm-up
					taken = append(taken, all[at])
				}
				return taken, err
			}})
		}
	}

	count := 1000
	if device == "cpu" {
		count = 200
	}
	enter("Tidemark", func() (all []sample, err error) {
		_, err = own("Tidemark", device, func(r rig) func() sample {
			return func() sample {
				all = append(all, urgentRequests(r, count)...)
				return sample{}
			}
		}).run()
		return all, err
	})
	if device == "cuda" {
		inC := func(backlog string) func() ([]sample, error) {
			return func() ([]sample, error) { return samplesOf([]any{cudaPriority, kernelsCubin, runs(), backlog, count}) }
		}
		enter("C, a full backlog", inC("full"))
		enter("C, a backlog kept short by events", inC("short"))
	}
	return races
}

// urgentRequests runs the background alone, and then beside count requests. It
// returns a sample for each of priorityFigures.
func urgentRequests(r rig, count int) []sample {
	mix, load := r.kernel("mix"), startBackground(r)
	defer load.stop()
	time.Sleep(backlogFillsIn)
	alone := load.costDuring(func() { time.Sleep(time.Duration(count) * requestPeriod / 2) })

	var sum uint32
	took := make([]time.Duration, count)
	beside := load.costDuring(func() {
		start := time.Now()
		for id := range took {
			time.Sleep(time.Until(start.Add(time.Duration(id) * requestPeriod)))
			began := time.Now() // not when it was due, which would measure the timer too
			sum += r.request(mix, id, tm.Priority(1))
			took[id] = time.Since(began)
		}
	})
	slices.Sort(took)
	result := float64(sum)
	return []sample{{float64(took[count*99/100]) / 1e3, result}, {100 * alone / beside, result}, {beside / 1e3, result}}
}

// A background keeps streams full of kernels that each fill a quarter of the device.
type background struct {
	rig
	finished *buffer // the kernels count themselves here
	launched atomic.Uint32
	stopping atomic.Bool
	feeders  sync.WaitGroup
}

func startBackground(r rig) *background {
	b := &background{rig: r, finished: r.buffers(1, 1)[0]}
	occupy, quarter := r.kernel("occupy"), inBlocks(r.Info().ComputeUnits*threadsPerUnit/4)
	if r.Info().Kind == "cpu" {
		quarter = tm.Grid{X: max(1, r.Info().ComputeUnits/4)}
	}
	for _, s := range r.streams(backgroundStreams) {
		b.feeders.Go(func() {
			for !b.stopping.Load() && s.Err() == nil {
				s.Launch(occupy, quarter, tm.Unordered(b.finished), tm.Value(uint32(backgroundKernel)))
				b.launched.Add(1)
			}
			_ = s.Sync(ctx) // a failure shows in stop's count
		})
	}
	return b
}

// count asks the device, since the host hears of kernels only in batches.
func (b *background) count() uint32 {
	s, copied := b.NewStream(ctx, tm.Priority(1)), b.buffers(1, 1)[0]
	s.Launch(b.kernel("read_count"), one, tm.Out(copied), tm.Unordered(b.finished))
	return must(copied.Read(ctx, s))[0]
}

// costDuring returns the nanoseconds for each kernel that ends while f runs.
func (b *background) costDuring(f func()) float64 {
	before, began := b.count(), time.Now()
	f()
	finished := b.count() - before
	return float64(time.Since(began)) / float64(finished)
}

func (b *background) stop() {
	b.stopping.Store(true)
	b.feeders.Wait()
	if finished, launched := b.count(), b.launched.Load(); finished != launched {
		check(fmt.Errorf("%d of %d background kernels ran", finished, launched))
	}
}
