package main

import (
	"fmt"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/bench/kernels"
)

const perIteration = "ns an iteration"

var solverProgram = newProgram("solver")

func solverRace(side, iterations int) race {
	return solverProgram.raceToLimit(fmt.Sprint("solver/", side), perIteration, solver(side, iterations, solverInC), side, iterations)
}

// solver is conjugate gradient on a square. Its scalars stay on the device, and
// the host reads the residual now and then. When one problem is solved it takes
// another, so that every sample has the same number of iterations.
func solver(side, iterations int, load func(rig) kernels.Solver) workload {
	const betweenReads, maxBlocks, tolerance = 10, 1024, 1e-20
	cells := side * side
	blocks := min(cells/threads, maxBlocks)
	all, oneBlock := inBlocks(blocks*threads), inBlocks(threads)
	return func(dev rig) func() sample {
		k := load(dev)
		zeros := func(n int) *doubles { return must(tm.NewBuffer[float64](dev.Device, n)) }
		x, r, p, q := zeros(cells), zeros(cells), zeros(cells), zeros(cells)
		parts, rr, alpha, beta := zeros(blocks), zeros(1), zeros(1), zeros(1)
		s, residual, problem := dev.NewStream(ctx), make([]float64, 1), 0

		return func() sample {
			var result digest
			cost := timed(iterations, nil, func() {
				for done := 0; done < iterations; done += betweenReads {
					if done == 0 || residual[0] < tolerance {
						problem++
						k.NewProblem(s, all, x, r, p, parts, uint32(problem))
						k.FirstResidual(s, oneBlock, rr, parts)
					}
					for range betweenReads {
						k.Laplacian(s, all, q, p, uint32(side))
						k.Dot(s, all, parts, p, q)
						k.FindAlpha(s, oneBlock, alpha, rr, parts)
						k.Advance(s, all, x, r, parts, p, q, alpha)
						k.FindBeta(s, oneBlock, beta, rr, parts)
						k.Redirect(s, all, p, r, beta)
					}
					check(rr.Download(s, residual).Wait(ctx))
					result.add(float32(residual[0]))
				}
			})
			addBuffer(&result, x, s)
			return sample{cost, float64(result)}
		}
	}
}
