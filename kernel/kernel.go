// Package kernel is what a kernel written in Go may call. Mark a function, and
// "tidemark gen" writes a launcher that runs it on CUDA, OpenCL or the CPU:
//
//	//go:generate go tool tidemark gen
//
//	//tidemark:kernel
//	func axpy(it kernel.Item, y, x []float32, a float32) { y[it.X] += a * x[it.X] }
//
//	launchAxpy(s, tidemark.Grid{X: y.Len()}, y, x, 2)
//
// A kernel that does not use its group is an ordinary function, which a test may
// call with an [Item] literal. docs/kernels.md defines the language.
package kernel

// An Item is one run of a kernel, and is the kernel's first parameter.
type Item struct {
	// X, Y and Z are the item's place in the grid.
	X, Y, Z int
	// Grid is the grid's size, Local the item's place in its group, Group the
	// group's place among the groups, and GroupSize the group's size. A kernel that
	// uses any of the last three runs whole groups, and its Grid is rounded up.
	Grid, Local, Group, GroupSize [3]int
}

// Float is the floating-point types.
type Float interface{ ~float32 | ~float64 }

// Atomic is the numbers of 32 and 64 bits.
type Atomic interface {
	~int32 | ~int64 | ~uint32 | ~uint64 | Float
}

// Number is the fixed-size integers and floats.
type Number interface {
	~int8 | ~int16 | ~uint8 | ~uint16 | Atomic
}

// WarpSize is how many items [WarpSum] adds together, on every device.
const WarpSize = 32

// calledDirectly is always true, since generated code never calls the functions below.
// If they plainly always panicked, linters would take the rest of a kernel for dead code.
var calledDirectly = true

func needGroup[T any]() (none T) {
	if calledDirectly {
		panic("kernel: a kernel that uses its group cannot be called directly: use its launcher, on the cpu device in a test")
	}
	return none
}

// Barrier waits until all items of the group have come here. After it they see
// each other's writes. Either all items of a group reach it, or none does.
func (Item) Barrier() { needGroup[bool]() }

// Shared returns memory that the items of a group have in common, and that starts
// as zeros: Shared[[256]float32](it). Each call has its own, and none may be in a loop.
func Shared[A any](Item) *A { return needGroup[*A]() }

// GroupSum gives each item the sum of all the group's values, and is also a
// Barrier. It takes each [WarpSum], and adds those from first to last, so every
// device gives the same bits.
func GroupSum[T Number](Item, T) T { return needGroup[T]() }

// GroupMin gives each item the least of the group's values, as min would, and is also a Barrier.
func GroupMin[T Number](Item, T) T { return needGroup[T]() }

// GroupMax gives each item the greatest of the group's values, as max would, and is also a Barrier.
func GroupMax[T Number](Item, T) T { return needGroup[T]() }

// WarpSum gives each item the sum of its warp's values. A group's items, with X
// varying fastest, are cut into warps of [WarpSize]. The sum adds the second half
// of the warp to the first, then the second quarter to the first, and so on.
//
// All items of the group must reach it, but it is no Barrier, and on CUDA costs far less.
func WarpSum[T Number](Item, T) T { return needGroup[T]() }
