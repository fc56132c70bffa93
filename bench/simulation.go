package main

import (
	"encoding/json"
	"fmt"
	"slices"
)

var (
	nbodyProgram   = built("nbody", "go build", "./examples/nbody")
	nbodyCubin     = cubin("nbody", peersDir+"nbody.cu", "--fmad=false") // as for Go kernels, so the bits agree
	nbodyDependent = dependentCubin("nbody", "--fmad=false")
	cudaSimulation = cudaPeer("cuda_simulation")
)

func simulationRace() race {
	const steps, dt = 64_000, "0.01"
	system := []string{"--system", "jovian", "--dt", dt}
	inC := func(name string, cubin artefact, mode any) contender {
		return contender{name, func() ([]sample, error) {
			start, err := runNBody(nil, append(system, "--device", "cpu", "--steps", "0")...)
			if err != nil {
				return nil, err
			}
			command := []any{cudaSimulation, cubin, runs(), steps, mode, dt}
			for _, b := range start.Bodies {
				command = append(command, b.Mass, b.Position[0], b.Position[1], b.Position[2], b.Velocity[0], b.Velocity[1], b.Velocity[2])
			}
			return peer(name, command...).run()
		}}
	}
	r := race{name: "cuda/simulation", unit: perKernel, device: "cuda", contenders: []contender{
		simulation("Tidemark", nil, append(system, "--device", "cuda", "--steps", fmt.Sprint(steps))...),
		inC(cStreams, nbodyCubin, "two-streams"),
		inC(cOneStream, nbodyCubin, "one-stream"),
	}}
	for _, size := range []int{4, 16, 64} {
		r.contenders = append(r.contenders, inC(cGraph(size), nbodyCubin, size))
	}
	r.contenders = append(r.contenders, inC(cDependentGraph, nbodyDependent, "16+dependent"), inC("C, fused by hand into one kernel", nbodyCubin, "one-kernel"))
	return r
}

func coresRace() race {
	args := []string{"--device", "cpu", "--bodies", "4096", "--steps", "3"}
	return race{name: "cpu/cores", unit: perKernel, device: "cpu", contenders: []contender{
		simulation("4,096 bodies on two cores", []string{"GOMAXPROCS=2"}, args...),
		simulation("on one", []string{"GOMAXPROCS=1"}, args...),
	}}
}

// simulation runs the n-body example itself. Each sample is a new process, so
// it includes the time that Tidemark takes to learn the loop and to get an interpreter.
func simulation(name string, env []string, args ...string) contender {
	return contender{name, func() (taken []sample, err error) {
		for range *samples {
			summary, err := runNBody(env, args...)
			if err != nil {
				return nil, err
			}
			taken = append(taken, sample{summary.Seconds * 1e9 / summary.Launches, summary.Bodies[0].Position[0]})
		}
		return taken, nil
	}}
}

type nbodySummary struct {
	Seconds, Launches float64
	Bodies            []struct {
		Mass               float64
		Position, Velocity [3]float64
	}
}

func runNBody(env []string, args ...string) (summary nbodySummary, err error) {
	program, err := nbodyProgram()
	if err != nil {
		return summary, err
	}
	out, err := output("env", slices.Concat(env, []string{program, "--json"}, args)...)
	if err == nil {
		err = json.Unmarshal(out, &summary)
	}
	return summary, err
}
