// Command callback is driven by callbacks alone: each one queues the next round
// of work, and the last closes the stream. Meanwhile main sleeps. Written
// against a bare driver, it hangs unless every round is flushed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/kernel"
)

//go:generate go run ../../cmd/tidemark gen

//tidemark:kernel
func collatz(_ kernel.Item, x []int32) {
	if x[0]%2 == 1 {
		x[0] = 3*x[0] + 1
	} else {
		x[0] /= 2
	}
}

func main() {
	device := flag.String("device", "", "an ID from tidemark devices")
	flag.Parse()
	steps, err := stepsToOne(*device, 27)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("27 reaches 1 in", steps, "steps")
}

func stepsToOne(device string, start int32) (steps int, err error) {
	dev, err := tm.Open(device)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, dev.Close()) }()
	x, err := tm.NewBuffer[int32](dev, 1)
	if err != nil {
		return 0, err
	}

	stream, value, finished := dev.NewStream(context.Background()), []int32{start}, make(chan error)
	var next func(error)
	next = func(err error) {
		if err != nil || value[0] == 1 {
			finished <- errors.Join(err, stream.Close())
			return
		}
		steps++
		launchCollatz(stream, tm.Grid{X: 1}, x)
		x.Download(stream, value).AfterFunc(next)
	}
	x.Upload(stream, value).AfterFunc(next)
	err = <-finished
	return steps, err
}
