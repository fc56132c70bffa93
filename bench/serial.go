package main

import "time"

// stepInALoop is the step with no concurrency: the cost of its arithmetic alone.
func stepInALoop(steps int) sample {
	x, y := uint32(1), uint32(2)
	began := time.Now()
	for i := range 4 * steps {
		x, y = x+factor(i/4, i%4, 0)*y, y+factor(i/4, i%4, 1)*x
	}
	return sample{float64(time.Since(began)) / float64(8*steps), float64(x)}
}
