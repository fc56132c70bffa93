package main

import (
	"fmt"
	"math"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/bench/kernels"
)

const perStep, fdtdSteps = "ns a step", 6400

var fdtdProgram = newProgram("fdtd")

func fdtdRace(side int) race {
	return fdtdProgram.raceToLimit(fmt.Sprint("fdtd/", side), perStep, fdtd(side, fdtdSteps, fdtdInC), side, fdtdSteps)
}

// fdtd drives an electromagnetic field from its centre, and reads it only at the end.
func fdtd(side, steps int, load func(rig) kernels.FDTD) workload {
	cells := side * side
	centre := cells/2 + side/2
	return func(r rig) func() sample {
		k, s := load(r), r.NewStream(ctx)
		ez, hx, hy := r.randomFloats(s, cells, 1), r.floats(cells), r.floats(cells)
		return func() sample {
			cost := timed(steps, []*tm.Stream{s}, func() {
				for step := range steps {
					k.UpdateH(s, inBlocks(cells), hx, hy, ez, uint32(side))
					k.UpdateE(s, inBlocks(cells), ez, hx, hy, uint32(side))
					k.AddSource(s, inBlocks(1), ez, centre, wave(step))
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
