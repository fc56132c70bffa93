package fuse

import (
	"strings"
	"testing"

	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/driver/cuda"
	"github.com/tidemark/tidemark/internal/driver/cuda/standin"
	"github.com/tidemark/tidemark/internal/gen"
	"github.com/tidemark/tidemark/internal/generated"
	"github.com/tidemark/tidemark/internal/testenv"
)

// Elsewhere, interpreters for CUDA meet only the stand-in's compiler. The first has kernels of two packages.
// Then each has one alone, which the optimiser treats differently: for echo's, it could run for ever.
func TestNVRTCBuildsInterpreters(t *testing.T) {
	testenv.NeedTool(t, "go")
	library := standin.NewCopy(t)
	library.SetDriver(99000) // so that no NVRTC is too new
	dev, err := cuda.Backend{Library: library.Path}.Open(0)
	testenv.Must(t, err)
	defer func() { testenv.Must(t, dev.Close()) }()
	files, err := gen.Generate("../gen", "./runtest", "./langtest")
	testenv.Must(t, err)
	var bodies []*body
	for _, file := range files {
		for _, k := range file.Kernels {
			if b := bodyOf(generated.Register(k)); b != nil {
				bodies = append(bodies, b)
			}
		}
	}
	if len(bodies) < 10 {
		t.Fatalf("only %d kernels can be fused", len(bodies))
	}
	build := func(bodies ...*body) {
		in := &Interpreter{bodies: bodies, traits: dev.Traits(), kind: driver.GPU}
		compiled, err := dev.(driver.Precompiler).Precompile(in.Source())
		if err != nil && strings.Contains(err.Error(), "TIDEMARK_NVRTC") {
			testenv.Missing(t, "%v", err)
		}
		if err != nil || len(compiled.Cubin)+len(compiled.PTX) == 0 {
			t.Errorf("%v gave no code: %v", in.Kernels(), err)
		}
	}
	build(bodies...)
	for _, b := range bodies {
		build(b)
	}
}
