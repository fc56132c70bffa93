// Command feed estimates π. A stream on the CPU draws random points, and a
// stream on the GPU counts those inside the unit circle.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"

	tm "github.com/tidemark/tidemark"
)

const batchSize = 1 << 15

type point struct{ X, Y float32 }

var source = tm.Source{
	Go: map[string]tm.GoKernel{
		"draw": func(w tm.Work) {
			points, batch := tm.SliceArg[point](w, 0), tm.ValueArg[uint64](w, 1)
			random := rand.New(rand.NewPCG(batch, uint64(w.Lo)))
			for i := w.Lo; i < w.Hi; i++ {
				points[i] = point{random.Float32(), random.Float32()}
			}
		},
		"count": func(w tm.Work) {
			hits, points := tm.SliceArg[int32](w, 0), tm.SliceArg[point](w, 1)
			for i := w.Lo; i < w.Hi; i++ {
				if p := points[i]; p.X*p.X+p.Y*p.Y < 1 {
					hits[i]++
				}
			}
		},
	},
	CUDA: `extern "C" __global__ void count(int *hits, const float2 *p, int n) {
		int i = blockIdx.x * blockDim.x + threadIdx.x;
		if (i < n) hits[i] += p[i].x * p[i].x + p[i].y * p[i].y < 1;
	}`,
	OpenCL: `__kernel void count(__global int *hits, __global const float2 *p, int n) {
		int i = get_global_id(0);
		if (i < n) hits[i] += dot(p[i], p[i]) < 1;
	}`,
}

func main() {
	device := flag.String("device", "", "an ID from tidemark devices")
	flag.Parse()
	pi, err := estimate(context.Background(), *device, 1000)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("π is about %.4f\n", pi)
}

// A side is a device with a stream, a kernel and room for a batch.
type side struct {
	*tm.Device
	stream *tm.Stream
	kernel *tm.Kernel
	points *tm.Buffer[point]
}

func open(ctx context.Context, device, kernel string) (s side, err error) {
	if s.Device, err = tm.Open(device); err != nil {
		return s, err
	}
	s.stream = s.NewStream(ctx, tm.Named(kernel))
	program, err := s.Compile(ctx, source)
	if err == nil {
		s.kernel, err = program.Kernel(kernel)
	}
	if err == nil {
		s.points, err = tm.NewBuffer[point](s.Device, batchSize)
	}
	if err != nil {
		err = errors.Join(err, s.Close())
	}
	return s, err
}

func estimate(ctx context.Context, device string, batches uint64) (pi float64, err error) {
	cpu, err := open(ctx, "cpu", "draw")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, cpu.Close()) }()
	gpu, err := open(ctx, device, "count")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, gpu.Close()) }()
	hits, err := tm.NewBuffer[int32](gpu.Device, batchSize)
	if err != nil {
		return 0, err
	}

	// Buffers order work across devices too: the copy waits for the draw, and
	// the next draw for the copy, but not for the count.
	all := tm.Grid{X: batchSize}
	for batch := range batches {
		cpu.stream.Launch(cpu.kernel, all, tm.Out(cpu.points), tm.Value(batch))
		gpu.points.CopyFrom(gpu.stream, cpu.points)
		gpu.stream.Launch(gpu.kernel, all, tm.InOut(hits), tm.In(gpu.points), tm.Value(int32(batchSize)))
	}
	counts := make([]int32, batchSize)
	if err := hits.Download(gpu.stream, counts).Wait(ctx); err != nil {
		return 0, err
	}
	for _, n := range counts {
		pi += 4 * float64(n) / float64(batches*batchSize)
	}
	return pi, nil
}
