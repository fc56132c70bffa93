package main

import (
	"fmt"
	"math"

	tm "github.com/tidemark/tidemark"
)

const perStep = "ns a step"

var fdtdProgram = newProgram("fdtd")

func fdtdRace(side int) race {
	const steps = 6400
	return fdtdProgram.race(fmt.Sprint("fdtd/", side), perStep, fdtd(side, steps), side, steps)
}

// fdtd drives an electromagnetic field from its centre, and reads it only at the end.
func fdtd(side, steps int) workload {
	cells := side * side
	centre := cells/2 + side/2
	return func(r rig) func() sample {
		updateH, updateE, addSource, s := r.kernel("update_h"), r.kernel("update_e"), r.kernel("add_source"), r.NewStream(ctx)
		ez, hx, hy := r.randomFloats(s, cells, 1), r.floats(cells), r.floats(cells)
		return func() sample {
			cost := timed(steps, []*tm.Stream{s}, func() {
				for step := range steps {
					s.Launch(updateH, inBlocks(cells), tm.InOut(hx), tm.InOut(hy), tm.In(ez), integer(side))
					s.Launch(updateE, inBlocks(cells), tm.InOut(ez), tm.In(hx), tm.In(hy), integer(side))
					s.Launch(addSource, inBlocks(1), tm.InOut(ez), integer(centre), tm.Value(wave(step)))
				}
			})
			var result digest
			addBuffer(&result, ez, s)
			return sample{cost, float64(result)}
		}
	}
}

// wave is a triangle, since Go and C may round a sine differently.
func wave(step int) float32 { return float32(math.Abs(float64(step%64-32)) - 16) }
