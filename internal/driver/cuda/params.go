package cuda

import (
	"encoding/binary"
	"errors"
	"runtime"
	"structs"
	"unsafe"

	"github.com/tidemark/tidemark/internal/driver"
)

// nodeParams is the C description of a graph's kernel node.
type nodeParams struct {
	_           structs.HostLayout
	function    uintptr
	grid, block [3]uint32
	shared      uint32
	params      uintptr
	_           [3]uintptr // other ways to give the parameters and the function
}

// launchConfig is the C description of a launch that has attributes, with room for one.
type launchConfig struct {
	_           structs.HostLayout
	grid, block [3]uint32
	shared      uint32
	stream      uintptr
	attributes  uintptr
	count       uint32
	attribute   launchAttribute
}

type launchAttribute struct {
	_     structs.HostLayout
	id    uint32
	value [8]uint64 // a union, whose first member is an int
}

const (
	maxParams     = 1024
	maxParamBytes = 32 << 10 // the most that any CUDA release takes
)

// params is pinned memory in which one launch at a time is laid out for C.
type params struct {
	node     nodeParams
	early    launchConfig // for a launch that starts early
	pointers [maxParams]uintptr
	// values is twice the limit, so that a driver which reads a parameter as
	// larger than it was given stays inside it.
	values [2 * maxParamBytes]byte
	pinner *runtime.Pinner
}

func newParams() *params {
	p := &params{pinner: new(runtime.Pinner)}
	p.pinner.Pin(p)
	p.node.params = uintptr(unsafe.Pointer(&p.pointers))
	p.early.attributes, p.early.count = uintptr(unsafe.Pointer(&p.early.attribute)), 1
	p.early.attribute.id, p.early.attribute.value[0] = launchStartsEarly, 1
	// Old drivers do not reveal a kernel's parameters, and may read more than were given.
	for i := range p.pointers {
		p.pointers[i] = uintptr(unsafe.Pointer(&p.values))
	}
	return p
}

var errTooManyParams = errors.New("the arguments are more than CUDA takes: pass large ones in a buffer")

// fill lays out op, and returns a pinned description of it.
func (p *params) fill(op *driver.Op) (*nodeParams, error) {
	n, k := &p.node, op.Kernel.(*kernel)
	n.function, n.shared = k.function, 0
	for axis := range 3 {
		n.grid[axis], n.block[axis] = uint32(op.Grid.Groups(axis)), uint32(op.Grid.Group[axis])
	}
	if err := k.fitClusters(&n.grid); err != nil {
		return nil, err
	}
	count, used := 0, 0
	for i := range op.Args {
		arg, size := &op.Args[i], 8
		switch {
		case arg.Kind == driver.LocalArg:
			n.shared += uint32(arg.Size)
			continue
		case count == maxParams || used >= maxParamBytes || arg.Kind == driver.ValueArg && arg.Size > maxParamBytes:
			return nil, errTooManyParams
		case arg.Kind == driver.BufferArg:
			binary.NativeEndian.PutUint64(p.values[used:], uint64(arg.Address()))
		default:
			size = copy(p.values[used:], op.Value(i))
		}
		p.pointers[count] = uintptr(unsafe.Pointer(&p.values[used]))
		count, used = count+1, used+(size+7)&^7
	}
	return n, nil
}
