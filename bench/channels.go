package main

import (
	"sync"
	"time"
)

// stepOnChannels is the step in plain Go. A stream is a goroutine with a channel
// of launches, and an edge is a token on another channel. Nothing is allocated.
func stepOnChannels(steps int) sample {
	type launch struct {
		out, own, other *uint32
		k               uint32
	}
	var (
		cells    [2][2][16]uint32 // a cache line each
		launches [2]chan launch
		tokens   [2]chan struct{}
		lanes    sync.WaitGroup
	)
	for lane := range launches {
		cells[0][lane][0] = uint32(1 + lane)
		launches[lane], tokens[lane] = make(chan launch, 4096), make(chan struct{}, 2)
	}

	began := time.Now()
	for lane := range launches {
		lanes.Go(func() {
			for l := range launches[lane] {
				*l.out = *l.own + l.k**l.other
				tokens[1-lane] <- struct{}{}
				<-tokens[lane]
			}
		})
	}
	for i := range 4 * steps {
		from, to := &cells[i%2], &cells[1-i%2]
		for lane, stream := range launches {
			stream <- launch{&to[lane][0], &from[lane][0], &from[1-lane][0], factor(i/4, i%4, lane)}
		}
	}
	close(launches[0])
	close(launches[1])
	lanes.Wait()
	return sample{float64(time.Since(began)) / float64(8*steps), float64(cells[0][0][0])}
}
