package main

import (
	"fmt"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/bench/kernels"
)

var cudaRandom = cudaPeer("cuda_random")

// randomRace draws each launch's stream, kernel, grid, buffers and value at random.
func randomRace() race {
	const launches = 100_000
	random := func(r rig) func() sample {
		stir := []func(*tm.Stream, tm.Grid, *buffer, *buffer, uint32) tm.Event{kernels.LaunchStir3, kernels.LaunchStir5, kernels.LaunchStir7, kernels.LaunchStir9}
		for i := 0; r.program != nil && i < len(stir); i++ {
			inC := r.kernel(fmt.Sprint("stir", 3+2*i))
			stir[i] = func(s *tm.Stream, g tm.Grid, x, y *buffer, k uint32) tm.Event {
				return s.Launch(inC, g, tm.InOut(x), tm.In(y), tm.Value(k))
			}
		}
		streams, cells, seed := r.streams(4), r.buffers(16, 1), uint64(0)
		return func() sample {
			state := seed
			seed++
			cost := timed(launches, streams, func() {
				for range launches {
					state = state*6364136223846793005 + 1442695040888963407
					n := uint32(state >> 32)
					grid := tm.Grid{X: int(1 + n>>12&3), Group: [3]int{1}}
					stir[n>>2&3](streams[n&3], grid, cells[n>>4&15], cells[n>>8&15], n)
				}
			})
			return sample{cost, wordIn(cells[0], streams[0])}
		}
	}
	return race{name: "cuda/random", unit: perKernel, device: "cuda", contenders: []contender{
		ownFused("Tidemark", "cuda", random),
		own("Tidemark, CUDA C", "cuda", random),
		own("Tidemark, CUDA C, both off", "cuda", random, bothOff...),
		peer("C, four streams, reused events", cudaRandom, kernelsCubin, runs(), launches, 4),
		peer(cOneStream, cudaRandom, kernelsCubin, runs(), launches, 1),
	}}
}
