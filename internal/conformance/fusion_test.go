package conformance

import (
	"testing"

	"github.com/tidemark/tidemark/internal/driver/cuda/standin"
	"github.com/tidemark/tidemark/internal/testenv"
)

// The whole suite runs fused with TIDEMARK_TEST_KERNELS=fused, which compiles too much for every day.
func TestFusedProgramsMatchASequentialModel(t *testing.T) {
	testenv.AlwaysFuse(t)
	model := []func(*rig){randomProgramsMatchASequentialModel}
	t.Run("standin", func(t *testing.T) {
		path := standin.Library(t)
		t.Setenv("TIDEMARK_LIBCUDA", path)
		t.Setenv("TIDEMARK_NVRTC", path)
		runEach(t, target{device: named("cuda"), inGo: true, nativeCopy: copyOnCUDA}, model)
	})
	t.Run("pocl", func(t *testing.T) {
		if testenv.PoCL.Only(t) {
			runEach(t, target{device: named("opencl"), inGo: true, nativeCopy: copyOnOpenCL}, model)
		}
	})
}
