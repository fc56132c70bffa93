package opencl

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/tidemark/tidemark/internal/driver"
)

// views are sub-buffers that have yet to be released.
type views map[region]uintptr

// viewQuirks are the ways in which a driver is spared sub-buffers.
type viewQuirks struct {
	// prefersParents has a range reached through its whole buffer wherever a call
	// allows that. NVIDIA's driver and PoCL 7 crash as overlapping sub-buffers come
	// and go.
	prefersParents bool
	// keepsViews has sub-buffers released when their commands' fence is reached, and
	// not as soon as a command is queued. PoCL 7 crashes if its own threads free one
	// while a command on the same buffer is being queued.
	keepsViews bool
}

// viewQuirksOf takes a platform's name and its driver's version.
func viewQuirksOf(name string) viewQuirks {
	var major int
	_, err := fmt.Sscanf(name, "Portable Computing Language %d", &major)
	newPoCL := err == nil && major >= 7
	return viewQuirks{prefersParents: newPoCL || strings.HasPrefix(name, "NVIDIA"), keepsViews: newPoCL}
}

type region struct{ parent, origin, size uintptr }

// view returns the memory object through which a command reaches a range, and
// where in that object the range starts. Copies and fills take any such offset.
//
// Any part of a buffer gets a sub-buffer, even one at offset 0. Other parts may
// be in use at the same time, and OpenCL leaves undefined what happens when a
// buffer is used together with one of its sub-buffers.
func (q *queue) view(arg *driver.Arg, takesOffset bool) (object, offset uintptr, err error) {
	switch {
	case arg.Whole:
		return arg.Memory.Handle, 0, nil
	case q.prefersParents && (takesOffset || arg.Offset() == 0 && arg.Size > 0):
		return arg.Memory.Handle, uintptr(arg.Offset()), nil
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
