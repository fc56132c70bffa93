package main

import "github.com/tidemark/tidemark/kernel"

//go:generate go run ../../cmd/tidemark gen

// Row j of pull is the acceleration that body j gives each body.
//
//tidemark:kernel out=pull
func pairs[R float](it kernel.Item, pull, x, mass []R) {
	i, j := it.X, it.Y
	dx, dy, dz := x[3*j]-x[3*i], x[3*j+1]-x[3*i+1], x[3*j+2]-x[3*i+2]
	var strength R
	if squared := dx*dx + dy*dy + dz*dz; i != j {
		strength = mass[j] / (squared * kernel.Sqrt(squared))
	}
	at := 3 * (j*len(mass) + i)
	pull[at], pull[at+1], pull[at+2] = dx*strength, dy*strength, dz*strength
}

// rowSums adds up the rows of pull, with an item for each column. Without checks
// between them, a GPU can overlap the loads.
//
//tidemark:kernel out=dv unchecked
func rowSums[R float](it kernel.Item, dv, pull []R, dt R) {
	var sum R
	for i := it.X; i < len(pull); i += len(dv) {
		sum += pull[i]
	}
	dv[it.X] = sum * dt
}

// rowSumsInStep is rowSums for many bodies, where a CPU that ran each item down its
// whole column would miss the cache at every row. The barrier takes a group through
// memory a few rows at a time.
//
//tidemark:kernel out=dv unchecked
func rowSumsInStep[R float](it kernel.Item, dv, pull []R, dt R) {
	const rowsAtOnce = 8
	width := len(dv)
	var sum R
	for top := 0; top < len(pull); top += rowsAtOnce * width {
		if it.X < width { // the grid is rounded up to whole groups
			end := min(top+rowsAtOnce*width, len(pull))
			for i := top + it.X; i < end; i += width {
				sum += pull[i]
			}
		}
		it.Barrier()
	}
	if it.X < width {
		dv[it.X] = sum * dt
	}
}

//tidemark:kernel out=dx
func scale[R float](it kernel.Item, dx, v []R, dt R) { dx[it.X] = v[it.X] * dt }

//tidemark:kernel out=out
func addHalf[R float](it kernel.Item, out, base, k []R) { out[it.X] = base[it.X] + k[it.X]/2 }

//tidemark:kernel out=out
func add[R float](it kernel.Item, out, base, k []R) { out[it.X] = base[it.X] + k[it.X] }

//tidemark:kernel
func addWeighted[R float](it kernel.Item, state, k1, k2, k3, k4 []R) {
	i := it.X
	state[i] += (k1[i] + 2*k2[i] + 2*k3[i] + k4[i]) / 6
}

//tidemark:kernel
func record[R float](it kernel.Item, history, state []R, row int) {
	history[row*len(state)+it.X] = state[it.X]
}
