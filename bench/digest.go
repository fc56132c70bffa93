package main

import (
	"errors"
	"math"
	"slices"

	tm "github.com/tidemark/tidemark"
)

// A digest makes one result of many numbers, so that an error in any of them
// shows. The peers make theirs with fold, in peers/program.h.
type digest uint32

func (d *digest) add(value float32) { *d = 31**d + digest(math.Float32bits(value)) }

// addBuffer adds all of x. It refuses contents on which wrong programs would agree too.
func addBuffer[T float32 | float64](d *digest, x *tm.Buffer[T], s *tm.Stream) {
	values := make([]T, x.Len())
	check(x.Download(s, values).Wait(ctx))
	if spread := float64(slices.Max(values) - slices.Min(values)); spread == 0 || math.IsNaN(spread) || math.IsInf(spread, 0) {
		check(errors.New("the results are all equal, or not all finite"))
	}
	for _, value := range values {
		d.add(float32(value))
	}
}
