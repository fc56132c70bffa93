//go:build linux

package main

import (
	"fmt"

	"github.com/ebitengine/purego"

	tm "github.com/tidemark/tidemark"
)

type clblast struct {
	saxpy      func(n int, alpha float32, x uintptr, xOffset, xStride int, y uintptr, yOffset, yStride int, queue, event *uintptr) int32
	clearCache func() int32
}

func loadCLBlast() (library, error) {
	lib, err := purego.Dlopen("libclblast.so.1", purego.RTLD_NOW)
	if err != nil {
		return nil, fmt.Errorf("%w: install CLBlast (%w)", errNoLibrary, err)
	}
	c := new(clblast)
	purego.RegisterLibFunc(&c.saxpy, lib, "CLBlastSaxpy")
	purego.RegisterLibFunc(&c.clearCache, lib, "CLBlastClearCache")
	return c, nil
}

func (c *clblast) axpy(alpha float32) func(tm.Native) error {
	return func(n tm.Native) error {
		x, y := n.Buffers[0], n.Buffers[1]
		return check("CLBlastSaxpy", c.saxpy(x.Size/4, alpha, x.Handle, x.Offset/4, 1, y.Handle, y.Offset/4, 1, &n.Queue, nil))
	}
}

// release frees CLBlast's kernels, which would keep the context alive.
func (c *clblast) release(tm.Native) error { return check("CLBlastClearCache", c.clearCache()) }
