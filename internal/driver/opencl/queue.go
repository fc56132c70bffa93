package opencl

import (
	"cmp"
	"fmt"
	"runtime"
	"time"
	"unsafe"

	"github.com/tidemark/tidemark/internal/dl"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/plain"
)

// A caller makes the frequent calls without allocating. It is pinned, so C may
// be given the addresses of its fields.
type caller struct {
	cl     *api
	frame  dl.Frame
	pinner *runtime.Pinner

	event         uintptr
	status        int32
	global, local [3]uintptr
	value         [16]uint64 // an argument or a fill pattern
}

func newCaller(cl *api) *caller {
	c := &caller{cl: cl, pinner: new(runtime.Pinner)}
	c.pinner.Pin(c)
	return c
}

func (c *caller) call(f dl.Func, args ...uintptr) error { return check(f, c.frame.Call(f, args...)) }

type queue struct {
	*caller
	handle uintptr
	views  []uintptr // sub-buffers of the launch in hand
}

func (d *device) NewQueue() (driver.Queue, error) {
	handle, err := create(d.cl.createQueue, d.context, d.id, queueProfiling)
	if err != nil {
		return nil, exhausted(err)
	}
	return &queue{caller: newCaller(d.cl), handle: handle}, nil
}

func (q *queue) Submit(op *driver.Op) error {
	if op.Kind == driver.Launch {
		return q.launch(op)
	}
	const nonBlocking = 0
	first := &op.Args[0]
	buffer, offset, size := first.Memory.Handle, uintptr(first.Offset()), uintptr(first.Size)
	host := uintptr(unsafe.Pointer(unsafe.SliceData(op.Host))) // the engine has pinned it
	switch op.Kind {
	case driver.Upload:
		return q.call(q.cl.write, q.handle, buffer, nonBlocking, offset, size, host, 0, 0, 0)
	case driver.Download:
		return q.call(q.cl.read, q.handle, buffer, nonBlocking, offset, size, host, 0, 0, 0)
	case driver.Copy:
		return q.call(q.cl.copy, q.handle, op.Args[1].Memory.Handle, buffer, uintptr(op.Args[1].Offset()), offset, size, 0, 0, 0)
	default:
		width := copy(plain.BytesOf(&q.value), op.Args[1].Value())
		return q.call(q.cl.fill, q.handle, buffer, uintptr(unsafe.Pointer(&q.value)), uintptr(width), offset, size, 0, 0, 0)
	}
}

func (q *queue) launch(op *driver.Op) error {
	k, err := op.Kernel.(*kernel).objectFor(op)
	if err != nil {
		return err
	}
	defer q.releaseViews()
	for i := range op.Args {
		if arg := &op.Args[i]; k.args[i] != *arg {
			views := len(q.views)
			k.args[i] = driver.Arg{}
			if err := q.setArg(k, i, arg); err != nil {
				return fmt.Errorf("argument %d (%v of %d bytes): %w", i, arg.Kind, arg.Size, err)
			}
			if len(q.views) == views {
				k.args[i] = *arg
			}
		}
	}
	for axis, group := range op.Grid.Group {
		q.global[axis], q.local[axis] = uintptr(op.Grid.Groups(axis)*group), uintptr(group)
	}
	return q.call(q.cl.launch, q.handle, k.handle, 3, 0, uintptr(unsafe.Pointer(&q.global)), uintptr(unsafe.Pointer(&q.local)), 0, 0, 0)
}

func (q *queue) setArg(k *object, i int, arg *driver.Arg) error {
	size := uintptr(arg.Size)
	switch {
	case arg.Kind == driver.LocalArg:
		return q.call(q.cl.setArg, k.handle, uintptr(i), size, 0)
	case arg.Kind == driver.ValueArg && size > unsafe.Sizeof(q.value):
		return call(q.cl.setArg, k.handle, uintptr(i), size, uintptr(unsafe.Pointer(&arg.Value()[0])))
	case arg.Kind == driver.ValueArg:
		copy(plain.BytesOf(&q.value), arg.Value())
	case arg.Offset() == 0 || size == 0:
		q.value[0], size = uint64(arg.Memory.Handle), unsafe.Sizeof(uintptr(0))
	default:
		region := [2]uintptr{uintptr(arg.Offset()), size}
		view, err := create(q.cl.createSubBuffer, arg.Memory.Handle, 0, subBufferRegion, uintptr(unsafe.Pointer(&region)))
		if err != nil {
			return err
		}
		q.views, q.value[0], size = append(q.views, view), uint64(view), unsafe.Sizeof(view)
	}
	return q.call(q.cl.setArg, k.handle, uintptr(i), size, uintptr(unsafe.Pointer(&q.value)))
}

// releaseViews leaves the sub-buffers to the command that uses them.
func (q *queue) releaseViews() {
	for _, view := range q.views {
		q.frame.Call(q.cl.releaseBuffer, view)
	}
	q.views = q.views[:0]
}

func (q *queue) Wait(m driver.Marker) error {
	q.event = m.(*marker).event
	return q.call(q.cl.barrier, q.handle, 1, uintptr(unsafe.Pointer(&q.event)), 0)
}

func (q *queue) Record(m driver.Marker) error {
	if err := q.call(q.cl.marker, q.handle, 0, 0, uintptr(unsafe.Pointer(&q.event))); err != nil {
		return err
	}
	m.(*marker).event = q.event
	return nil
}

func (q *queue) Flush() error    { return q.call(q.cl.flush, q.handle) }
func (q *queue) Handle() uintptr { return q.handle }

func (q *queue) Close() error {
	defer q.pinner.Unpin()
	return q.call(q.cl.releaseQueue, q.handle)
}

// A marker holds an event from its record until its reset.
type marker struct{ *caller }

func (d *device) NewMarker(bool) (driver.Marker, error) { return &marker{newCaller(d.cl)}, nil }

func (m *marker) Reached() (bool, error) {
	err := m.call(m.cl.eventInfo, m.event, eventStatus, unsafe.Sizeof(m.status), uintptr(unsafe.Pointer(&m.status)), 0)
	switch {
	case err != nil || m.status > 0:
		return false, err
	case m.status < 0:
		return false, &callError{"a command died", m.status}
	}
	// A polled status does not synchronise memory. This wait does, and returns at once.
	return true, m.call(m.cl.eventWait, 1, uintptr(unsafe.Pointer(&m.event)))
}

func (m *marker) Since(start driver.Marker) (time.Duration, error) {
	began, beganErr := info[uint64](m.cl.eventTime, start.(*marker).event, eventEnded)
	ended, endedErr := info[uint64](m.cl.eventTime, m.event, eventEnded)
	return time.Duration(ended - began), cmp.Or(beganErr, endedErr)
}

func (m *marker) Reset() error {
	event := m.event
	if m.event = 0; event == 0 {
		return nil
	}
	return m.call(m.cl.releaseEvent, event)
}

func (m *marker) Close() error {
	defer m.pinner.Unpin()
	return m.Reset()
}
