package main

import (
	"fmt"

	tm "github.com/tidemark/tidemark"
)

var solverProgram = newProgram("solver")

func solverRace(side, iterations int) race {
	return solverProgram.race(fmt.Sprint("solver/", side), "ns an iteration", solver(side, iterations), side, iterations)
}

// solver is conjugate gradient on a square. Its scalars stay on the device, and
// the host reads the residual now and then. When one problem is solved it takes
// another, so that every sample has the same number of iterations.
func solver(side, iterations int) workload {
	const betweenReads, maxBlocks, tolerance = 10, 1024, 1e-20
	cells := side * side
	blocks := min(cells/threads, maxBlocks)
	all, oneBlock := inBlocks(blocks*threads), inBlocks(threads)
	return func(dev rig) func() sample {
		newProblem, firstResidual := dev.kernel("new_problem"), dev.kernel("first_residual")
		laplacian, dot, findAlpha := dev.kernel("laplacian"), dev.kernel("dot"), dev.kernel("find_alpha")
		advance, findBeta, redirect := dev.kernel("advance"), dev.kernel("find_beta"), dev.kernel("redirect")
		doubles := func(n int) *tm.Buffer[float64] { return must(tm.NewBuffer[float64](dev.Device, n)) }
		x, r, p, q := doubles(cells), doubles(cells), doubles(cells), doubles(cells)
		parts, rr, alpha, beta := doubles(blocks), doubles(1), doubles(1), doubles(1)
		s, residual, problem := dev.NewStream(ctx), make([]float64, 1), 0

		return func() sample {
			var result digest
			cost := timed(iterations, nil, func() {
				for done := 0; done < iterations; done += betweenReads {
					if done == 0 || residual[0] < tolerance {
						problem++
						s.Launch(newProblem, all, tm.Out(x), tm.Out(r), tm.Out(p), tm.Out(parts), integer(cells), integer(problem))
						s.Launch(firstResidual, oneBlock, tm.Out(rr), tm.In(parts), integer(blocks))
					}
					for range betweenReads {
						s.Launch(laplacian, all, tm.Out(q), tm.In(p), integer(side))
						s.Launch(dot, all, tm.Out(parts), tm.In(p), tm.In(q), integer(cells))
						s.Launch(findAlpha, oneBlock, tm.Out(alpha), tm.In(rr), tm.In(parts), integer(blocks))
						s.Launch(advance, all, tm.InOut(x), tm.InOut(r), tm.Out(parts), tm.In(p), tm.In(q), tm.In(alpha), integer(cells))
						s.Launch(findBeta, oneBlock, tm.Out(beta), tm.InOut(rr), tm.In(parts), integer(blocks))
						s.Launch(redirect, all, tm.InOut(p), tm.In(r), tm.In(beta), integer(cells))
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
