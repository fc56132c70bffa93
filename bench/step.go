package main

import (
	"fmt"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/bench/kernels"
)

const perKernel = "ns a kernel"

var (
	cudaStep         = cudaPeer("cuda_step")
	kernelsDependent = dependentCubin("kernels")
	openCLStep       = cPeer("opencl_step", "-lOpenCL")
	openMPStep       = cPeer("openmp_step", "-fopenmp")
)

// factor is the k of a launch of the step. One in eight changes.
func factor(step, stage, lane int) uint32 {
	if stage == 0 && lane == 0 {
		return uint32(2 * (step%1000 + 1))
	}
	return 2
}

// step is eight kernels of the given length in four stages of two, each of
// which needs both results of the stage before.
// If the rig has no program, they are written in Go, and the length must be zero.
func step(steps int, ns uint32) workload {
	return func(r rig) func() sample {
		streams, cells, length := r.streams(2), r.buffers(4, 1), tm.Value(ns)
		var blend *tm.Kernel
		if r.program != nil {
			blend = r.kernel("blend")
		}
		return func() sample {
			cells[0].Fill(streams[0], 1)
			check(cells[1].Fill(streams[0], 2).Wait(ctx))
			cost := timed(8*steps, streams, func() {
				from, to := cells[:2], cells[2:]
				for i := range 4 * steps {
					for lane, s := range streams {
						if k := factor(i/4, i%4, lane); blend == nil {
							kernels.LaunchBlend(s, one, to[lane], from[lane], from[1-lane], k)
						} else {
							s.Launch(blend, one, tm.Out(to[lane]), tm.In(from[lane]), tm.In(from[1-lane]), tm.Value(k), length)
						}
					}
					from, to = to, from
				}
			})
			return sample{cost, wordIn(cells[0], streams[0])}
		}
	}
}

func cudaStepRace() race {
	const steps = 32_000
	r := race{name: "cuda/step", unit: perKernel, device: "cuda", contenders: []contender{
		ownFused("Tidemark", "cuda", step(steps, 0)),
		ownInGo("Tidemark, Fusion(false)", "cuda", step(steps, 0), tm.Fusion(false)),
		ownInGo("Tidemark, both off", "cuda", step(steps, 0), bothOff...),
		own("Tidemark, CUDA C", "cuda", step(steps, 0)),
		peer(cStreams, cudaStep, kernelsCubin, runs(), "two-streams", 0, steps),
		peer(cOneStream, cudaStep, kernelsCubin, runs(), "one-stream", 0, steps),
	}}
	for _, size := range []int{16, 64, 250} {
		r.contenders = append(r.contenders, peer(cGraph(size), cudaStep, kernelsCubin, runs(), size, 0, steps))
	}
	r.contenders = append(r.contenders, peer(cDependentGraph, cudaStep, kernelsDependent, runs(), "64+dependent", 0, steps))
	return r
}

const (
	cStreams   = "C, two streams, reused events"
	cOneStream = "C, one stream, no events"
)

func cGraph(steps int) string { return fmt.Sprintf("C, a graph of %d steps", steps) }

func openCLStepRace() race {
	const steps, device = 8000, "opencl"
	return race{name: "opencl/step", unit: perKernel, device: device, turns: 2, contenders: []contender{
		ownFused("Tidemark", device, step(steps, 0)),
		own("Tidemark, OpenCL C", device, step(steps, 0)),
		peer("C, two queues", openCLStep, openCLKernels, runs(), steps, "two-queues"),
		peer("C, one queue, an event chain", openCLStep, openCLKernels, runs(), steps, "chain"),
		peer("C, one queue, no events", openCLStep, openCLKernels, runs(), steps, "no-events"),
	}}
}

func cpuStepRace() race {
	const steps = 50_000
	return race{name: "cpu/step", unit: perKernel, device: "cpu", turns: 3, contenders: []contender{
		own("Tidemark", "cpu", step(steps, 0)),
		{"goroutines and channels", func() ([]sample, error) { return repeat(func() sample { return stepOnChannels(steps) }), nil }},
		peer("OpenMP tasks", openMPStep, runs(), steps),
		{"a serial loop", func() ([]sample, error) { return repeat(func() sample { return stepInALoop(steps) }), nil }},
	}}
}
