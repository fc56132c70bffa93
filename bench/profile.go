package main

import (
	"context"
	"errors"
	"os"
	"runtime/pprof"
)

// startProfile writes a processor profile to path until stop is called.
func startProfile(path string) (stop func() error, err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, nil
}

// runLabelled runs c with labels, so that pprof's -tagfocus can pick it out of a profile.
func (c contender) runLabelled(raceName string) (taken []sample, err error) {
	pprof.Do(ctx, pprof.Labels("race", raceName, "contender", c.name), func(context.Context) { taken, err = c.run() })
	return taken, err
}
