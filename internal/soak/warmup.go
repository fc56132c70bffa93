package main

import (
	"context"
	"errors"
	"math/rand/v2"
)

// fillCaches fills the graph caches of home and of as many visitors as are ever
// open at once. CUDA keeps memory for the most nodes that were ever alive
// together. Left to chance, that record is set late, and looks like a leak.
func fillCaches(ctx context.Context, home *site) (err error) {
	sites := []*site{home}
	for range workers {
		visitor, openErr := openSite(home.Info().ID)
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, visitor.Close()) }()
		sites = append(sites, visitor)
	}
	for _, s := range sites {
		e := &episode{random: rand.New(rand.NewPCG(1, 1)), ctx: ctx, here: s}
		e.begin()
		e.loopTooLongToCache()
		err = errors.Join(err, e.end())
	}
	return err
}

func (e *episode) loopTooLongToCache() {
	const launches, steps = 16_000, 20
	body := e.body(launches)
	for step := range uint32(steps) {
		if e.step(body, step); step == 0 {
			<-e.last.Done() // until then, nothing need have been sent
		}
		if e.here.Stats().Batched == 0 {
			return // the device has no graphs
		}
	}
}
