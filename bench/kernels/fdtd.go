package kernels

import "github.com/tidemark/tidemark/kernel"

const courant = 0.5

// place divides in 32 bits, which costs a GPU far less than in 64.
func place(i int, side uint32) (row, column uint32) { return uint32(i) / side, uint32(i) % side }

//tidemark:kernel group=256
func updateH(it kernel.Item, hx, hy, ez []float32, side uint32) {
	i := it.X
	if row, column := place(i, side); row >= side-1 || column == side-1 {
		return
	}
	hx[i] -= courant * (ez[i+int(side)] - ez[i])
	hy[i] += courant * (ez[i+1] - ez[i])
}

// updateE loads all that it needs before it computes, so that no load waits behind a check for another.
//
//tidemark:kernel group=256
func updateE(it kernel.Item, ez, hx, hy []float32, side uint32) {
	i := it.X
	if row, column := place(i, side); row == 0 || row >= side-1 || column == 0 || column == side-1 {
		return
	}
	old, right, left, below, above := ez[i], hy[i], hy[i-1], hx[i], hx[i-int(side)]
	ez[i] = old + courant*(right-left-below+above)
}

//tidemark:kernel group=256
func addSource(_ kernel.Item, ez []float32, cell int, amount float32) { ez[cell] += amount }
