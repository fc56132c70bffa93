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

			end := s.runUntilEnded()
			defer end()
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

func TestDevicesOnOneHardwareFreeNothingWhileEitherWorks(t *testing.T) {
	const memory = 1 << 26
	for name, release := range map[string]func(t *testing.T, busy *tm.Device, end func()){
		"the other is idle":   func(_ *testing.T, _ *tm.Device, end func()) { end() },
		"the other is closed": func(t *testing.T, busy *tm.Device, end func()) { end(); testenv.Must(t, busy.Close()) },
		"the other needs the memory": func(t *testing.T, busy *tm.Device, _ func()) {
			_, err := tm.NewBuffer[byte](busy, memory-memory/64)
			testenv.Must(t, err)
		},
	} {
		t.Run("until "+name, func(t *testing.T) {
			s := open(t, fake.Config{FreeWaits: true, Memory: memory})
			second, err := tm.Open(s.Backend.Name())
			testenv.Must(t, err)
			program, err := second.Compile(t.Context(), source)
			testenv.Must(t, err)
			x, err := tm.NewBuffer[byte](second, memory/32)
			testenv.Must(t, err)
			testenv.Must(t, x.Slice(0, 1).Upload(second.NewStream(t.Context()), []byte{1}).Wait(t.Context())) // for staging memory

			end := s.runUntilEnded()
			defer end()
			testenv.Must(t, program.Close())
			testenv.Must(t, second.Close())
			for _, call := range []string{"Free", "FreeHost", "CloseProgram"} {
				if s.Calls(call) > 0 {
					t.Errorf("%s was called while a kernel ran", call)
				}
			}
			release(t, s.dev, end)
			testenv.Eventually(t, "all is freed", func() bool { return min(s.Calls("Free"), s.Calls("FreeHost"), s.Calls("CloseProgram")) > 0 })
			runtime.KeepAlive(x)
		})
	}
}

// runUntilEnded returns once a kernel runs, which it does until end is called.
func (s *setup) runUntilEnded() (end func()) {
	began, ended := make(chan struct{}), make(chan struct{})
	long := s.compile(func(tm.Work) { close(began); <-ended })
	s.Cleanup(func() { runtime.KeepAlive(long) })
	s.streams[0].Launch(long, one)
	<-began
	return sync.OnceFunc(func() { close(ended) })
}
