package tidemark_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tidemark/tidemark"
)

// Two streams take turns with one buffer, a million times. The buffer orders
// them, and the loop holds no events.
func Example() {
	ctx := context.Background()
	dev, err := tidemark.Open("cpu")
	if err != nil {
		log.Fatal(err)
	}
	defer dev.Close()

	program, err := dev.Compile(ctx, tidemark.Source{
		Go: map[string]tidemark.GoKernel{"add": func(w tidemark.Work) {
			x, amount := tidemark.SliceArg[float32](w, 0), tidemark.ValueArg[float32](w, 1)
			for i := w.Lo; i < w.Hi; i++ {
				x[i] += amount
			}
		}},
		CUDA: `extern "C" __global__ void add(float *x, float amount) { x[threadIdx.x] += amount; }`,
	})
	if err != nil {
		log.Fatal(err)
	}
	add, err := program.Kernel("add")
	if err != nil {
		log.Fatal(err)
	}
	x, err := tidemark.NewBuffer[float32](dev, 4)
	if err != nil {
		log.Fatal(err)
	}

	a, b, all := dev.NewStream(ctx), dev.NewStream(ctx), tidemark.Grid{X: x.Len()}
	x.Upload(a, []float32{0, 1, 2, 3})
	for range 500_000 {
		a.Launch(add, all, tidemark.InOut(x), tidemark.Value(float32(2)))
		b.Launch(add, all, tidemark.InOut(x), tidemark.Value(float32(-1)))
	}
	result := make([]float32, x.Len())
	err = x.Download(a, result).Wait(ctx)
	fmt.Println(result, err)
	// Output: [500000 500001 500002 500003] <nil>
}

func openCPU() *tidemark.Device {
	dev, err := tidemark.Open("cpu")
	if err != nil {
		log.Fatal(err)
	}
	return dev
}

func say(text string) func(context.Context) error {
	return func(context.Context) error {
		_, err := fmt.Println(text)
		return err
	}
}

func ExampleGate() {
	ctx, dev := context.Background(), openCPU()
	defer dev.Close()

	s, input := dev.NewStream(ctx), dev.NewGate("input has arrived")
	s.After(input.Event())
	step := s.Do(say("working"))
	fmt.Println(step.Status())
	input.Open()
	fmt.Println(step.Wait(ctx), step.Status())
	// Output:
	// Queued
	// working
	// <nil> Complete
}

// A callback needs no flush and no further call, and may close its own stream.
func ExampleEvent_AfterFunc() {
	dev := openCPU()
	s, closed := dev.NewStream(context.Background()), make(chan error)
	s.Do(say("last command")).AfterFunc(func(err error) {
		closed <- errors.Join(err, s.Close(), dev.Close())
	})
	fmt.Println(<-closed)
	// Output:
	// last command
	// <nil>
}

// A stream stops at its first failure, so one check at the end is enough.
func ExampleStream_Sync() {
	ctx, dev := context.Background(), openCPU()
	defer dev.Close()

	s := dev.NewStream(ctx, tidemark.Named("main"))
	s.Do(say("first"))
	s.Do(func(context.Context) error { return errors.New("the disk is full") })
	s.Do(say("never printed"))
	fmt.Println(s.Sync(ctx))
	// Output:
	// first
	// tidemark: stream "main", command 2 (host step): the disk is full
}

// After a cancellation, ClearErr lets a new stream save what was computed.
func ExampleBuffer_ClearErr() {
	dev := openCPU()
	defer dev.Close()
	x, err := tidemark.NewBuffer[int32](dev, 2)
	if err != nil {
		log.Fatal(err)
	}

	ctx, cancel := context.WithCancel(context.Background())
	s := dev.NewStream(ctx)
	<-x.Fill(s, 1).Done()
	cancel()
	fmt.Println(errors.Is(x.Fill(s, 2).Wait(context.Background()), context.Canceled))

	x.ClearErr()
	ctx, saved := context.Background(), make([]int32, x.Len())
	err = x.Download(dev.NewStream(ctx), saved).Wait(ctx)
	fmt.Println(saved, err)
	// Output:
	// true
	// [1 1] <nil>
}
