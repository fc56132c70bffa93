package main

import "github.com/tidemark/tidemark/kernel"

//go:generate go run ../../cmd/tidemark gen

// smooth averages each sample with its neighbours.
//
//tidemark:kernel out=out
func smooth(it kernel.Item, out, in []byte) {
	i := it.X
	out[i] = byte((int(in[max(i-1, 0)]) + 2*int(in[i]) + int(in[min(i+1, len(in)-1)]) + 2) / 4)
}

// resample picks evenly spaced samples.
//
//tidemark:kernel out=out
func resample(it kernel.Item, out, in []byte) { out[it.X] = in[it.X*len(in)/len(out)] }
