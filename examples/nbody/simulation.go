package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	tm "github.com/tidemark/tidemark"
)

type float interface{ float32 | float64 }

type precision string

const (
	single precision = "single"
	double precision = "double"
)

func precisionOf[R float]() precision {
	if _, ok := any(R(0)).(float32); ok {
		return single
	}
	return double
}

// A simulation holds the state of n bodies on a device. Vectors are stored as
// 3n numbers: x, y and z of the first body, then of the second, and so on.
type simulation[R float] struct {
	a, b *tm.Stream // a works on velocities, and b on positions

	mass, x, v         *tm.Buffer[R]    // mass is multiplied by G
	pull               *tm.Buffer[R]    // of each body on each
	trialX, trialV     [4]*tm.Buffer[R] // the state that each stage starts from
	dx, dv             [4]*tm.Buffer[R] // the change over dt, by each stage's estimate
	historyX, historyV *tm.Buffer[R]

	square, vector tm.Grid // n by n, and 3n
	dt             R
	steps, rows    int // of the whole run, and of its history
}

// rk4 queues one step of the classical Runge-Kutta method. It waits for nothing
// and names no event: the buffers order the two streams.
func (s *simulation[R]) rk4() {
	x, v, dx, dv := s.trialX, s.trialV, s.dx, s.dv
	for stage := range dx {
		s.accelerate(dv[stage], x[stage])
		launchScale(s.b, s.vector, dx[stage], v[stage], s.dt)
		switch stage {
		case 0, 1:
			launchAddHalf(s.a, s.vector, v[stage+1], s.v, dv[stage])
			launchAddHalf(s.b, s.vector, x[stage+1], s.x, dx[stage])
		case 2:
			launchAdd(s.a, s.vector, v[stage+1], s.v, dv[stage])
			launchAdd(s.b, s.vector, x[stage+1], s.x, dx[stage])
		}
	}
	launchAddWeighted(s.a, s.vector, s.v, dv[0], dv[1], dv[2], dv[3])
	launchAddWeighted(s.b, s.vector, s.x, dx[0], dx[1], dx[2], dx[3])
}

// euler queues one step of the symplectic Euler method.
func (s *simulation[R]) euler() {
	s.accelerate(s.dv[0], s.x)
	launchAdd(s.a, s.vector, s.v, s.v, s.dv[0])
	launchScale(s.b, s.vector, s.dx[0], s.v, s.dt)
	launchAdd(s.b, s.vector, s.x, s.x, s.dx[0])
}

// fewBodies is how many have pulls that fit in a CPU's nearest caches.
const fewBodies = 64

// accelerate sets dv to the change in velocity over dt, at the positions x.
func (s *simulation[R]) accelerate(dv, x *tm.Buffer[R]) {
	launchPairs(s.a, s.square, s.pull, x, s.mass)
	if s.mass.Len() <= fewBodies {
		launchRowSums(s.a, s.vector, dv, s.pull, s.dt)
	} else {
		launchRowSumsInStep(s.a, s.vector, dv, s.pull, s.dt)
	}
}

// remember copies the state into a row of the history.
func (s *simulation[R]) remember(row int) {
	launchRecord(s.a, s.vector, s.historyV, s.v, row)
	launchRecord(s.b, s.vector, s.historyX, s.x, row)
}

// launchesPerStep counts those of each method, with remember's.
var launchesPerStep = map[string]int{"rk4": 22, "euler": 7}

// run queues the steps after the first done, for as long as mayGoOn allows, and
// waits once, at the end. The streams block the loop whenever it is too far ahead
// of the device.
func (s *simulation[R]) run(ctx context.Context, method string, done int, mayGoOn func(queued int) bool) (queued int, err error) {
	step := s.rk4
	if method == "euler" {
		step = s.euler
	}
	for queued = done; queued < s.steps && s.a.Err() == nil && mayGoOn(queued); queued++ {
		step()
		s.remember(finishedRows(queued, s.steps, s.rows))
	}
	return queued, cmp.Or(s.a.Sync(ctx), s.b.Sync(ctx))
}

// newSimulation compiles the kernels and uploads the state. Cancelling ctx
// stops the streams, and ahead, unless zero, limits the work that each holds.
// Closing the device frees everything.
func newSimulation[R float](ctx context.Context, dev *tm.Device, sys system, from progress, steps, rows int, ahead time.Duration) (*simulation[R], error) {
	err := compileKernels[R](ctx, dev)
	buffer := func(length int) (b *tm.Buffer[R]) {
		if err == nil {
			b, err = tm.NewBuffer[R](dev, length)
		}
		return b
	}

	n := len(sys.bodies)
	s := &simulation[R]{
		a: dev.NewStream(ctx, tm.Named("velocities"), tm.Ahead(ahead)),
		b: dev.NewStream(ctx, tm.Named("positions"), tm.Ahead(ahead)),

		pull: buffer(3 * n * n), mass: buffer(n), x: buffer(3 * n), v: buffer(3 * n),
		historyX: buffer(3 * n * rows), historyV: buffer(3 * n * rows),

		square: tm.Grid{X: n, Y: n}, vector: tm.Grid{X: 3 * n}, dt: R(sys.dt),
		steps: steps, rows: rows,
	}
	for stage := range s.dx {
		s.dx[stage], s.dv[stage], s.trialX[stage], s.trialV[stage] = buffer(3*n), buffer(3*n), s.x, s.v
		if stage > 0 {
			s.trialX[stage], s.trialV[stage] = buffer(3*n), buffer(3*n)
		}
	}
	if err != nil {
		return nil, err
	}

	var mass []R
	for _, body := range sys.bodies {
		mass = append(mass, R(sys.g*body.Mass))
	}
	upload := func(b *tm.Buffer[R], vectors []vector) {
		numbers := make([]R, b.Len())
		for i, v := range vectors {
			numbers[3*i], numbers[3*i+1], numbers[3*i+2] = R(v[0]), R(v[1]), R(v[2])
		}
		b.Upload(s.a, numbers)
	}
	s.mass.Upload(s.a, mass)
	upload(s.x, from.positions)
	upload(s.v, from.velocities)
	if len(from.history) > 0 {
		upload(s.historyX, from.history)
	}
	return s, s.a.Sync(ctx)
}

// compileKernels keeps compiling out of the run's time, where first launches would put it.
func compileKernels[R float](ctx context.Context, dev *tm.Device) error {
	for _, compile := range []func(context.Context, *tm.Device) error{
		compilePairs[R], compileRowSums[R], compileRowSumsInStep[R], compileScale[R],
		compileAddHalf[R], compileAdd[R], compileAddWeighted[R], compileRecord[R],
	} {
		if err := compile(ctx, dev); err != nil {
			return err
		}
	}
	return nil
}

// progressAt takes the downloads of x, v and historyX after some steps.
func (s *simulation[R]) progressAt(steps int, state [][]vector) progress {
	finished := s.mass.Len() * finishedRows(steps, s.steps, s.rows)
	return progress{steps: steps, positions: state[0], velocities: state[1], history: state[2][:finished]}
}

// fetch downloads buffers of vectors as they are, even after a cancelled run.
func fetch[R float](dev *tm.Device, buffers ...*tm.Buffer[R]) ([][]vector, error) {
	for _, b := range buffers {
		b.ClearErr()
	}
	return download(dev, buffers...)
}

// download reads buffers of vectors on a stream of its own.
func download[R float](dev *tm.Device, buffers ...*tm.Buffer[R]) ([][]vector, error) {
	ctx := context.Background()
	stream := dev.NewStream(ctx)
	numbers := make([][]R, len(buffers))
	for i, b := range buffers {
		numbers[i] = make([]R, b.Len())
		b.Download(stream, numbers[i])
	}
	if err := errors.Join(stream.Sync(ctx), stream.Close()); err != nil {
		return nil, err
	}

	vectors := make([][]vector, len(buffers))
	for i, flat := range numbers {
		for ; len(flat) > 0; flat = flat[3:] {
			vectors[i] = append(vectors[i], vector{float64(flat[0]), float64(flat[1]), float64(flat[2])})
		}
	}
	return vectors, nil
}
