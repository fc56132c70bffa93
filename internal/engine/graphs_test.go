package engine_test

import (
	"math/rand/v2"
	"testing"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/internal/testenv"
)

func TestALoopFallsIntoFewGraphsAndOnlyChangesAreRewritten(t *testing.T) {
	const steps, period = 3000, 11
	const mostGraphs, mostUpdates, mostSubmits = 40, steps * period / 4, steps * period / 20
	// When the machine stalls the kernel seems long, and batches are cut short for a
	// while. That only ever adds calls, so one undisturbed run is enough.
	var graphs, updates, submits int
	for range 20 {
		s := open(t, batching, tm.MaxInFlight(1<<16))
		loop := func() {
			for step := range uint32(steps) {
				for i := range period - 1 {
					s.launch(i%2, i%3, 1)
				}
				s.launch(0, 3, step)
			}
		}
		s.backlog(loop)
		updates, submits = s.Calls("Update"), s.Calls("Submit")
		s.backlog(loop)
		graphs, updates, submits = s.Calls("NewGraph"), s.Calls("Update")-updates, s.Calls("Submit")-submits
		if graphs <= mostGraphs && updates <= mostUpdates && submits <= mostSubmits {
			return
		}
	}
	t.Errorf("%d graphs were built, %d nodes rewritten and %d launches sent singly; want at most %d, %d and %d",
		graphs, updates, submits, mostGraphs, mostUpdates, mostSubmits)
}

func TestWorkThatNeverRepeatsIsBatchedInABoundedCache(t *testing.T) {
	s := open(t, batching)
	for seed := range uint64(300) {
		for range 6 { // which earns each shape a graph of its own
			s.backlog(func() {
				for shape, i := rand.New(rand.NewPCG(seed, 1)), 0; i < 40; i++ {
					s.launch(shape.IntN(2), shape.IntN(4), 1)
				}
			})
		}
	}
	s.atMost("graphs kept", s.Live("graph"), 128+12)
	s.atMost("launches not batched", 72_000-int(s.dev.Stats().Batched), 18_000)
	testenv.Must(t, s.program.Close())
	testenv.Eventually(t, "the program and its graphs are freed", func() bool { return s.Live("graph")+s.Live("program") == 0 })
}

func TestLoneAndLongLaunchesAreNotBatched(t *testing.T) {
	lone, long, off := open(t, batching), open(t, allLong), open(t, batching, tm.Batching(false))
	for range 100 {
		<-lone.launch(0, 0, 1).Done()
	}
	for _, s := range []*setup{long, off} {
		s.backlog(func() {
			for i := range 500 {
				s.launch(i%2, i%2, 1)
			}
		})
	}
	if n := lone.Calls("LaunchGraph") + long.Calls("LaunchGraph") + off.Calls("LaunchGraph"); n > 0 {
		t.Errorf("%d graphs were launched", n)
	}
}
