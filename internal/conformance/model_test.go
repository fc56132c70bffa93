package conformance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"time"

	"pgregory.net/rapid"

	"github.com/tidemark/tidemark"
)

const (
	modelStreams = 4
	modelBuffers = 4
	modelSize    = 4
	modelSeeds   = 5
)

var errCancelled = errors.New("cancelled by the program")

type memory [modelBuffers][modelSize]uint32

// An action is one call of a random program, as the model needs it.
type action struct {
	stream int // or -1 for a gate or ClearErr
	event  tidemark.Event
	after  []*action
	reads  []int
	writes int // a buffer, or -1
	whole  bool
	clears bool // ClearErr of writes
	apply  func(*memory) (matches bool)

	fails       bool // by itself, or in the end according to the model
	afterCancel bool
	badArgument bool // so it can fail without running
	gateEnded   bool // the program has opened or failed this gate
}

// A program makes random calls, and records them.
type program struct {
	*bench
	t         *rapid.T
	streams   [modelStreams]*tidemark.Stream
	cancels   [modelStreams]context.CancelCauseFunc
	cancelled [modelStreams]bool
	afters    [modelStreams][]*action
	buffers   [modelBuffers]*buffer
	actions   []*action
	gates     []func()
	// eager ends gates at once, since a full stream behind one would block the program.
	eager bool
	// patience is shared by all programs of a seed.
	patience *time.Duration
}

func randomProgramsMatchASequentialModel(r *rig) {
	// Opening a real device is slow, so all programs share a few.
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
		choice := rapid.IntRange(0, len(benches)-1).Draw(t, "device")
		p := &program{bench: benches[choice], t: t, eager: choice == 1, patience: &limit}
		for i := range p.streams {
			p.streams[i], p.cancels[i] = p.cancellable()
		}
		for i := range p.buffers {
			p.buffers[i] = p.buffer(modelSize)
		}
		risk := rapid.SampledFrom([]int{0, 1, 4}).Draw(t, "risk")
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

func (p *program) draw(n int, what string) int { return rapid.IntRange(0, n-1).Draw(p.t, what) }

func (p *program) add(stream int, e tidemark.Event, a action) {
	a.stream, a.event, a.after, a.afterCancel = stream, e, p.afters[stream], p.cancelled[stream]
	p.afters[stream] = nil
	p.actions = append(p.actions, &a)
}

func (p *program) step(risk int) {
	i, to, from := p.draw(modelStreams, "stream"), p.draw(modelBuffers, "to"), p.draw(modelBuffers, "from")
	s, x, y, k := p.streams[i], p.buffers[to], p.buffers[from], uint32(len(p.actions))
	if p.draw(40, "chance") >= 40-risk {
		p.misbehave(i, to)
		return
	}
	switch p.draw(10, "call") {
	case 0, 1:
		p.addBlend(i, to, from)
	case 2: // a backlog over two streams, to be batched
		for n := range p.draw(40, "burst") {
			p.addBlend((i+n%2)%modelStreams, (to+n%3)%modelBuffers, from)
		}
	case 3:
		p.addUpload(i, to)
	case 4:
		p.add(i, x.Slice(1, 2).Fill(s, k), action{writes: to, apply: func(m *memory) bool { m[to][1] = k; return true }})
	case 5:
		seen := make([]uint32, modelSize)
		p.add(i, y.Download(s, seen), action{reads: []int{from}, writes: -1, apply: func(m *memory) bool { return slices.Equal(seen, m[from][:]) }})
	case 6:
		ran := false
		step := s.Do(func(context.Context) error { ran = true; return nil }, tidemark.InOut(x))
		p.add(i, step, action{reads: []int{to}, writes: to, whole: true, apply: func(*memory) bool { return ran }})
	case 7:
		if len(p.actions) > 0 {
			p.after(i, p.actions[p.draw(len(p.actions), "event")])
		}
	case 8:
		p.addGate(i, false)
	case 9:
		if len(p.gates) > 0 {
			p.gates[p.draw(len(p.gates), "gate")]()
		}
	}
}

func (p *program) addBlend(stream, to, from int) {
	k := uint32(len(p.actions))
	e := p.blend(p.streams[stream], p.buffers[to], p.buffers[from], k)
	p.add(stream, e, action{reads: []int{to, from}, writes: to, whole: true, apply: func(m *memory) bool {
		for n := range modelSize {
			m[to][n] = m[to][n]*31 + m[from][n] + k
		}
		return true
	}})
}

func (p *program) addUpload(stream, to int) {
	values := sequence(modelSize, uint32(len(p.actions)))
	p.add(stream, p.buffers[to].Upload(p.streams[stream], values), action{writes: to, whole: true, apply: func(m *memory) bool {
		return copy(m[to][:], values) > 0
	}})
}

func (p *program) after(stream int, a *action) {
	p.streams[stream].After(a.event)
	p.afters[stream] = append(p.afters[stream], a)
}

func (p *program) addGate(stream int, fails bool) {
	gate := p.NewGate("random")
	end := gate.Open
	if fails {
		end = func() { gate.Fail(errBoom) }
	}
	a := &action{stream: -1, event: gate.Event(), writes: -1, fails: fails}
	p.actions = append(p.actions, a)
	p.gates = append(p.gates, func() { a.gateEnded = true; end() })
	if p.after(stream, a); p.eager {
		a.gateEnded = true
		go end()
	}
}

func (p *program) misbehave(stream, to int) {
	s, x := p.streams[stream], p.buffers[to]
	switch p.draw(7, "trouble") {
	case 0:
		p.add(stream, s.Do(failing, tidemark.Out(x)), action{writes: to, whole: true, fails: true})
	case 1:
		p.add(stream, x.Upload(s, nil), action{writes: to, whole: true, fails: true, badArgument: true})
	case 2:
		p.addGate(stream, true)
	case 3:
		p.cancels[stream](errCancelled)
		p.cancelled[stream] = true
	case 4:
		x.ClearErr()
		p.actions = append(p.actions, &action{stream: -1, writes: to, clears: true})
	case 5: // a stream joins two others, of which one will fail
		fails := p.draw(2, "which fails")
		for n := range 2 {
			other := (stream + 1 + n) % modelStreams
			p.addGate(other, n == fails)
			p.after(stream, p.addStep(other))
		}
		p.addStep(stream)
	case 6: // a command that never runs is behind a gate, and another stream overwrites its buffer
		p.add(stream, x.Upload(s, nil), action{writes: to, whole: true, fails: true, badArgument: true})
		p.addGate(stream, false)
		p.addBlend(stream, to, to)
		p.addUpload((stream+1)%modelStreams, to)
	}
}

// addStep adds a step that uses no buffer.
func (p *program) addStep(stream int) *action {
	p.add(stream, p.streams[stream].Do(nothing), action{writes: -1})
	return p.actions[len(p.actions)-1]
}

// verify replays the actions one after another. Only where a cancellation cuts
// a stream is the device's answer taken on trust.
func (p *program) verify() {
	var (
		m       memory
		stopped [modelStreams]bool
		spoilt  [modelBuffers]bool
	)
	for n, a := range p.actions {
		err := a.event.Wait(p.ctx)
		if a.stream >= 0 {
			a.fails = a.fails || stopped[a.stream] || a.afterCancel ||
				slices.ContainsFunc(a.after, func(a *action) bool { return a.fails }) ||
				slices.ContainsFunc(a.reads, func(i int) bool { return spoilt[i] }) ||
				p.cancelled[a.stream] && errors.Is(err, errCancelled)
			stopped[a.stream] = a.fails
		}
		if (err != nil) != a.fails || p.ctx.Err() != nil {
			p.t.Fatalf("action %d ended with %v, but the model says fails=%v", n, err, a.fails)
		}
		if a.writes >= 0 && (a.fails || a.whole || a.clears) {
			spoilt[a.writes] = a.fails
		}
		if !a.fails && a.apply != nil && !a.apply(&m) {
			p.t.Fatalf("action %d saw something other than the model's %v", n, m)
		}
	}
	for i, x := range p.buffers {
		x.ClearErr()
		if got := read(p.bench, x); !slices.Equal(got, m[i][:]) {
			p.t.Fatalf("buffer %d holds %v, but the model has %v", i, got, m[i])
		}
	}
}
