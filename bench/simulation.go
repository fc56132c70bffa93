package main

import (
	"encoding/json"
	"fmt"
)

var (
	nbodyProgram   = built("nbody", "go build", "./examples/nbody")
	nbodyCubin     = cubin("nbody", "examples/nbody/kernels.cu", "-DREAL=double")
	cudaSimulation = cudaPeer("cuda_simulation")
)

func cudaRace() race {
	const steps = 64_000
	r := race{name: "cuda/simulation", unit: "ns a launch", device: "cuda", contenders: []contender{
		simulation("Tidemark", "--device", "cuda", "--system", "figure8", "--steps", fmt.Sprint(steps)),
		peer("C, two streams, reused events", cudaSimulation, nbodyCubin, *samples+1, steps, 0),
	}}
	for _, size := range []int{4, 16, 64} {
		r.contenders = append(r.contenders, peer(fmt.Sprintf("C, a graph of %d steps", size), cudaSimulation, nbodyCubin, *samples+1, steps, size))
	}
	return r
}

// simulation runs the n-body example itself. Each sample is a new process, so
// it includes the time that Tidemark takes to learn the loop.
func simulation(name string, args ...string) contender {
	return contender{name, func() (runs []sample, err error) {
		program := *nbody
		if program == "" {
			if program, err = nbodyProgram(); err != nil {
				return nil, err
			}
		}
		for range *samples {
			out, err := output(program, append(args, "--json")...)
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
			runs = append(runs, sample{summary.Seconds * 1e9 / summary.Launches, summary.Bodies[0].Position[0]})
		}
		return runs, nil
	}}
}
