package compare

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/tidemark/tidemark"
)

// patience bounds one kernel, so that an endless loop is reported.
const patience = 2 * time.Minute

type options struct {
	device           string
	seed             uint64
	kernels, workers int
	verbose, corrupt bool
}

// Main checks the cases as the command line says, and exits with 1 on a mismatch.
func Main(cases []Case) {
	var o options
	flag.StringVar(&o.device, "device", "cpu", "the device's `ID`")
	flag.Uint64Var(&o.seed, "seed", 0, "start at the kernel of this seed")
	flag.IntVar(&o.kernels, "kernels", len(cases), "run at most so many")
	flag.IntVar(&o.workers, "j", runtime.GOMAXPROCS(0), "how many kernels to compile and run at once")
	flag.BoolVar(&o.verbose, "v", false, "name each kernel as it starts, to find one that crashes the process")
	flag.BoolVar(&o.corrupt, "corrupt", false, "flip a bit of each result, to see the comparison fail")
	flag.Parse()
	cases = slices.DeleteFunc(cases, func(c Case) bool { return c.Seed < o.seed })
	slices.SortFunc(cases, func(a, b Case) int { return cmp.Compare(a.Seed, b.Seed) })
	if err := o.run(cases[:min(len(cases), max(o.kernels, 0))]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (o options) run(cases []Case) error {
	dev, err := tidemark.Open(o.device)
	if err != nil {
		return err
	}
	var (
		all                              sync.WaitGroup
		counting                         sync.Mutex
		ran, skipped, faults, mismatches int
	)
	turns := make(chan struct{}, max(o.workers, 1))
	for _, c := range cases {
		if c.Float64 && !dev.Info().Float64 {
			skipped++
			continue
		}
		turns <- struct{}{}
		if ran++; o.verbose {
			fmt.Println(c.name())
		}
		all.Go(func() {
			defer func() { <-turns }()
			ctx, cancel := context.WithTimeout(context.Background(), patience)
			defer cancel()
			faulted, err := c.check(ctx, dev, o.corrupt)
			counting.Lock()
			defer counting.Unlock()
			if faults += faulted; err != nil {
				mismatches++
				fmt.Printf("MISMATCH %s (-seed %d): %v\n", c.name(), c.Seed, err)
			}
		})
	}
	all.Wait()
	fmt.Printf("%s (%s): %d kernels, %d mismatches, %d skipped for want of float64; %d launches failed where plain Go panics\n",
		dev.Info().ID, dev.Info().Name, ran, mismatches, skipped, faults)
	if mismatches > 0 {
		return errors.New("the device and plain Go disagree") // Close would wait for an endless loop
	}
	return dev.Close()
}
