package main

import tm "github.com/tidemark/tidemark"

const haloSteps = 4000

var haloProgram = newProgram("halo")

// A viewer is Slice or Part. Only Part shows that the copies of a step are independent.
type viewer func(x *floats, lo, hi int) *floats

func haloRace() race {
	r := haloProgram.race("halo", perStep, func(r rig) func() sample { return halo((*floats).Slice, r) }, haloSteps)
	r.contenders = append(r.contenders,
		haloProgram.inC("C, a graph with a branch a part", "branches", haloSteps),
		ownFrom("Tidemark, Part in place of Slice", "cuda", haloProgram.source, func(r rig) func() sample { return halo((*floats).Part, r) }),
	)
	return r
}

// twoDevicesRace opens the GPU twice.
func twoDevicesRace() race {
	onTwo := func(name string, view viewer) contender {
		return contender{name, func() ([]sample, error) {
			source, err := haloProgram.source()
			if err != nil {
				return nil, err
			}
			loaded := func(dev *tm.Device) rig { return rig{dev, must(dev.Compile(ctx, source))} }
			return onDevice("cuda", func(first *tm.Device) []sample {
				return must(onDevice("cuda", func(second *tm.Device) []sample { return repeat(halo(view, loaded(first), loaded(second))) }))
			})
		}}
	}
	return race{name: "cuda/two-devices", unit: perStep, device: "cuda", contenders: []contender{
		onTwo("Tidemark", (*floats).Part),
		haloProgram.inC("C, two streams and events", "two-streams", haloSteps),
		onTwo("Tidemark, Slice in place of Part", (*floats).Slice),
	}}
}

// halo spreads heat over a grid that is cut into a ring of parts, each with its own stream, which the
// devices share evenly. After each step a part copies the edge rows of its two neighbours.
func halo(view viewer, devices ...rig) func() sample {
	const parts, rows, width = 4, 64, 256
	const cells = (rows + 2) * width
	row := func(x *floats, i int) *floats { return view(x, i*width, (i+1)*width) }
	var current, next [parts]*floats
	var diffuse [parts]*tm.Kernel
	var streams []*tm.Stream
	for part := range parts {
		r := devices[part*len(devices)/parts]
		streams = append(streams, r.NewStream(ctx))
		current[part], next[part], diffuse[part] = r.randomFloats(streams[part], cells, part), r.floats(cells), r.kernel("diffuse")
	}
	return func() sample {
		cost := timed(haloSteps, streams, func() {
			for range haloSteps {
				for part, s := range streams {
					s.Launch(diffuse[part], inBlocks(rows*width), tm.Out(next[part]), tm.In(current[part]), integer(rows), integer(width))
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
