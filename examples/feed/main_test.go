package main

import (
	"math"
	"testing"

	"github.com/tidemark/tidemark/examples/internal/exampletest"
)

func TestEveryBatchArrives(t *testing.T) {
	exampletest.EachDevice(t, func(t *testing.T, device string) {
		// The standard error is 0.0009, and one batch of zeros would add 0.009.
		if pi, err := estimate(t.Context(), device, 100); math.Abs(pi-math.Pi) > 0.005 || err != nil {
			t.Errorf("π is %v: %v", pi, err)
		}
	})
}
