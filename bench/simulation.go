package main

import (
	"encoding/json"
	"fmt"
	"slices"
)

var (
	nbodyProgram   = built("nbody", "go build", "./examples/nbody")
	nbodyCubin     = cubin("nbody", peersDir+"nbody.cu", "--fmad=false") // as for Go kernels, so the bits agree
	cudaSimulation = cudaPeer("cuda_simulation")
)

func simulationRace() race {
	const steps = 64_000
	r := race{name: "cuda/simulation", unit: perKernel, device: "cuda", contenders: []contender{
		simulation("Tidemark", nil, "--device", "cuda", "--system", "figure8", "--steps", fmt.Sprint(steps)),
		peer(cStreams, cudaSimulation, nbodyCubin, runs(), steps, "two-streams"),
		peer(cOneStream, cudaSimulation, nbodyCubin, runs(), steps, "one-stream"),
	}}
	for _, size := range []int{4, 16, 64} {
		r.contenders = append(r.contenders, peer(cGraph(size), cudaSimulation, nbodyCubin, runs(), steps, size))
	}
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
// it includes the time that Tidemark takes to learn the loop.
func simulation(name string, env []string, args ...string) contender {
	return contender{name, func() (taken []sample, err error) {
		program, err := nbodyProgram()
		if err != nil {
			return nil, err
		}
		for range *samples {
			out, err := output("env", slices.Concat(env, []string{program, "--json"}, args)...)
			if err != nil {
				return nil, err
			}
			var summary struct {
				Seconds, Launches float64
				Bodies            []struct{ Position [3]float64 }
			}
			if err := json.Unmarshal(out, &summary); err != nil {
				return nil, err
			}
			taken = append(taken, sample{summary.Seconds * 1e9 / summary.Launches, summary.Bodies[0].Position[0]})
		}
		return taken, nil
	}}
}
