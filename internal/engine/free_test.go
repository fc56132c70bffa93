package engine_test

import (
	"context"
	"sync"
	"testing"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/internal/driver/fake"
	"github.com/tidemark/tidemark/internal/testenv"
)

func TestAFreeThatWouldWaitIsPutOffUntilLongWorkEnds(t *testing.T) {
	const memory = 1 << 20
	for name, c := range map[string]struct {
		freeWaits bool
		size      int
		putOff    bool
	}{
		"a small buffer":            {true, 16, true},
		"much of the memory":        {true, memory / 4, false},
		"a driver that never waits": {false, 16, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, fake.Config{FreeWaits: c.freeWaits, Memory: memory})
			x, err := tm.NewBuffer[byte](s.dev, c.size)
			testenv.Must(t, err)
			freed := func() bool { return s.Live("memory") == len(s.counts) }
			hostStep := func() {
				testenv.Must(t, s.streams[1].Do(func(context.Context) error { return nil }).Wait(t.Context()))
			}

			began, ended := make(chan struct{}), make(chan struct{})
			end := sync.OnceFunc(func() { close(ended) })
			defer end()
			s.streams[0].Launch(s.compile(func(tm.Work) { close(began); <-ended }), one)
			<-began
			hostStep() // the scheduler reports long work before it starts a step
			testenv.Must(t, x.Close())

			if c.putOff {
				for range 200 { // which gives a wrong free its turn
					if hostStep(); freed() {
						t.Fatal("the buffer was freed during long work")
					}
				}
				end()
			}
			testenv.Eventually(t, "the buffer is freed", freed)
		})
	}
}
