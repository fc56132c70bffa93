// The guide's code is appended to this program.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	tm "github.com/tidemark/tidemark"
)

func main() {
	ctx := context.Background()
	dev := must(tm.Open(""))
	defer dev.Close()
	k := must(must(dev.Compile(ctx, source)).Kernel("axpy"))
	s, x, rounds := dev.NewStream(context.Background()), must(tm.NewBuffer[float32](dev, 1)), 0
	x.Fill(s, 1)
	err := converge(ctx, s, x, func() {
		axpy(s, k, x, x, -0.5)
		rounds++
	})
	fmt.Println(rounds, "rounds", err)

	ctx, cancel := context.WithCancel(ctx)
	steps, err := runUntil(ctx, s, func() {
		axpy(s, k, x, x, 1)
		if rounds--; rounds == 0 {
			cancel()
		}
	})
	result := make([]float32, 1)
	fmt.Println(steps, "steps", err, x.Download(s, result).Wait(context.Background()), result)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
