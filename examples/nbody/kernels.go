package main

import (
	_ "embed"
	"math"

	tm "github.com/tidemark/tidemark"
)

//go:embed kernels.cu
var kernelText string

// source returns the kernels for every kind of device.
func source[R float]() tm.Source {
	flags := []string{"-DREAL=double"}
	if precisionOf[R]() == single {
		flags = []string{"-DREAL=float"}
	}
	return tm.Source{
		CUDA: kernelText, CUDAFlags: flags,
		OpenCL: kernelText, OpenCLFlags: flags,
		Go: map[string]tm.GoKernel{
			"pairs": pairs[R], "row_sums": rowSums[R], "scale": scale[R], "add_half": addHalf[R],
			"add": add[R], "add_weighted": addWeighted[R], "record": record[R],
		},
	}
}

// Row j of pull is the acceleration that body j gives each body.
func pairs[R float](w tm.Work) {
	pull, x, mass := tm.SliceArg[R](w, 0), tm.SliceArg[R](w, 1), tm.SliceArg[R](w, 2)
	i, j := w.Lo%len(mass), w.Lo/len(mass)
	for item := w.Lo; item < w.Hi; item++ {
		dx, dy, dz := x[3*j]-x[3*i], x[3*j+1]-x[3*i+1], x[3*j+2]-x[3*i+2]
		var strength R
		if squared := dx*dx + dy*dy + dz*dz; i != j {
			strength = mass[j] / (squared * R(math.Sqrt(float64(squared))))
		}
		pull[3*item], pull[3*item+1], pull[3*item+2] = dx*strength, dy*strength, dz*strength
		if i++; i == len(mass) {
			i, j = 0, j+1
		}
	}
}

func rowSums[R float](w tm.Work) {
	dv, pull, dt := tm.SliceArg[R](w, 0), tm.SliceArg[R](w, 1), tm.ValueArg[R](w, 2)
	sums := dv[w.Lo:w.Hi]
	clear(sums)
	for ; len(pull) > 0; pull = pull[len(dv):] {
		for i, term := range pull[w.Lo:w.Hi] {
			sums[i] += term
		}
	}
	for i := range sums {
		sums[i] *= dt
	}
}

// share returns this call's part of argument i.
func share[R float](w tm.Work, i int) []R { return tm.SliceArg[R](w, i)[w.Lo:w.Hi] }

func scale[R float](w tm.Work) {
	dx, dt := share[R](w, 0), tm.ValueArg[R](w, 2)
	for i, v := range share[R](w, 1) {
		dx[i] = v * dt
	}
}

func addHalf[R float](w tm.Work) {
	out, base, k := share[R](w, 0), share[R](w, 1), share[R](w, 2)
	for i := range out {
		out[i] = base[i] + k[i]/2
	}
}

func add[R float](w tm.Work) {
	out, base, k := share[R](w, 0), share[R](w, 1), share[R](w, 2)
	for i := range out {
		out[i] = base[i] + k[i]
	}
}

func addWeighted[R float](w tm.Work) {
	state, k1, k2, k3, k4 := share[R](w, 0), share[R](w, 1), share[R](w, 2), share[R](w, 3), share[R](w, 4)
	for i := range state {
		state[i] += (k1[i] + 2*k2[i] + 2*k3[i] + k4[i]) / 6
	}
}

func record[R float](w tm.Work) {
	history, row := tm.SliceArg[R](w, 0), int(tm.ValueArg[int32](w, 2))
	copy(history[row*w.Grid().X+w.Lo:], share[R](w, 1))
}
