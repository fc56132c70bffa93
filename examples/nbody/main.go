// Command nbody simulates gravity between a few bodies: 22 tiny, dependent
// kernels a step, for hundreds of thousands of steps. Start at simulation.go.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"time"

	tm "github.com/tidemark/tidemark"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// execute is the command, and returns its exit code.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	o, err := parseOptions(args, stderr)
	code := 2
	if err == nil {
		code, err = 1, runAndReport(ctx, o, stdout, stderr)
	}
	switch {
	case err == nil || errors.Is(err, flag.ErrHelp):
		return 0
	case errors.Is(err, errUsage):
		return 2
	case errors.Is(err, errInterrupted):
		code = 130
	}
	fmt.Fprintln(stderr, "nbody:", err)
	return code
}

var errInterrupted = errors.New("interrupted")

func runAndReport(ctx context.Context, o options, stdout, stderr io.Writer) (err error) {
	if o.plot != "" {
		if err := checkWritable(o.plot); err != nil {
			return fmt.Errorf("--plot: %w", err)
		}
	}
	dev, err := tm.Open(o.device)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := dev.Close(); err == nil {
			err = closeErr
		}
	}()

	simulate := simulateIn[float64]
	if !dev.Info().Float64 {
		simulate = simulateIn[float32]
	}
	r, err := simulate(ctx, dev, o, stderr)
	if r != nil && o.plot != "" {
		if err := os.WriteFile(o.plot, plot(o.system.bodies, r.history), 0o666); err != nil {
			return err
		}
	}
	switch {
	case ctx.Err() != nil && r == nil:
		return fmt.Errorf("%w before the first step", errInterrupted)
	case ctx.Err() != nil && err != nil:
		return fmt.Errorf("%w after %d of %d steps", errInterrupted, r.steps, o.steps)
	case err != nil:
		return err
	}
	return report(stdout, o, dev, r)
}

// A result is as much of a run as was done.
type result struct {
	steps    int
	launches int64
	took     time.Duration
	end      system
	history  []vector // rows of every body's position
}

// simulateIn runs the simulation in the precision R.
func simulateIn[R float](ctx context.Context, dev *tm.Device, o options, stderr io.Writer) (*result, error) {
	n := len(o.system.bodies)
	rows := max(1, min(o.steps, 5000, 200_000/n))
	sim, err := newSimulation[R](ctx, dev, o.system, o.system.dt, rows)
	if err != nil {
		return nil, err
	}

	setup := dev.Stats().Completed
	launches := func() int64 {
		stats := dev.Stats()
		return stats.Completed - stats.Failed - setup
	}
	steps := func() int { return min(o.steps, int(launches())/launchesPerStep[o.method]) }
	stopBar, start := showProgress(stderr, o.steps, steps), time.Now()
	runErr := sim.run(context.WithoutCancel(ctx), o.method, o.steps, rows)
	r := &result{steps: steps(), launches: launches(), took: time.Since(start), end: o.system}
	stopBar()

	state, err := fetch(dev, sim.x, sim.v, sim.historyX)
	if err != nil {
		return nil, cmp.Or(runErr, err)
	}
	r.end.bodies = slices.Clone(o.system.bodies)
	for i := range r.end.bodies {
		r.end.bodies[i].Position, r.end.bodies[i].Velocity = state[0][i], state[1][i]
	}
	r.history = state[2][:n*(r.steps*rows/max(1, o.steps))]
	return r, runErr
}

// checkWritable fails before a long run rather than after it.
func checkWritable(path string) error {
	_, statErr := os.Stat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if err = file.Close(); statErr != nil {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}
