package main

import (
	"fmt"
	"sync"
	"testing"
	"time"

	tm "github.com/tidemark/tidemark"
)

// overheadRaces have no peer. They show what Tidemark itself costs, and how that grows.
func overheadRaces(device string) []race {
	scaling := func(what string, counts []int, work func(n int) workload) race {
		r := race{name: device + "/scale/" + what, unit: "ns a command", device: device}
		for _, n := range counts {
			r.contenders = append(r.contenders, own(fmt.Sprint(n, " ", what), device, work(n)))
		}
		return r
	}
	return []race{
		{name: device + "/launch", unit: "ns in the caller, with no allocation", device: device, contenders: []contender{
			own("Launch with three arguments", device, launchCost),
		}},
		scaling("steps", []int{10_000, 100_000}, func(n int) workload { return unchecked(step(n, 0)) }),
		scaling("streams", []int{10, 100, 1000, 10_000}, func(n int) workload { return ticks(n, n, 1) }),
		scaling("buffers", []int{10, 100, 1000, 10_000}, func(n int) workload { return ticks(1, n, 1) }),
		scaling("goroutines", []int{1, 10, 100}, func(n int) workload { return ticks(100, 100, n) }),
		{name: device + "/waiting", unit: "µs of processor time a second", device: device, contenders: []contender{
			own("waiting on 100 ms kernels", device, waiting),
			own("idle", device, func(rig) func() sample { return processorUse(func() { time.Sleep(200 * time.Millisecond) }) }),
		}},
	}
}

// unchecked drops the result of work that differs from its rivals', and is checked in another race.
func unchecked(work workload) workload {
	return func(r rig) func() sample {
		take := work(r)
		return func() sample { return sample{cost: take().cost} }
	}
}

// launchCost times bursts that fit in a stream, so that backpressure plays no part.
func launchCost(r rig) func() sample {
	const bursts, burst = 100, 2000
	stir, s, cells := r.kernel("stir3"), r.NewStream(ctx), r.buffers(2, 1)
	launch := func() { s.Launch(stir, one, tm.InOut(cells[0]), tm.In(cells[1]), tm.Value(uint32(1))) }
	return func() sample {
		cost := 0.0
		for range bursts {
			cost += timed(bursts*burst, nil, func() {
				for range burst {
					launch()
				}
			})
			check(s.Sync(ctx))
		}
		if n := testing.AllocsPerRun(burst, launch); n > 0 {
			check(fmt.Errorf("a launch makes %v allocations", n))
		}
		return sample{cost: cost}
	}
}

// ticks deals the same number of increments out over streams and buffers, from
// goroutines that each have their own share of both.
func ticks(streamCount, bufferCount, goroutines int) workload {
	const commands = 400_000
	return func(r rig) func() sample {
		tick, streams, cells := r.kernel("tick"), r.streams(streamCount), r.buffers(bufferCount, 1)
		return func() sample {
			before := wordIn(cells[0], streams[0])
			cost := timed(commands, streams, func() {
				var submitters sync.WaitGroup
				for first := range goroutines {
					submitters.Go(func() {
						for i := first; i < commands; i += goroutines {
							streams[i%streamCount].Launch(tick, one, tm.InOut(cells[i%bufferCount]))
						}
					})
				}
				submitters.Wait()
			})
			return sample{cost, (wordIn(cells[0], streams[0]) - before) * float64(bufferCount)}
		}
	}
}

func waiting(r rig) func() sample {
	blend, s, x := r.kernel("blend"), r.NewStream(ctx), r.buffers(1, 1)[0]
	return processorUse(func() {
		for range 3 {
			check(s.Launch(blend, one, tm.Out(x), tm.In(x), tm.In(x), tm.Value(uint32(2)), tm.Value(uint32(100*time.Millisecond))).Wait(ctx))
		}
	})
}

// processorUse counts all threads of the process, a driver's too.
func processorUse(during func()) func() sample {
	return func() sample {
		began, used := time.Now(), processorTime()
		during()
		return sample{cost: float64((processorTime() - used).Microseconds()) / time.Since(began).Seconds()}
	}
}
