package main

import (
	"fmt"
	"sync"
	"sync/atomic"

	tm "github.com/tidemark/tidemark"
)

// The shape of a request, as in peers/request.h.
const requestBuffers, requestKernels, requestWords = 4, 7, 256

var cudaRequest = cudaPeer("cuda_request")

func requestRace(device string, clients int) race {
	r := race{name: fmt.Sprintf("%s/request/%d", device, clients), unit: "µs a request", device: device}
	if device == "cpu" {
		const count = 1280
		r.contenders = []contender{own("Tidemark", device, requests(clients, count)), requestsInALoop(count)}
		return r
	}
	const count = 12_800
	inC := func(name, wait string) contender {
		return peer(name, cudaRequest, kernelsCubin, runs(), wait, clients, count)
	}
	// Which way of waiting is best depends on whether there are more clients than cores.
	r.contenders = []contender{
		own("Tidemark", device, requests(clients, count)),
		inC("C, threads that spin", "spin"), inC("C, threads that yield", "yield"), inC("C, threads that sleep", "sleep"),
	}
	return r
}

// requests deals count requests out to clients, each of which makes one at a time.
func requests(clients, count int) workload {
	return func(r rig) func() sample {
		mix := r.kernel("mix")
		return func() sample {
			var sum atomic.Uint32
			nanoseconds := timed(count, nil, func() {
				var running sync.WaitGroup
				for first := range clients {
					running.Go(func() {
						for id := first; id < count; id += clients {
							sum.Add(r.request(mix, id))
						}
					})
				}
				running.Wait()
			})
			return sample{nanoseconds / 1e3, float64(sum.Load())}
		}
	}
}

// request does what a service's handler would, and returns a hash of its answer.
func (r rig) request(mix *tm.Kernel, id int, opts ...tm.StreamOption) uint32 {
	s, temporary := r.NewStream(ctx, opts...), r.buffers(requestBuffers, requestWords)
	temporary[0].Upload(s, requestInput(id))
	for k := range requestKernels {
		s.Launch(mix, inBlocks(requestWords), tm.Out(temporary[(k+1)%requestBuffers]), tm.In(temporary[k%requestBuffers]), tm.Value(uint32(k)), integer(requestWords))
	}
	answer := must(temporary[requestKernels%requestBuffers].Read(ctx, s))
	for _, b := range temporary {
		check(b.Close())
	}
	check(s.Close())
	return hashOf(answer)
}

// requestsInALoop uses no device. It gives the result that the others must match.
func requestsInALoop(count int) contender {
	return contender{"a serial loop", func() ([]sample, error) {
		return repeat(func() sample {
			var sum uint32
			nanoseconds := timed(count, nil, func() {
				for id := range count {
					in, out := requestInput(id), make([]uint32, requestWords)
					for k := range uint32(requestKernels) {
						for i := range out {
							out[i] = mixed(in, i, k)
						}
						in, out = out, in
					}
					sum += hashOf(in)
				}
			})
			return sample{nanoseconds / 1e3, float64(sum)}
		}), nil
	}}
}

// mixed is element i of the mix kernel's output.
func mixed(in []uint32, i int, k uint32) uint32 { return 3*in[i] + in[(i+1)%len(in)]>>1 + k }

func requestInput(id int) []uint32 {
	words := make([]uint32, requestWords)
	for i := range words {
		words[i] = uint32(id*requestWords + i)
	}
	return words
}

func hashOf(words []uint32) (hash uint32) {
	for _, word := range words {
		hash = 31*hash + word
	}
	return hash
}
