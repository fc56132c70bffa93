package main

import tm "github.com/tidemark/tidemark"

const allocations = 100_000

var cudaAlloc = cudaPeer("cuda_alloc")

func allocRace(device string) race {
	r := race{name: device + "/alloc", unit: "ns to allocate and free", device: device, contenders: []contender{own("Tidemark", device, alloc)}}
	if device == "cuda" {
		r.contenders = append(r.contenders, peer("C, cuMemAllocAsync", cudaAlloc, kernelsCubin, runs(), allocations))
	}
	return r
}

// alloc makes and closes buffers of 256 bytes to 1 MiB in turn. Its result is the
// sum of their sizes. Nothing uses them: the request races cover that.
func alloc(r rig) func() sample {
	return func() sample {
		bytes := 0.0
		cost := timed(allocations, nil, func() {
			for i := range allocations {
				b := must(tm.NewBuffer[byte](r.Device, 256<<(i%13)))
				bytes += float64(b.Len())
				check(b.Close())
			}
		})
		return sample{cost, bytes}
	}
}
