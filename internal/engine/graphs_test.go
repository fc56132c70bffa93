package engine_test

import (
	"math/rand/v2"
	"testing"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/internal/testenv"
)

func TestALoopFallsIntoFewGraphsAndOnlyChangesAreRewritten(t *testing.T) {
	s := open(t, batching, tm.MaxInFlight(1<<16))
	const steps, period = 3000, 11
	loop := func() {
		for step := range uint32(steps) {
			for i := range period - 1 {
				s.launch(i%2, i%3, 1)
			}
			s.launch(0, 3, step)
		}
	}
	s.backlog(loop)
	updates, submits := s.Calls("Update"), s.Calls("Submit")
	s.backlog(loop)
	s.atMost("graphs built", s.Calls("NewGraph"), 40)
	s.atMost("nodes rewritten", s.Calls("Update")-updates, steps*period/4)
	s.atMost("launches sent singly", s.Calls("Submit")-submits, steps*period/20)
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
