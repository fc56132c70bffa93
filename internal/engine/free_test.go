package engine_test

import (
	"io"
	"runtime"
	"sync"
	"testing"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/internal/driver/fake"
	"github.com/tidemark/tidemark/internal/testenv"
)

func TestAFreeThatWouldWaitIsPutOffUntilNothingRuns(t *testing.T) {
	const memory = 1 << 20
	buffer := func(d *tm.Device, size int) (io.Closer, error) { return tm.NewBuffer[byte](d, size) }
	hostBuffer := func(d *tm.Device, size int) (io.Closer, error) { return tm.NewHostBuffer[byte](d, size) }
	program := func(d *tm.Device, _ int) (io.Closer, error) { return d.Compile(t.Context(), source) }
	for name, c := range map[string]struct {
		make      func(*tm.Device, int) (io.Closer, error)
		free      string // the driver's call
		size      int
		freeWaits bool
		putOff    bool
	}{
		"a buffer":                  {buffer, "Free", memory / 2, true, true},
		"a program":                 {program, "CloseProgram", 0, true, true},
		"a small host buffer":       {hostBuffer, "FreeHost", 16, true, true},
		"a large host buffer":       {hostBuffer, "FreeHost", memory / 4, true, false},
		"a driver that never waits": {buffer, "Free", 16, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // the pool keeps a block for a second or two
			s := open(t, fake.Config{FreeWaits: c.freeWaits, Memory: memory})
			x, err := c.make(s.dev, c.size)
			testenv.Must(t, err)
			freed := func() bool { return s.Calls(c.free) > 0 }

			began, ended := make(chan struct{}), make(chan struct{})
			end := sync.OnceFunc(func() { close(ended) })
			defer end()
			long := s.compile(func(tm.Work) { close(began); <-ended })
			defer runtime.KeepAlive(long)
			s.streams[0].Launch(long, one)
			<-began
			testenv.Must(t, x.Close())

			if c.putOff {
				// By the time that another device has trimmed its pool twice, a wrong free would have come.
				other := open(t, fake.Config{})
				for i, count := range other.counts[:2] {
					testenv.Must(t, count.Close())
					testenv.Eventually(t, "the other device trims its pool", func() bool { return other.Calls("Free") > i })
				}
				if freed() {
					t.Fatal("it was freed while a kernel ran")
				}
				end()
			}
			testenv.Eventually(t, "it is freed", freed)
		})
	}
}
