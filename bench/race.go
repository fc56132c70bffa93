package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	tm "github.com/tidemark/tidemark"
)

// A race is one workload on one device. Ratios are to its first contender.
type race struct {
	name, unit string
	device     string
	// turns is how often each contender runs, if more than once. Taking turns
	// spreads the machine's noise over all of them.
	turns      int
	contenders []contender
}

type contender struct {
	name string
	run  func() ([]sample, error)
}

// A sample is one timed run, with a result that all contenders must agree on.
type sample struct{ cost, result float64 }

// errAbsent marks a contender that this machine cannot run.
var errAbsent = errors.New("not run")

func (r race) run(out io.Writer) error {
	dev, err := tm.Open(r.device)
	if err != nil {
		fmt.Fprintf(out, "\n%s: not run, for want of the device %s\n", r.name, r.device)
		return nil
	}
	fmt.Fprintf(out, "\n%s on %s (%s), %s\n", r.name, dev.Info().Name, dev.Info().Driver, r.unit)
	if err := dev.Close(); err != nil {
		return err
	}

	var first *sample
	results, errs := r.takeTurns()
	for i, c := range r.contenders {
		runs, err := results[i], errs[i]
		if errors.Is(err, errAbsent) {
			fmt.Fprintf(out, "  %-34s %v\n", c.name, err)
			continue
		} else if err != nil {
			return fmt.Errorf("%s, %s: %w", r.name, c.name, err)
		}
		slices.SortFunc(runs, func(a, b sample) int { return cmp.Compare(a.cost, b.cost) })
		median := runs[len(runs)/2]
		first = cmp.Or(first, &median)
		for _, s := range runs {
			if !(math.Abs(s.result-first.result) <= 1e-9*math.Abs(first.result)) {
				return fmt.Errorf("%s, %s: the result is %v, not %v", r.name, c.name, s.result, first.result)
			}
		}
		fmt.Fprintf(out, "  %-34s %10.1f  (%.1f to %.1f)  %.2f×\n", c.name, median.cost, runs[0].cost, runs[len(runs)-1].cost, median.cost/first.cost)
	}
	return nil
}

func (r race) takeTurns() (results [][]sample, errs []error) {
	results, errs = make([][]sample, len(r.contenders)), make([]error, len(r.contenders))
	for range max(1, r.turns) {
		for i, c := range r.contenders {
			if errs[i] == nil {
				var runs []sample
				runs, errs[i] = c.run()
				results[i] = append(results[i], runs...)
			}
		}
	}
	return results, errs
}
