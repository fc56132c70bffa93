package driver

import (
	"time"
	"unsafe"
)

// OpKind says what an Op does.
type OpKind uint8

// The kinds of Op. Copies and fills are never empty.
const (
	Launch   OpKind = iota // Kernel over Grid with Args
	Upload                 // Host to Args[0]
	Download               // Args[0] to Host
	Copy                   // Args[1] to Args[0]
	Fill                   // the value Args[1], repeated over Args[0]
)

// An Op is one piece of work for a queue.
type Op struct {
	Kind OpKind
	// Short says that the work is believed too brief to share out.
	Short bool
	// MayBlock says that a copy comes from a goroutine that can wait for it. Only
	// then may Host be ordinary Go memory, or an address break Traits.CopyAlign.
	MayBlock bool
	Kernel   Kernel
	Args     []Arg
	Ticket   Ticket
	Grid     Grid
	Host     []byte
	// Busy is set by a HostDevice that shares a launch out: the time that all
	// cores together spent on it.
	Busy time.Duration
}

// A Ticket lets the engine follow each Op on a HostDevice.
type Ticket interface {
	// Begin is called when the Op's turn comes. If it returns false, the Op is
	// skipped and End is not called.
	Begin() bool
	End(error)
}

// A Grid counts work-items along each axis. Every figure is positive, but for
// Group on a HostDevice, which may be zero.
type Grid struct {
	Size, Group [3]int
}

// Items returns the number of work-items.
func (g *Grid) Items() int { return g.Size[0] * g.Size[1] * g.Size[2] }

// Groups returns the number of whole groups that cover an axis.
func (g *Grid) Groups(axis int) int { return (g.Size[axis]-1)/g.Group[axis] + 1 }

// ArgKind says what an Arg holds.
type ArgKind uint8

// The kinds of Arg.
const (
	BufferArg ArgKind = iota + 1
	ValueArg
	LocalArg
)

func (k ArgKind) String() string {
	return [...]string{"nothing", "a buffer", "a value", "local memory"}[k]
}

// An Arg is a range of device memory, a value, or a size of local memory. Args
// that are == mean the same.
type Arg struct {
	Memory *Memory
	Size   int       // bytes
	Words  [4]uint64 // a buffer's offset, a small value, or a large value's hash
	Large  *byte     // a value that does not fit in Words
	Kind   ArgKind
	// Scalar is a value's reflect.Kind, and Align its alignment.
	Scalar, Align uint8
}

// Range returns the Arg for size bytes of m.
func Range(m *Memory, offset, size int) Arg {
	return Arg{Kind: BufferArg, Memory: m, Size: size, Words: [4]uint64{uint64(offset)}}
}

// Offset returns where a buffer's range starts, in bytes.
func (a *Arg) Offset() int { return int(a.Words[0]) }

// Address returns where a buffer's range starts, if its Memory is not Opaque.
func (a *Arg) Address() uintptr { return a.Memory.Handle + uintptr(a.Words[0]) }

// Contents returns a buffer's range on a device that uses Go memory.
func (a *Arg) Contents() []byte { return a.Memory.Bytes[a.Offset():][:a.Size] }

// Value returns a value's bytes, which the caller must not change.
func (a *Arg) Value() []byte {
	if a.Large != nil {
		return unsafe.Slice(a.Large, a.Size)
	}
	return (*[unsafe.Sizeof(a.Words)]byte)(unsafe.Pointer(&a.Words))[:a.Size]
}

// Repeat fills dst with copies of pattern.
func Repeat(dst, pattern []byte) {
	for filled := copy(dst, pattern); filled < len(dst); {
		filled += copy(dst[filled:], dst[:filled])
	}
}
