// Command bench runs Tidemark and hand-written peers in turn, checks that their
// results agree, and prints medians, spreads and ratios. Run it from the root of
// the repository: go run ./bench [-only REGEXP].
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
)

var (
	only    = flag.String("only", "", "run only the races whose names match this `regexp`")
	samples = flag.Int("samples", 5, "timed runs of each contender")
	nbody   = flag.String("nbody", "", "a built examples/nbody, for a machine without Go")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if _, err := os.Stat(peersDir); err != nil {
		return fmt.Errorf("run it from the root of the repository: %w", err)
	}
	if scratch, err = os.MkdirTemp("", "tidemark-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	var failures []error
	for _, r := range []race{cudaRace(), watchRace()} {
		if wanted.MatchString(r.name) {
			failures = append(failures, r.run(os.Stdout))
		}
	}
	return errors.Join(failures...)
}
