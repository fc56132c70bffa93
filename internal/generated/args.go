package generated

import (
	"reflect"
	"structs"

	"github.com/tidemark/tidemark/internal/driver"
)

// A Report is where one launch tells of its fault. It is tm_own_report in common.h.
// The first of a batch's reports belongs to no launch, and says whether any has failed.
type Report struct {
	_ structs.HostLayout
	// Fault is an index into Kernel.Faults plus one, or zero for none.
	Fault uint32
	_     uint32
	A, B  int64
}

// AppendArgs appends what the C of k takes for op: the grid, where to report if k
// has checks, and then op's own arguments, with the size after each buffer.
func (k *Kernel) AppendArgs(args []driver.Arg, op *driver.Op, reports *driver.Memory, slot int) []driver.Arg {
	size := &op.Grid.Size
	args = append(args, number(size[0]), number(size[1]), number(size[2]))
	if len(k.Faults) > 0 {
		args = append(args, driver.Range(reports, 0, reports.Size), number(slot))
	}
	for i := range op.Args {
		if args = append(args, op.Args[i]); op.Args[i].Kind == driver.BufferArg {
			args = append(args, number(op.Args[i].Size))
		}
	}
	return args
}

func number(n int) driver.Arg {
	return driver.Arg{Kind: driver.ValueArg, Size: 8, Word: uint64(n), Scalar: uint8(reflect.Int64), Align: 8}
}
