package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidemark/tidemark"
)

// step makes one call, or a few that belong together. risk in 40 of them cause trouble.
func (p *program) step(risk int) {
	i := p.draw(modelStreams, "stream")
	if p.draw(40, "chance") >= 40-risk {
		p.misbehave(i)
		return
	}
	s, view := p.streams[i], func() modelView { return p.anyView(p.anyBuffer()) }
	switch p.draw(18, "call") {
	case 0, 1:
		p.addBlend(s, view().inOut(), view().in())
	case 2: // a backlog over two streams, to be batched
		to, from := []modelView{view(), view(), view()}, view()
		for n := range p.draw(30, "burst") {
			p.addBlend(p.streamAt(i+n%2), to[n%3].inOut(), from.in())
		}
	case 3:
		p.addUpload(s, view())
	case 4:
		p.addFill(s, view())
	case 5:
		p.addDownload(s, view())
	case 6:
		p.addStep(s, p.anyUses()...)
	case 7:
		if len(p.actions) > 0 {
			p.after(s, choose(p, "event", p.actions...))
		}
	case 8:
		p.addGate(s, false)
	case 9:
		if len(p.gates) > 0 {
			choose(p, "gate", p.gates...)()
		}
	case 10, 11:
		if to, from := p.viewsToCopy(); !to.overlaps(from) {
			p.addCopy(s, to, from)
		}
	case 12:
		p.addRamp(s, view().out())
	case 13:
		writer := p.oneIn(2, "which is unordered")
		p.addBlend(s, view().inOut().unorderedIf(writer), view().in().unorderedIf(!writer))
	case 14:
		p.renewBuffer(p.draw(modelBuffers, "buffer"))
	case 15:
		p.useTemporaries(i, risk > 0)
	case 16:
		p.renewStream(i)
	case 17:
		if risk > 0 {
			p.clearErr(view())
		} else if p.oneIn(2, "pause") { // so that later calls meet work that is over
			p.checkProgress()
		}
	}
}

func (p *program) misbehave(i int) {
	s, x := p.streams[i], p.anyView(p.anyBuffer())
	switch p.draw(10, "trouble") {
	case 0:
		p.addFailingStep(s, x)
	case 1:
		p.addBadUpload(s, x)
	case 2:
		p.addGate(s, true)
	case 3:
		p.cancel(s)
	case 4:
		p.clearErr(x)
	case 5: // a stream joins two others, of which one will fail
		fails := p.draw(2, "which fails")
		for n := range 2 {
			other := p.streamAt(i + 1 + n)
			p.addGate(other, n == fails)
			p.after(s, p.addStep(other))
		}
		p.addStep(s)
	case 6: // a command that never runs is behind a gate, and another stream overwrites its buffer
		p.addBadUpload(s, x)
		p.addGate(s, false)
		p.addBlend(s, x.inOut(), x.in())
		p.addUpload(p.streamAt(i+1), p.anyView(x.of))
	case 7: // some of a failed write is made good, and then some of the buffer is read
		p.addFailingStep(s, x)
		if s = p.renewStream(i); p.oneIn(2, "overwrite") {
			p.addFill(s, p.anyView(x.of))
		} else {
			p.clearErr(p.anyView(x.of))
		}
		p.addDownload(s, p.anyView(x.of))
	case 8:
		to, from := p.viewsToCopy()
		p.addCopy(s, to, from)
	case 9:
		p.useClosedBuffer(s)
	}
}

func (p *program) streamAt(i int) *modelStream { return p.streams[i%modelStreams] }

// renewStream replaces a stream, which may have failed. Its queued work goes on.
func (p *program) renewStream(i int) *modelStream {
	p.note("%s.Close()", p.streams[i].name)
	p.must(p.streams[i].Close())
	p.streams[i] = p.newStream()
	return p.streams[i]
}

func (p *program) cancel(s *modelStream) {
	p.note("cancel %s", s.name)
	s.cancel(errCancelled)
	s.cancelled = true
}

// anyUses returns up to three uses, which are often of one buffer and may overlap.
func (p *program) anyUses() (uses []modelUse) {
	b := p.anyBuffer()
	for range 1 + p.draw(3, "uses") {
		v := p.anyView(b)
		uses = append(uses, choose(p, "access", v.in(), v.out(), v.inOut(), v.in().unorderedIf(true)))
		b = choose(p, "next buffer", b, p.anyBuffer())
	}
	return uses
}

// viewsToCopy returns views of one length, which are often of one buffer and may overlap.
func (p *program) viewsToCopy() (to, from modelView) {
	to = p.anyView(p.anyBuffer())
	source := choose(p, "source", to.of, p.anyBuffer())
	if source.whole.Len() < to.Len() {
		source = to.of
	}
	return to, p.viewOfLength(source, to.touched.len())
}

// value returns a number that differs from command to command, and is not zero.
func (p *program) value() uint32 { return uint32(len(p.actions)) + 1 }

func (p *program) addBlend(s *modelStream, x, y modelUse) {
	k, n := p.value(), min(x.Len(), y.Len())
	if apart := max(x.touched.lo-y.touched.lo, y.touched.lo-x.touched.lo); x.of == y.of && apart > 0 {
		n = min(n, apart*p.wordsPerCell()) // or one work-item would read what another writes
	}
	p.add(s, "blend", action{uses: []modelUse{x, y}, apply: func() {
		for i := range n {
			x.words[i] = x.words[i]*31 + y.words[i] + k
		}
	}}, func() tidemark.Event {
		return p.launch(s.Stream, "blend", tidemark.Grid{X: n}, x.arg(), y.arg(), tidemark.Value(k), tidemark.Value(int32(n)))
	})
}

// addRamp writes only the start of x, so that the rest must keep its values.
func (p *program) addRamp(s *modelStream, x modelUse) {
	k, n := p.value(), 1+p.draw(x.Len(), "words")
	p.add(s, "ramp", action{uses: []modelUse{x}, apply: func() { copy(x.words, sequence(n, k)) }}, func() tidemark.Event {
		return p.launch(s.Stream, "ramp", tidemark.Grid{X: n}, x.arg(), tidemark.Value(k), tidemark.Value(int32(n)))
	})
}

func (p *program) addUpload(s *modelStream, x modelView) {
	values := sequence(x.Len(), p.value())
	p.add(s, "Upload", action{uses: []modelUse{x.out()}, apply: func() { copy(x.words, values) }},
		func() tidemark.Event { return x.Upload(s.Stream, values) })
}

func (p *program) addBadUpload(s *modelStream, x modelView) {
	p.add(s, "Upload of the wrong length", action{uses: []modelUse{x.out()}, ordersOnly: true, fails: true, badArgument: true},
		func() tidemark.Event { return x.Upload(s.Stream, nil) })
}

func (p *program) addFill(s *modelStream, x modelView) {
	k := p.value()
	pair, fill := [2]uint32{k, k}, func() tidemark.Event { return x.Fill(s.Stream, k) }
	if p.oneIn(3, "as pairs") {
		pair[1]++
		fill = func() tidemark.Event { return viewAs[[2]uint32](p, x.buffer).Fill(s.Stream, pair) }
	}
	p.add(s, "Fill", action{uses: []modelUse{x.out()}, apply: func() { copy(x.words, slices.Repeat(pair[:], x.Len()/2)) }}, fill)
}

func (p *program) addCopy(s *modelStream, to, from modelView) {
	bad := to.overlaps(from)
	p.add(s, "CopyFrom", action{uses: []modelUse{to.out(), from.in()}, fails: bad, badArgument: bad, apply: func() { copy(to.words, from.words) }},
		func() tidemark.Event { return to.CopyFrom(s.Stream, from.buffer) })
}

func (p *program) addDownload(s *modelStream, x modelView) {
	seen := make([]uint32, x.Len())
	p.add(s, "Download", action{uses: []modelUse{x.in()}, check: func() error { return x.differsFrom(seen) }},
		func() tidemark.Event { return x.Download(s.Stream, seen) })
}

func (p *program) addStep(s *modelStream, uses ...modelUse) *action {
	ran, args := false, make([]tidemark.Arg, len(uses))
	for i, u := range uses {
		args[i] = u.arg()
	}
	check := func() error {
		if !ran {
			return errors.New("the step has not run")
		}
		return nil
	}
	return p.add(s, "Do", action{uses: uses, ordersOnly: true, check: check}, func() tidemark.Event {
		return s.Do(func(context.Context) error { ran = true; return nil }, args...)
	})
}

func (p *program) addFailingStep(s *modelStream, x modelView) {
	p.add(s, "Do that fails", action{uses: []modelUse{x.out()}, ordersOnly: true, fails: true},
		func() tidemark.Event { return s.Do(failing, tidemark.Out(x.buffer)) })
}

func (p *program) clearErr(x modelView) {
	x.ClearErr()
	p.record(&action{clears: &x}, "%s.ClearErr()", x.name)
}

func (p *program) after(s *modelStream, a *action) {
	p.note("%s.After(%s)", s.name, a.name)
	s.After(a.event)
	s.afters = append(s.afters, a)
}

func (p *program) addGate(s *modelStream, fails bool) {
	gate := p.NewGate(fmt.Sprint("action ", len(p.actions)))
	end := gate.Open
	if fails {
		end = func() { gate.Fail(errBoom) }
	}
	a := p.record(&action{event: gate.Event(), fails: fails}, "NewGate(fails: %v)", fails)
	p.gates = append(p.gates, func() {
		if !a.gateEnded {
			p.note("end the gate of %s", a.name)
		}
		a.gateEnded = true
		end()
	})
	if p.after(s, a); p.eager {
		a.gateEnded = true
		go end()
	}
}
