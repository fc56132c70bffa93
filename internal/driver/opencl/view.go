package opencl

import (
	"unsafe"

	"github.com/tidemark/tidemark/internal/driver"
)

// views are the sub-buffers of the commands before one fence. They are kept
// until it is reached: PoCL 7 crashes if its own threads free a sub-buffer while
// a command on the same buffer is being queued.
type views map[region]uintptr

type region struct{ parent, origin, size uintptr }

func isWhole(arg *driver.Arg) bool { return arg.Size == arg.Memory.Size }

// view returns the memory object through which a command reaches a range, and
// where in that object the range starts.
//
// Any part of a buffer gets a sub-buffer, even one at offset 0. Other parts may
// be in use at the same time, and OpenCL leaves undefined what happens when a
// buffer is used together with one of its sub-buffers.
func (q *queue) view(arg *driver.Arg) (object, offset uintptr, err error) {
	switch {
	case isWhole(arg):
		return arg.Memory.Handle, 0, nil
	case arg.Size == 0:
		return 0, 0, nil // no sub-buffer is empty, so the kernel gets a null pointer
	}
	skipped := arg.Offset() % q.viewAlign
	r := region{arg.Memory.Handle, uintptr(arg.Offset() - skipped), uintptr(skipped + arg.Size)}
	if object = q.views[r]; object == 0 {
		bounds := [2]uintptr{r.origin, r.size}
		if object, err = create(q.cl.createSubBuffer, r.parent, 0, subBufferRegion, uintptr(unsafe.Pointer(&bounds))); err != nil {
			return 0, 0, err
		}
		q.views[r] = object
	}
	return object, uintptr(skipped), nil
}

func (c *caller) releaseViews() {
	for _, view := range c.views {
		c.frame.Call(c.cl.releaseBuffer, view)
	}
	clear(c.views)
}
