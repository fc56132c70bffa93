package main

import tm "github.com/tidemark/tidemark"

var cudaLaunches = cudaPeer("cuda_launches")

// unbatchedRace shows what Tidemark adds to a launch that it sends on its own.
func unbatchedRace() race {
	const launches = 20_000
	work := func(r rig) func() sample {
		stir, streams, cells := r.kernel("stir3"), r.streams(1), r.buffers(2, 1)
		return func() sample {
			cost := timed(launches, streams, func() {
				for i := range uint32(launches) {
					streams[0].Launch(stir, one, tm.InOut(cells[0]), tm.In(cells[1]), tm.Value(i))
				}
			})
			return sample{cost, wordIn(cells[0], streams[0])}
		}
	}
	return race{name: "cuda/unbatched", unit: perKernel, device: "cuda", contenders: []contender{
		own("Tidemark, Batching(false)", "cuda", work, tm.Batching(false)),
		bareLoop("Go, a bare loop through purego", launches),
		peer(cOneStream, cudaLaunches, kernelsCubin, runs(), launches),
	}}
}
