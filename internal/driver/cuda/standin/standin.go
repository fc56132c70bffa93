// Package standin builds a stand-in for libcuda and NVRTC, so that the CUDA
// binding is tested where there is no GPU. It compiles kernels with the host's
// C++ compiler, runs each stream on a thread, and aborts on misuse.
package standin

import (
	"embed"
	"io/fs"
	"testing"

	"github.com/tidemark/tidemark/internal/testenv"
)

//go:embed csrc
var sources embed.FS

// Library returns the path of the stand-in, which serves as both libraries.
func Library(t testing.TB) string {
	t.Helper()
	testenv.NeedTool(t, "c++")
	files, err := fs.Sub(sources, "csrc")
	testenv.Must(t, err)
	return testenv.BuildC(t, files, "libcuda-standin.so", "-shared", "-fPIC", "-ldl")
}
