// Package kernels has the real programs' kernels in Go. They follow those in
// ../peers/*.cu operation for operation, and so give the same bits as those do
// when built with --fmad=false.
package kernels

import (
	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/kernel"
)

//go:generate go run ../../cmd/tidemark gen

const threads, warp = 256, kernel.WarpSize

type (
	floats  = *tm.Buffer[float32]
	doubles = *tm.Buffer[float64]
)

// noise is a number from -1 to 1 that looks random.
func noise(seed, i uint32) float32 {
	bits := i + seed*0x9e3779b9
	bits = (bits ^ bits>>16) * 0x85ebca6b
	bits = (bits ^ bits>>13) * 0xc2b2ae35
	return float32(int32(bits^bits>>16)) / (1 << 31)
}

// Randomize fills x with numbers from -0.1 to 0.1.
//
//tidemark:kernel out=x
func Randomize(it kernel.Item, x []float32, seed uint32) { x[it.X] = 0.1 * noise(seed, uint32(it.X)) }
