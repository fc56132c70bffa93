package conformance

import (
	"context"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/tidemark/tidemark"
)

var cost = []func(*rig){
	launchAllocatesNothing,
	aLongChainOfLaunchesStaysFlat,
	aLongChainOfStepsStaysFlat,
	streamsAndAftersLeaveNothingBehind,
	aChainOfStreamsLeavesNothingBehind,
	feedingAFailedStreamStaysFlat,
	cancelledStreamsBehindAGateAreFreed,
	cancelledReadersBehindAGateAreFreed,
	cancelledWritersLeaveNoChain,
	cancelledWritersBehindAShutGateLeaveNoChain,
	writersCancelledNewestFirstLeaveNoChain,
	sweptWritersKeepTheirPlace,
	unreportedFailuresOfDroppedStreamsAreFreed,
	aFailureRunsDownALongChainOfStreams,
}

func launchAllocatesNothing(r *rig) {
	b := r.open()
	s, x := b.stream(), b.buffer(4)
	b.gated(s) // so that the driver's own allocations are not counted
	bump, blend := b.kernels["bump"], b.kernels["blend"]
	allocations := testing.AllocsPerRun(1000, func() {
		s.Launch(bump, one, tidemark.InOut(x), tidemark.Value(struct{ k [2]uint16 }{}))
		s.Launch(blend, one, tidemark.InOut(x.Slice(0, 2)), tidemark.In(x), tidemark.Value(uint32(1)), tidemark.Value(int32(1)))
		_ = tidemark.Value([4]uint64{})
	})
	want(r, "allocations", allocations, 0)
	want(r, "Submitted", b.Stats().InFlight, 2002)
}

func aLongChainOfLaunchesStaysFlat(r *rig) {
	b := r.open()
	s, x, k := b.stream(), b.buffer(1), uint32(0)
	if !r.traps || !r.goKernels { // the fake itself makes garbage
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
	}
	var last tidemark.Event
	var before, after runtime.MemStats
	b.staysFlat(r.million()/10*perCommand, func() {
		runtime.ReadMemStats(&before)
		for range r.million() / 10 {
			last = b.bump(s, x, k)
			k++
		}
		r.wait(last)
		runtime.ReadMemStats(&after)
	})
	if grown := after.TotalAlloc - before.TotalAlloc; grown > 4<<20 && (!r.traps || !r.goKernels) {
		r.Errorf("with no collector, the last tenth took %d bytes", grown)
	}
	b.holds(x, bumped(int(k)))
	if peak := b.Stats().PeakNativeEvents; peak > 64 {
		r.Errorf("%d native events", peak)
	}
	r.must(b.Close())
}

func aLongChainOfStepsStaysFlat(r *rig) {
	b := r.open()
	s, added, ran := b.stream(), 0, 0
	b.staysFlat(r.million()/10*perCommand, func() {
		for range r.million() / 10 {
			mine := added
			added++
			s.Do(func(context.Context) error {
				if ran++; ran != mine+1 {
					return errBoom
				}
				return nil
			})
		}
		r.must(s.Sync(r.ctx))
	})
	want(r, "steps", ran, added)
}

func streamsAndAftersLeaveNothingBehind(r *rig) {
	b := r.open()
	idle, x := b.stream(), b.buffer(1)
	b.staysFlat(5000*perStream, func() {
		for i := range 5000 {
			s, gate := b.NewStream(r.ctx), b.NewGate("brief")
			s.After(gate.Event())
			idle.After(gate.Event(), s.Do(nothing, tidemark.In(x)))
			if gate.Open(); i%2 == 0 {
				r.must(s.Close())
			}
			if i%100 == 99 {
				r.must(s.Sync(r.ctx))
			}
		}
	})
	r.must(idle.Sync(r.ctx))
}

// Each stream is added while the one that it follows is unfinished.
func aChainOfStreamsLeavesNothingBehind(r *rig) {
	b := r.open()
	var last tidemark.Event
	b.staysFlat(1000*perStream, func() {
		gate := b.NewGate("the round's start")
		for i := range 1000 {
			s := b.NewStream(r.ctx)
			if s.After(last); i == 0 {
				s.After(gate.Event())
			}
			last = s.Do(nothing)
			r.must(s.Close())
		}
		gate.Open()
		r.wait(last)
	})
}

func feedingAFailedStreamStaysFlat(r *rig) {
	b := r.open()
	first, cancelFirst := b.cancellable()
	second, cancelSecond := b.cancellable()
	x := b.buffer(1)
	b.gated(first)
	b.bump(first, x, 0)
	cancelFirst(errBoom)
	cancelSecond(errBoom)
	b.staysFlat(2*5000*perCommand, func() {
		for range 5000 {
			b.bump(first, x, 0)
			b.bump(second, x, 0)
		}
	})
	r.wantErr(second.Sync(r.ctx), errBoom)
}

// abandonRequests checks that streams leave nothing behind if they wait for gate,
// and are then cancelled and closed.
func (b *bench) abandonRequests(gate *tidemark.Gate, uses ...tidemark.Arg) {
	b.Helper()
	const requests = 1000
	b.staysFlat(requests*perStream, func() {
		var events []tidemark.Event
		for range requests {
			ctx, cancel := context.WithCancel(context.Background())
			s := b.NewStream(ctx)
			s.After(gate.Event())
			events = append(events, s.Do(nothing, uses...))
			cancel()
			b.must(s.Close())
		}
		for _, e := range events {
			b.wantErr(b.result("a cancelled step", e), context.Canceled)
		}
	})
}

func cancelledStreamsBehindAGateAreFreed(r *rig) {
	b := r.open()
	gate := b.NewGate("shut")
	defer gate.Open()
	b.abandonRequests(gate)
}

func cancelledReadersBehindAGateAreFreed(r *rig) {
	b := r.open()
	gate, x := b.NewGate("shut"), b.buffer(1)
	defer gate.Open()
	b.abandonRequests(gate, tidemark.In(x))

	// Freed or not, the readers keep their place.
	written := x.Fill(b.stream(), 1)
	b.stillPending(written)
	gate.Open()
	r.must(r.result("the writer", written))
}

func cancelledWritersLeaveNoChain(r *rig) {
	b := r.open()
	b.cancelledWritersStayFlat(b.buffer(1))
}

// The oldest writer's place never settles, and so neither does any later one's.
func cancelledWritersBehindAShutGateLeaveNoChain(r *rig) {
	b := r.open()
	x := b.buffer(1)
	ctx, cancel := context.WithCancel(context.Background())
	oldest := b.NewStream(ctx)
	gate := b.gated(oldest)
	written := oldest.Do(nothing, tidemark.Out(x))
	cancel()
	b.wantErr(b.result("the oldest writer", written), context.Canceled)
	b.cancelledWritersStayFlat(x)

	next := b.stream().Do(nothing, tidemark.Out(x))
	b.stillPending(next)
	gate.Open()
	b.wait(next)
}

// cancelledWritersStayFlat cancels each writer of x while it waits for the one before
// it, and for more streams than the engine copies from one failed stream to the next.
func (b *bench) cancelledWritersStayFlat(x *buffer) {
	const writers, others = 50, 12
	b.staysFlat(writers*perStream, func() {
		for range writers {
			ctx, cancel := context.WithCancel(context.Background())
			writer, gate := b.NewStream(ctx), b.NewGate("shut")
			var awaited []tidemark.Event
			for range others {
				s := b.stream()
				s.After(gate.Event())
				awaited = append(awaited, s.Do(nothing))
				writer.After(awaited[len(awaited)-1])
				b.must(s.Close())
			}
			written := writer.Do(nothing, tidemark.Out(x))
			cancel()
			b.wantErr(b.result("a cancelled writer", written), context.Canceled)
			gate.Open()
			for _, e := range awaited {
				b.wait(e)
			}
		}
	})
}

// Requests with deadlines of their own do not fail in the order that they came in.
func writersCancelledNewestFirstLeaveNoChain(r *rig) {
	b := r.open()
	const groups, writers = 50, 3
	x := b.buffer(1)
	b.staysFlat(groups*writers*perStream, func() {
		for range groups {
			gate := b.NewGate("shut")
			var cancels [writers]context.CancelFunc
			var written [writers]tidemark.Event
			for i := range writers {
				var ctx context.Context
				ctx, cancels[i] = context.WithCancel(context.Background())
				s := b.NewStream(ctx)
				s.After(gate.Event())
				written[i] = s.Do(nothing, tidemark.Out(x))
			}
			for i := writers - 1; i >= 0; i-- {
				cancels[i]()
				b.wantErr(b.result("a cancelled writer", written[i]), context.Canceled)
			}
			gate.Open()
		}
	})
}

// Only the oldest writer waits for the gate, and each of the others for the one
// before. Further failures then make the engine sweep them all.
func sweptWritersKeepTheirPlace(r *rig) {
	b := r.open()
	const writers, further = 40, 200
	x := b.buffer(1)
	gate := b.NewGate("shut")
	var cancels []func()
	add := func(wait tidemark.Event, args ...tidemark.Arg) {
		ctx, cancel := context.WithCancel(context.Background())
		s := b.NewStream(ctx)
		s.After(wait)
		e := s.Do(nothing, args...)
		cancels = append(cancels, func() {
			cancel()
			b.wantErr(b.result("a cancelled command", e), context.Canceled)
		})
	}
	for range further {
		add(gate.Event())
	}
	add(gate.Event(), tidemark.Out(x))
	for range writers {
		add(tidemark.Event{}, tidemark.Out(x))
	}
	for _, cancel := range slices.Backward(cancels) {
		cancel()
	}
	next := b.stream().Do(nothing, tidemark.Out(x))
	b.stillPending(next)
	gate.Open()
	b.wait(next)
}

func unreportedFailuresOfDroppedStreamsAreFreed(r *rig) {
	b := r.open()
	const streams = 1000
	b.staysFlat(streams*perStream, func() {
		var events []tidemark.Event
		for range streams {
			events = append(events, b.stream().Do(failing))
		}
		r.endUnreported(events...)
	})
	r.wantErr(b.Close(), errBoom)
}

func aFailureRunsDownALongChainOfStreams(r *rig) {
	b := r.open()
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	gate := b.NewGate("root")
	last := gate.Event()
	for range 20_000 {
		s := b.stream()
		s.After(last)
		last = s.Do(nothing)
	}
	gate.Fail(errBoom)
	r.fails(last, errBoom, "root")
	if length := len(last.Err().Error()); length > 200 {
		r.Errorf("the error has grown to %d bytes", length)
	}
}
