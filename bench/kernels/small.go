package kernels

import "github.com/tidemark/tidemark/kernel"

// Blend is the step's kernel, as in ../peers/kernels.cu.
//
//tidemark:kernel out=out
func Blend(_ kernel.Item, out, own, other []uint32, k uint32) { out[0] = own[0] + k*other[0] }

func stir(it kernel.Item, x, y []uint32, factor, k uint32) {
	if it.X == 0 {
		x[0] = x[0]*factor + y[0]>>1 + k
	}
}

// Stir3 and the next three are the kernels of work that never repeats.
//
//tidemark:kernel
func Stir3(it kernel.Item, x, y []uint32, k uint32) { stir(it, x, y, 3, k) }

// Stir5 is like Stir3.
//
//tidemark:kernel
func Stir5(it kernel.Item, x, y []uint32, k uint32) { stir(it, x, y, 5, k) }

// Stir7 is like Stir3.
//
//tidemark:kernel
func Stir7(it kernel.Item, x, y []uint32, k uint32) { stir(it, x, y, 7, k) }

// Stir9 is like Stir3.
//
//tidemark:kernel
func Stir9(it kernel.Item, x, y []uint32, k uint32) { stir(it, x, y, 9, k) }

// Churn is as large as its grid, and as long as its rounds make it.
//
//tidemark:kernel out=out
func Churn(it kernel.Item, out, own, other []uint32, rounds uint32) {
	x := own[it.X] + 2*other[it.X] + 1
	for range rounds {
		x = (x ^ x>>15) * 0x85ebca6b
	}
	out[it.X] = x
}
