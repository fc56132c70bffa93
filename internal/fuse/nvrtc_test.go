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

// Elsewhere, interpreters for CUDA meet only the stand-in's compiler. This one has kernels of two packages.
func TestNVRTCBuildsAnInterpreter(t *testing.T) {
	testenv.NeedTool(t, "go")
	library := standin.NewCopy(t)
	library.SetDriver(99000) // so that no NVRTC is too new
	dev, err := cuda.Backend{Library: library.Path}.Open(0)
	testenv.Must(t, err)
	defer func() { testenv.Must(t, dev.Close()) }()
	files, err := gen.Generate("../gen", "./runtest", "./langtest")
	testenv.Must(t, err)
	in := &Interpreter{traits: dev.Traits(), kind: driver.GPU}
	for _, file := range files {
		for _, k := range file.Kernels {
			if b := bodyOf(generated.Register(k)); b != nil {
				in.bodies = append(in.bodies, b)
			}
		}
	}
	compiled, err := dev.(driver.Precompiler).Precompile(in.Source())
	if err != nil && strings.Contains(err.Error(), "TIDEMARK_NVRTC") {
		testenv.Missing(t, "%v", err)
	}
	testenv.Must(t, err)
	if len(in.bodies) < 10 || len(compiled.Cubin)+len(compiled.PTX) == 0 {
		t.Errorf("%d kernels gave %d bytes of machine code and %d of PTX", len(in.bodies), len(compiled.Cubin), len(compiled.PTX))
	}
}
