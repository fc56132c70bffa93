package ops

import "github.com/tidemark/tidemark/kernel"

// A notice passes one total from a group to others. It starts as zeros, and posting
// changes just one of its words. So nothing needs the fences of AtomicStore and
// AtomicLoad, for which a GPU would wait until its earlier writes have landed.
type notice[T kernel.Atomic] struct {
	total T
	// flag is set for a total of zero, which would not show otherwise.
	flag uint32
}

func (n *notice[T]) post(total T) {
	if total == 0 {
		kernel.AtomicAdd(&n.flag, 1)
	} else {
		kernel.CompareAndSwap(&n.total, 0, total)
	}
}

// await returns the total once it is posted. floor is the lowest T, with which AtomicMax only reads.
func (n *notice[T]) await(floor T) T {
	for {
		if total := kernel.AtomicMax(&n.total, floor); total != 0 || kernel.AtomicMax(&n.flag, 0) != 0 {
			return total
		}
	}
}

// lowest returns the least integer of its type, or minus infinity.
func lowest[T kernel.Atomic]() (x T) {
	if x-1 > 0 {
		return 0
	}
	for x--; x*2 < x; {
		x *= 2
	}
	return x
}
