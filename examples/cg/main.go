// Command cg solves Poisson's equation, -∇²u = 1, on the unit square with u = 0
// on its edge, by the method of conjugate gradients.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/kernel"
	"github.com/tidemark/tidemark/ops"
)

//go:generate go run ../../cmd/tidemark gen

// laplace sets q to -∇²p, on n by n points inside the square.
//
//tidemark:kernel out=q
func laplace(it kernel.Item, q, p []float64, n int) {
	x, y := it.X, it.Y
	neighbours := at(p, n, x-1, y) + at(p, n, x+1, y) + at(p, n, x, y-1) + at(p, n, x, y+1)
	q[y*n+x] = (4*p[y*n+x] - neighbours) * float64((n+1)*(n+1))
}

func at(p []float64, n, x, y int) float64 {
	if x < 0 || x >= n || y < 0 || y >= n {
		return 0
	}
	return p[y*n+x]
}

// advance moves u along the direction p, and its residual r to match.
//
//tidemark:kernel
func advance(it kernel.Item, u, r, p, q, rr, pq []float64) {
	alpha := rr[0] / pq[0]
	u[it.X] += alpha * p[it.X]
	r[it.X] -= alpha * q[it.X]
}

// turn makes p the next direction.
//
//tidemark:kernel
func turn(it kernel.Item, p, r, rr, rrBefore []float64) {
	p[it.X] = r[it.X] + rr[0]/rrBefore[0]*p[it.X]
}

// solve returns u on n by n points, once the residual has fallen by the factor tolerance.
func solve(ctx context.Context, device string, n int, tolerance float64) (solution []float64, iterations int, err error) {
	dev, err := tm.Open(device)
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, dev.Close()) }()
	buffer := func(length int) (b *tm.Buffer[float64]) {
		if err == nil {
			b, err = tm.NewBuffer[float64](dev, length)
		}
		return b
	}
	u, r, p, q := buffer(n*n), buffer(n*n), buffer(n*n), buffer(n*n)
	rr, rrBefore, pq := buffer(1), buffer(1), buffer(1) // dot products, which kernels read on the device
	if err != nil {
		return nil, 0, err
	}

	s, all := dev.NewStream(ctx), tm.Grid{X: n * n}
	r.Fill(s, 1) // since u starts as zeros
	p.CopyFrom(s, r)
	ops.Dot(s, rr, r, r)
	for iterations = 1; iterations <= 10*n; iterations++ {
		launchLaplace(s, tm.Grid{X: n, Y: n}, q, p, n)
		ops.Dot(s, pq, p, q)
		launchAdvance(s, all, u, r, p, q, rr, pq)
		rr, rrBefore = rrBefore, rr
		ops.Dot(s, rr, r, r)
		launchTurn(s, all, p, r, rr, rrBefore)

		squared, err := rr.Read(ctx, s) // the only wait, and the only check for errors
		if err != nil {
			return nil, 0, err
		}
		if squared[0] <= tolerance*tolerance*float64(n*n) {
			solution, err = u.Read(ctx, s)
			return solution, iterations, err
		}
	}
	return nil, 0, fmt.Errorf("no convergence in %d iterations", 10*n)
}

func main() {
	device := flag.String("device", "", "an ID from tidemark devices")
	n := flag.Int("n", 255, "the number of points along each side")
	flag.Parse()
	if *n < 1 || *n > 1<<20 {
		log.Fatalf("-n %d is out of range: give a number from 1 to %d", *n, 1<<20)
	}
	u, iterations, err := solve(context.Background(), *device, *n, 1e-8)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("u peaks at %.6f, after %d iterations\n", slices.Max(u), iterations)
}
