package main

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// sweepLengths are the kernel lengths at which the step is run.
var sweepLengths = []time.Duration{0, 1e3, 3e3, 10e3, 30e3, 60e3, 100e3, 300e3, 1e6}

const sweepGraph = 16 // steps

// sweepSteps makes a sample last about 60 ms, if the kernels are sent well.
func sweepSteps(length time.Duration) int {
	return int(60*time.Millisecond/(4*(length+4*time.Microsecond))/sweepGraph+1) * sweepGraph
}

func sweepName(length time.Duration) string {
	return fmt.Sprintf("cuda/sweep/%dus", length.Microseconds())
}

var gorgonia = built("gorgonia", "go build -C "+peersDir+"gorgonia")

func sweepRaces() (races []race) {
	peers := []func(point int) contender{
		sweeper(cStreams, cudaStep, kernelsCubin, runs(), "two-streams"),
		sweeper(cGraph(sweepGraph), cudaStep, kernelsCubin, runs(), sweepGraph),
		sweeper("Go, gorgonia.org/cu", gorgonia, kernelsCubin, runs()),
		sweeper("CuPy", "python3", peersDir+"step.py", "cupy", kernelsCubin, runs()),
		sweeper("PyTorch, one kernel", "python3", peersDir+"step.py", "torch", kernelsCubin, runs()),
		sweeper("PyTorch, two of its own kernels", "python3", peersDir+"step.py", "torch-builtins", kernelsCubin, runs()),
	}
	for point, length := range sweepLengths {
		r := race{name: sweepName(length), unit: perKernel, device: "cuda"}
		r.contenders = append(r.contenders, own("Tidemark", "cuda", step(sweepSteps(length), uint32(length))))
		for _, at := range peers {
			r.contenders = append(r.contenders, at(point))
		}
		races = append(races, r)
	}
	return races
}

// sweeper is peer for a program that is slow to start, and so runs all lengths at once.
func sweeper(name string, command ...any) func(point int) contender {
	for _, length := range sweepLengths {
		command = append(command, length.Nanoseconds(), sweepSteps(length))
	}
	all := sync.OnceValues(func() ([]sample, error) { return samplesOf(command) })
	return func(point int) contender {
		return contender{name, func() ([]sample, error) {
			printed, err := all()
			if want := runs() * len(sweepLengths); err == nil && len(printed) != want {
				err = fmt.Errorf("it printed %d samples, not %d", len(printed), want)
			}
			if err != nil {
				return nil, err
			}
			return slices.Clone(printed[point*runs():][1:runs()]), nil
		}}
	}
}
