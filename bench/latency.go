package main

import (
	"slices"
	"time"

	tm "github.com/tidemark/tidemark"
)

const latencyLaunches = 3000

var cudaLatency = cudaPeer("cuda_latency")

// latency gives the median time from a lone launch until the time that await returns.
func latency(await func(tm.Event) time.Time) workload {
	return func(r rig) func() sample {
		tick, s, ticks, took := r.kernel("tick"), r.NewStream(ctx), r.buffers(1, 1)[0], make([]time.Duration, latencyLaunches)
		return func() sample {
			for i := range took {
				began := time.Now()
				took[i] = await(s.Launch(tick, one, tm.InOut(ticks))).Sub(began)
			}
			slices.Sort(took)
			return sample{float64(took[len(took)/2]), wordIn(ticks, s)}
		}
	}
}

func latencyRaces() []race {
	wait := func(e tm.Event) time.Time {
		check(e.Wait(ctx))
		return time.Now()
	}
	called := make(chan time.Time, 1)
	callback := func(e tm.Event) time.Time {
		e.AfterFunc(func(error) { called <- time.Now() })
		return <-called
	}
	const unit = "ns, the median of a sample"
	return []race{
		{name: "cuda/latency/wait", unit: unit, device: "cuda", contenders: []contender{
			own("Tidemark, Wait", "cuda", latency(wait)),
			peer("C, spinning", cudaLatency, kernelsCubin, runs(), latencyLaunches, "spin"),
		}},
		{name: "cuda/latency/callback", unit: unit, device: "cuda", contenders: []contender{
			own("Tidemark, AfterFunc", "cuda", latency(callback)),
			peer("C, cuLaunchHostFunc", cudaLatency, kernelsCubin, runs(), latencyLaunches, "callback"),
		}},
	}
}
