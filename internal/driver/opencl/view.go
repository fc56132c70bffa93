package opencl

import (
	"strings"
	"unsafe"

	"github.com/tidemark/tidemark/internal/driver"
)

// views are sub-buffers that have yet to be released.
type views map[region]uintptr

// keepsViews reports whether sub-buffers are kept until their commands' fence is
// reached, and not released as soon as a command is queued. OpenCL allows both.
// But PoCL 7 crashes if its own threads free one while a command on the same buffer
// is being queued, and NVIDIA's driver crashes when many that overlap are kept.
func (d *device) keepsViews() bool {
	return strings.HasPrefix(d.info.Driver, "Portable Computing Language")
}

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
