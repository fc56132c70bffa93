package ascend_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/driver/ascend"
	"github.com/tidemark/tidemark/internal/driver/ascend/sim"
	"github.com/tidemark/tidemark/internal/testenv"
)

func TestOnlyLargeAndMisalignedCopiesBlock(t *testing.T) {
	type point = [3]float32
	const n, aligned = 50_000, 16 // 16 points are 192 bytes
	for _, quirk := range []sim.Quirk{sim.NoQuirk, sim.UnalignedHostMemory} {
		t.Run(fmt.Sprint("quirk ", quirk), func(t *testing.T) {
			device := sim.CANN7.Use(t)
			device.Set(quirk)
			dev := open(t)
			x, err := tm.NewBuffer[point](dev, 2*n)
			testenv.Must(t, err)
			s, host := dev.NewStream(t.Context()), make([]point, 2*n)
			blocking := func(what string, want int, queue func() tm.Event) {
				t.Helper()
				before := device.Count(sim.BlockingCopies)
				testenv.Must(t, queue().Wait(t.Context()))
				if got := device.Count(sim.BlockingCopies) - before; got != want {
					t.Errorf("%s: %d copies blocked, want %d", what, got, want)
				}
			}
			blocking("a large upload", 1, func() tm.Event { return x.Upload(s, host) })
			blocking("an aligned upload", 0, func() tm.Event { return x.Slice(aligned, 99).Upload(s, host[aligned:99]) })
			blocking("a misaligned upload", 1, func() tm.Event { return x.Slice(1, 99).Upload(s, host[1:99]) })
			blocking("a patterned fill", 0, func() tm.Event { return x.Fill(s, point{1, 2, 3}) })
			blocking("an aligned copy", 0, func() tm.Event { return x.Slice(0, 9).CopyFrom(s, x.Slice(aligned, aligned+9)) })
			blocking("a copy from a misaligned view", 1, func() tm.Event { return x.Slice(0, 9).CopyFrom(s, x.Slice(9, 18)) })
			blocking("a download to a misaligned slice", 0, func() tm.Event { return x.Slice(0, 9).Download(s, host[1:10]) })
			blocking("a large download", 1, func() tm.Event { return x.Download(s, host) })
			if !slices.Equal(host, slices.Repeat([]point{{1, 2, 3}}, 2*n)) {
				t.Error("the buffer does not hold the pattern")
			}
		})
	}
}

func TestLongWorkLogsNoTimeoutsWhereAQueryReportsFaults(t *testing.T) {
	for _, c := range []struct {
		profile sim.Profile
		most    int
	}{{sim.CANN91, 0}, {sim.CANN85, 1}} {
		t.Run(c.profile.Name, func(t *testing.T) {
			device := c.profile.Use(t)
			s, before := open(t).NewStream(t.Context()), device.Count(sim.Timeouts)
			start, length := time.Now(), 1300*time.Millisecond
			testenv.Must(t, s.Native(func(n tm.Native) error { return device.Stall(n.Queue, length) }).Wait(t.Context()))
			// On a busy machine the work may last until further checks are due.
			if got := device.Count(sim.Timeouts) - before; got > c.most*int(time.Since(start)/time.Second) {
				t.Errorf("%d timeouts", got)
			}
		})
	}
}

func TestAFaultLosesTheDeviceThoughItsStreamIsStuck(t *testing.T) {
	for _, profile := range []sim.Profile{sim.CANN80, sim.CANN85, sim.CANN91} {
		t.Run(profile.Name, func(t *testing.T) {
			device := profile.Use(t)
			dev, err := tm.Open("ascend")
			testenv.Must(t, err)
			defer func() { _ = dev.Close() }() // it repeats the fault
			select {
			case <-dev.NewStream(t.Context()).Native(func(n tm.Native) error {
				return errors.Join(device.Stall(n.Queue, 50*time.Millisecond), device.Fault(n.Queue, 507016))
			}).Done():
			case <-time.After(testenv.Patience):
				t.Fatal("the fault was never reported")
			}
			if _, err := tm.NewBuffer[byte](dev, 1); !errors.Is(err, tm.ErrDeviceLost) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// The engine loses the device on any error from a fence, so this asks a copy.
func TestTrapsAndMemoryErrorsAreFatal(t *testing.T) {
	device := sim.CANN85.Use(t)
	for _, code := range []int{507016, 507036, 507042, 507043, 507044, 507045, 507048, 507049, 507050, 507053, 507054, 507055, 507056, 507057} {
		dev, err := ascend.Backend{}.Open(0)
		testenv.Must(t, err)
		testenv.Must(t, driver.Entered(dev, func() error {
			q, err := dev.NewQueue()
			testenv.Must(t, err)
			cell, err := dev.Alloc(1)
			testenv.Must(t, err)
			testenv.Must(t, device.Fault(q.Handle(), code))
			err = q.Submit(&driver.Op{Kind: driver.Upload, MayBlock: true, Host: make([]byte, 1), Args: []driver.Arg{driver.Range(cell, 0, 1)}})
			if !errors.Is(err, driver.ErrLost) || !strings.Contains(err.Error(), fmt.Sprintf("(%d)", code)) {
				t.Errorf("%d gives %v, which is not that loss of the device", code, err)
			}
			return errors.Join(q.Close(), dev.Free(cell))
		}))
		testenv.Must(t, dev.Close())
	}
}
