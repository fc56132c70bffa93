//go:build linux

// Command blas mixes a vendor's library with a kernel of its own: cuBLAS on
// CUDA, and CLBlast on OpenCL. Their buffers order the two.
//
// It is the one example whose kernel is in CUDA C and OpenCL C, with Source and
// Launch. The others write theirs in Go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"

	tm "github.com/tidemark/tidemark"
)

const length = 1000

var source = tm.Source{
	CUDA: `extern "C" __global__ void ramp(float *x, float from, int n) {
		int i = blockIdx.x * blockDim.x + threadIdx.x;
		if (i < n) x[i] = from + i;
	}`,
	OpenCL: `__kernel void ramp(__global float *x, float from, int n) {
		int i = get_global_id(0);
		if (i < n) x[i] = from + i;
	}`,
}

// A library has functions to give to Stream.Native.
type library interface {
	// axpy adds alpha times its first buffer to its second.
	axpy(alpha float32) func(tm.Native) error
	release(tm.Native) error
}

var errNoLibrary = errors.New("no BLAS library")

func load(backend string) (library, error) {
	switch backend {
	case "cuda":
		return loadCUBLAS()
	case "opencl":
		return loadCLBlast()
	}
	return nil, fmt.Errorf("%w for the back end %s: set TIDEMARK_DEVICE to cuda or opencl", errNoLibrary, backend)
}

func main() {
	device := flag.String("device", "", "an ID from tidemark devices")
	flag.Parse()
	sums, err := sumRamps(context.Background(), *device, 100)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(sums[:5])
}

// sumRamps returns twice the sum of the ramps that start at 0, 1, … ramps-1.
func sumRamps(ctx context.Context, device string, ramps int) (sums []float32, err error) {
	dev, err := tm.Open(device)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, dev.Close()) }()
	blas, err := load(dev.Info().Backend)
	if err != nil {
		return nil, err
	}
	program, err := dev.Compile(ctx, source)
	if err != nil {
		return nil, err
	}
	ramp, rampErr := program.Kernel("ramp")
	x, xErr := tm.NewBuffer[float32](dev, length)
	y, yErr := tm.NewBuffer[float32](dev, length)
	if err := errors.Join(rampErr, xErr, yErr); err != nil {
		return nil, err
	}

	ours, theirs := dev.NewStream(ctx), dev.NewStream(ctx)
	for from := range ramps {
		ours.Launch(ramp, tm.Grid{X: length}, tm.Out(x), tm.Value(float32(from)), tm.Value(int32(length)))
		theirs.Native(blas.axpy(2), tm.In(x), tm.InOut(y))
	}
	sums = make([]float32, length)
	if err := y.Download(ours, sums).Wait(ctx); err != nil {
		return nil, err
	}
	return sums, theirs.Native(blas.release).Wait(ctx)
}

func check(call string, status int32) error {
	if status != 0 {
		return fmt.Errorf("%s returned status %d", call, status)
	}
	return nil
}
