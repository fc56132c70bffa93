package main

import (
	"os"
	"slices"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/bench/kernels"
)

// The sizes of a warp and of every block, as in peers/program.cuh.
const warp, threads = 32, 256

// A program is a real program. Tidemark and the C peer load the same kernels.
type program struct{ ptx, cubin, dependent, peer artefact }

func newProgram(name string) program {
	return program{ptx(name, peersDir+name+".cu"), cubin(name, peersDir+name+".cu"), dependentCubin(name), cudaPeer("cuda_" + name)}
}

func programRaces() []race {
	return []race{
		solverRace(64, 2000), solverRace(256, 2000), solverRace(1024, 1000),
		decoderRace(), fdtdRace(128), fdtdRace(1024), haloRace(),
	}
}

// race sets work against the peer on one stream and as a graph. The peer is told the sizes.
func (p program) race(name, unit string, work workload, sizes ...any) race {
	return race{name: "cuda/program/" + name, unit: unit, device: "cuda", contenders: []contender{
		ownFrom("Tidemark", "cuda", p.source, work),
		p.inC("C, one stream", "stream", sizes...),
		p.inC("C, a captured graph", "graph", sizes...),
		ownFrom("Tidemark, both off", "cuda", p.source, work, bothOff...),
	}}
}

// raceToLimit is race with the peer's graph in dependent launches too.
func (p program) raceToLimit(name, unit string, work workload, sizes ...any) race {
	r := p.race(name, unit, work, sizes...)
	r.contenders = append(r.contenders, peer(cDependentGraph, slices.Concat([]any{p.peer, p.dependent, runs(), "graph+dependent"}, sizes)...))
	return r
}

const cDependentGraph = "C, a graph with dependent launch"

func (p program) inC(name, mode string, sizes ...any) contender {
	return peer(name, slices.Concat([]any{p.peer, p.cubin, runs(), mode}, sizes)...)
}

func (p program) source() (tm.Source, error) { return sourceIn(p.ptx) }

func sourceIn(ptx artefact) (source tm.Source, err error) {
	source.PTX, err = textOf(ptx)
	return source, err
}

func textOf(file artefact) (string, error) {
	path, err := file()
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(path)
	return string(text), err
}

type (
	floats  = tm.Buffer[float32]
	doubles = tm.Buffer[float64]
)

func (r rig) floats(n int) *floats { return must(tm.NewBuffer[float32](r.Device, n)) }

func (r rig) randomFloats(s *tm.Stream, n, seed int) *floats {
	x := r.floats(n)
	if r.program == nil {
		check(kernels.LaunchRandomize(s, inBlocks(n), x, uint32(seed)).Wait(ctx))
	} else {
		check(s.Launch(r.kernel("randomize"), inBlocks(n), tm.Out(x), integer(n), integer(seed)).Wait(ctx))
	}
	return x
}

func inBlocks(items int) tm.Grid { return tm.Grid{X: items, Group: [3]int{threads}} }

func integer(n int) tm.Arg { return tm.Value(int32(n)) }
