package conformance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/tidemark/tidemark"
)

// A random program makes calls (modelcalls_test.go, modelpool_test.go) on views
// of buffers (modelviews_test.go), and records them as actions. From those the
// rules say what must have ended at each point (modelprogress_test.go), and with
// what results (modelresults_test.go).

const (
	modelStreams = 4
	modelBuffers = 4
	modelSeeds   = 5
)

var errCancelled = errors.New("cancelled by the program")

// An action is one call of a random program, as the model needs it.
type action struct {
	name   string
	stream *modelStream // or nil for a gate or ClearErr
	event  tidemark.Event
	after  []*action
	uses   []modelUse
	clears *modelView // of ClearErr
	// ordersOnly says that the command touches none of the data in uses.
	ordersOnly bool
	// apply does to the model's buffers what the command does to the device's.
	apply func()
	// check says what is wrong with what the command saw, if anything.
	check func() error

	fails       bool // by itself, or in the end according to the model
	afterCancel bool
	badArgument bool // so it can fail without running
	gateEnded   bool // the program has opened or failed this gate
}

type modelStream struct {
	*tidemark.Stream
	name      string
	cancel    context.CancelCauseFunc
	cancelled bool
	afters    []*action // given to After since its last command
}

// A program makes random calls, and records them.
type program struct {
	*bench
	t       *rapid.T
	streams [modelStreams]*modelStream
	buffers [modelBuffers]*modelBuffer
	actions []*action
	gates   []func()
	links   links
	// listing has a line for each call, for the message of a failure.
	listing []string
	names   int // given to streams and buffers so far

	cells int // about how many a buffer has
	// narrowViews says in how many of four cases a view may be less than its buffer.
	narrowViews int
	// eager ends gates at once, since a full stream behind one would block the program.
	eager bool
	// patience is shared by all programs of a seed.
	patience *time.Duration
}

func randomProgramsMatchASequentialModel(r *rig) {
	// Opening a real device is slow, so all programs share a few. That also gives
	// each program the used memory of those before it.
	benches := []*bench{
		r.open(tidemark.MaxEvents(1)), r.open(tidemark.MaxEvents(2), tidemark.MaxInFlight(3)),
		r.open(tidemark.MaxEvents(3)), r.open(),
	}
	// rapid takes its seed only from this flag.
	seedFlag := flag.Lookup("rapid.seed").Value
	first, err := strconv.ParseUint(seedFlag.String(), 10, 64)
	r.must(err)
	defer func() { r.must(seedFlag.Set(fmt.Sprint(first))) }()
	for i := range uint64(modelSeeds) {
		seed := fmt.Sprint(first + i<<32) // far apart, since rapid counts up from each
		r.must(seedFlag.Set(seed))
		if !r.subtest("seed"+seed, func(r *rig) { checkRandomPrograms(r, benches) }) {
			return
		}
	}
}

func checkRandomPrograms(r *rig, benches []*bench) {
	limit := patience
	rapid.Check(r.T, func(t *rapid.T) {
		p := &program{t: t, links: newLinks(), patience: &limit}
		choice := p.draw(len(benches), "device")
		p.bench, p.eager = benches[choice], choice == 1 || p.oneIn(8, "eager")
		p.cells = choose(p, "cells", 4, 4, 8, 40)
		p.narrowViews = choose(p, "narrow views", 1, 2, 4)
		defer p.close()
		for i := range p.streams {
			p.streams[i] = p.newStream()
		}
		for i := range p.buffers {
			p.buffers[i] = p.newBuffer(p.cells)
		}
		risk := choose(p, "risk", 0, 1, 4)
		for range rapid.IntRange(1, 60).Draw(t, "length") {
			p.step(risk)
		}
		p.checkProgress()
		for _, end := range rapid.Permutation(p.gates).Draw(t, "order of gates") {
			end()
			p.checkProgress()
		}
		p.verify()
	})
}

// close leaves no work behind for the next program, also after a failure.
func (p *program) close() {
	for _, end := range p.gates {
		end()
	}
	for _, b := range p.buffers {
		if b != nil {
			p.must(b.whole.Close())
		}
	}
}

// draw returns a number below n. Each is about as likely as any other, whereas
// rapid's own ranges favour their ends.
func (p *program) draw(n int, what string) int {
	const largePrime = 1_000_003
	return int(rapid.Uint32().Draw(p.t, what) % largePrime % uint32(n))
}

func (p *program) oneIn(n int, what string) bool { return p.draw(n, what) == n-1 }

func choose[T any](p *program, what string, among ...T) T { return among[p.draw(len(among), what)] }

func (p *program) note(format string, args ...any) {
	p.listing = append(p.listing, fmt.Sprintf(format, args...))
}

func (p *program) fatalf(format string, args ...any) {
	p.t.Helper()
	p.t.Fatalf("%s, in this program:\n%s", fmt.Sprintf(format, args...), strings.Join(p.listing, "\n"))
}

func (p *program) newName(prefix string) string {
	p.names++
	return fmt.Sprint(prefix, p.names)
}

func (p *program) newStream() *modelStream {
	priority, ahead := choose(p, "priority", 0, 0, 0, 1, 2, -1, math.MaxInt, math.MinInt), time.Duration(0)
	if p.eager {
		ahead = choose(p, "ahead", 0, time.Nanosecond, 20*time.Microsecond, time.Second)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	s := &modelStream{name: p.newName("s"), cancel: cancel}
	s.Stream = p.NewStream(ctx, tidemark.Named(s.name), tidemark.Priority(priority), tidemark.Ahead(ahead))
	p.note("%s = NewStream(Priority(%d), Ahead(%v))", s.name, priority, ahead)
	return s
}

// record gives a its number.
func (p *program) record(a *action, format string, args ...any) *action {
	p.note("%d: %s", len(p.actions), fmt.Sprintf(format, args...))
	a.name = fmt.Sprint("action ", len(p.actions))
	p.actions = append(p.actions, a)
	return a
}

// add makes the call that a describes. It returns nil instead if Unordered would
// leave the result to chance.
func (p *program) add(s *modelStream, name string, a action, call func() tidemark.Event) *action {
	if !a.ordersOnly {
		if slices.ContainsFunc(a.uses, func(u modelUse) bool { return u.races(s) }) {
			return nil
		}
		for _, u := range a.uses {
			u.noteAccess(s)
		}
	}
	a.stream, a.event, a.after, a.afterCancel = s, call(), s.afters, s.cancelled
	s.afters = nil
	return p.record(&a, "%s.%s%v", s.name, name, a.uses)
}
