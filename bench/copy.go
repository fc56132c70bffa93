package main

import tm "github.com/tidemark/tidemark"

const (
	chunkWords, chunks = 4 << 20, 32 // of 16 MiB
	// passes over the chunks make a sample long enough for bandwidth, and not latency, to decide it.
	passes = 4
	// chunkTime is about how long a chunk takes on the bus, so that overlap matters most.
	chunkTime = 300_000 // ns
)

var cudaCopy = cudaPeer("cuda_copy")

// copies sends chunks through three device buffers. With both directions, a
// kernel runs between them. The buffers are all that orders the three streams.
func copies(up, down bool) workload {
	return func(r rig) func() sample {
		increment, streams, slots := r.kernel("increment"), r.streams(3), r.buffers(3, chunkWords)
		host := must(tm.NewHostBuffer[uint32](r.Device, chunks*chunkWords))
		for i := range host.Data() {
			host.Data()[i] = uint32(i)
		}
		return func() sample {
			cost := timed(passes*chunks*chunkWords>>18, streams, func() {
				for i := range passes * chunks {
					x, chunk := slots[i%len(slots)], host.Data()[i%chunks*chunkWords:][:chunkWords]
					if up {
						x.UploadDeferred(streams[0], chunk)
					}
					if up && down {
						streams[1].Launch(increment, tm.Grid{X: chunkWords}, tm.InOut(x), tm.Value(uint32(chunkTime)))
					}
					if down {
						x.Download(streams[2], chunk)
					}
				}
			})
			sum := wordIn(slots[0], streams[0])
			for i := 0; i < len(host.Data()); i += 1021 {
				sum += float64(host.Data()[i])
			}
			return sample{cost, sum}
		}
	}
}

func copyRaces() []race {
	c := func(name, mode string) contender {
		return peer(name, cudaCopy, kernelsCubin, runs(), chunkWords, chunks, chunkTime, mode, passes)
	}
	of := func(name string, work workload, peers ...contender) race {
		return race{name: "cuda/copy/" + name, unit: "ns a MiB", device: "cuda", contenders: append([]contender{own("Tidemark", "cuda", work)}, peers...)}
	}
	return []race{
		of("upload", copies(true, false), c("C", "upload")),
		of("download", copies(false, true), c("C", "download")),
		of("pipeline", copies(true, true), c("C, three streams", "pipeline"), c("C, one stream, no overlap", "serial")),
	}
}
