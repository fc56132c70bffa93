package main

import tm "github.com/tidemark/tidemark"

const haloSteps = 4000

var haloProgram = newProgram("halo")

func haloRace() race {
	r := haloProgram.race("halo", perStep, halo((*floats).Slice), haloSteps)
	r.contenders = append(r.contenders,
		haloProgram.inC("C, a graph with a branch a part", "branches", haloSteps),
		ownFrom("Tidemark, Part in place of Slice", "cuda", haloProgram.source, halo((*floats).Part)),
	)
	return r
}

// halo spreads heat over a grid that is cut into a ring of parts, each with its
// own stream. After each step a part copies the edge rows of its two neighbours.
// view is Slice or Part. Only Part shows that the copies of a step are independent.
func halo(view func(x *floats, lo, hi int) *floats) workload {
	return func(r rig) func() sample {
		const parts, rows, width = 4, 64, 256
		const cells = (rows + 2) * width
		row := func(x *floats, i int) *floats { return view(x, i*width, (i+1)*width) }
		diffuse, streams := r.kernel("diffuse"), r.streams(parts)
		var current, next [parts]*floats
		for part, s := range streams {
			current[part], next[part] = r.randomFloats(s, cells, part), r.floats(cells)
		}
		return func() sample {
			cost := timed(haloSteps, streams, func() {
				for range haloSteps {
					for part, s := range streams {
						s.Launch(diffuse, inBlocks(rows*width), tm.Out(next[part]), tm.In(current[part]), integer(rows), integer(width))
					}
					for part, s := range streams {
						above, below := next[(part+parts-1)%parts], next[(part+1)%parts]
						row(next[part], 0).CopyFrom(s, row(above, rows))
						row(next[part], rows+1).CopyFrom(s, row(below, 1))
					}
					current, next = next, current
				}
			})
			var result digest
			for part, s := range streams {
				addBuffer(&result, current[part], s)
			}
			return sample{cost, float64(result)}
		}
	}
}
