package main

import tm "github.com/tidemark/tidemark"

var cudaRandom = cudaPeer("cuda_random")

// randomRace draws each launch's stream, kernel, grid, buffers and value at random.
func randomRace() race {
	const launches = 100_000
	random := func(r rig) func() sample {
		stir := []*tm.Kernel{r.kernel("stir3"), r.kernel("stir5"), r.kernel("stir7"), r.kernel("stir9")}
		streams, cells, seed := r.streams(4), r.buffers(16, 1), uint64(0)
		return func() sample {
			state := seed
			seed++
			cost := timed(launches, streams, func() {
				for range launches {
					state = state*6364136223846793005 + 1442695040888963407
					n := uint32(state >> 32)
					grid := tm.Grid{X: int(1 + n>>12&3), Group: [3]int{1}}
					streams[n&3].Launch(stir[n>>2&3], grid, tm.InOut(cells[n>>4&15]), tm.In(cells[n>>8&15]), tm.Value(n))
				}
			})
			return sample{cost, wordIn(cells[0], streams[0])}
		}
	}
	return race{name: "cuda/random", unit: perKernel, device: "cuda", contenders: []contender{
		own("Tidemark", "cuda", random),
		peer("C, four streams, reused events", cudaRandom, kernelsCubin, runs(), launches, 4),
		peer(cOneStream, cudaRandom, kernelsCubin, runs(), launches, 1),
	}}
}
