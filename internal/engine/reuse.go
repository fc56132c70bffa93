package engine

import (
	"context"

	"github.com/tidemark/tidemark/internal/batch"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/hazard"
	"github.com/tidemark/tidemark/internal/memory"
	"github.com/tidemark/tidemark/internal/sched"
	"github.com/tidemark/tidemark/internal/timeline"
)

// A block passes from one buffer to the next in two ways. Once its uses are over
// it is spare, for any NewBuffer. Before that, a stream that alone still uses it
// may exchange a new buffer's block for it. Either way it is zeroed at the new
// buffer's first use, by a hidden command that runs even if that use is cancelled,
// unless no other can come.

// awaitUsesLocked has a closed block wait for the next of its uses, or makes it spare.
func (d *Device) awaitUsesLocked(block *memory.Block) {
	if block.Uses.DropSucceeded(); len(block.Uses) == 0 {
		d.pool.Release(block)
		d.spareAddedLocked()
		return
	}
	s := block.Uses[len(block.Uses)-1].Line.Stream.(*Stream)
	if s.dev != d || s.failed { // only the scheduler knows when its commands' places are passed
		block.Uses = hazard.Set{d.joinLocked(block.Uses, false)}
		s = block.Uses[0].Line.Stream.(*Stream)
	}
	s.closedBlocks.Add(block)
}

// passBlocksOnLocked lets go of the closed blocks that wait for the stream up to pos.
func (s *Stream) passBlocksOnLocked(pos uint64) {
	for block := s.closedBlocks.TakeUpTo(pos); block != nil; block = s.closedBlocks.TakeUpTo(pos) {
		s.dev.awaitUsesLocked(block)
	}
}

// prepareLocked makes the command in hand follow the zeroing of b, and reports
// whether b is open. overwrites says that the command writes all of b, so that
// other streams' later uses follow it anyway.
func (s *Stream) prepareLocked(b *buffer, overwrites bool) (open bool) {
	d := s.dev
	switch {
	case b.claim.Block == nil:
		return false
	case b.used:
		if b.firstUse.Line != &s.line {
			b.firstUse = timeline.Event{}
		}
	case d.closing || s.line.Pending() != nil:
		b.memory = b.claim.Block.Memory
		return true // the command will never run
	default:
		s.bindLocked(b, overwrites)
	}
	if b.zeroing.Line == nil || b.zeroing.Pos <= b.zeroing.Line.Mark() {
		b.ready, b.zeroing, b.firstUse = true, timeline.Dep{}, timeline.Event{}
	} else {
		d.hazards.Need(b.zeroing)
	}
	return true
}

// bindLocked settles which block b has, and starts its zeroing.
func (s *Stream) bindLocked(b *buffer, mayExchange bool) {
	d := s.dev
	zeroer, after := &s.zeroers.atOnce, []timeline.Dep(nil)
	var lastUse uint64
	// An Unordered use on another stream would follow the old buffer's uses too, so
	// those must not be behind a gate.
	if mayExchange && s.closedBlocks.Any() && len(d.gates) == 0 {
		lastUse = d.pool.Exchange(&b.claim, &s.closedBlocks)
	}
	switch {
	case lastUse > 0:
		zeroer, after = &s.zeroers.inOrder, []timeline.Dep{{Line: &s.line, Pos: lastUse}}
		d.spareAddedLocked()
	case s.lastBound != nil:
		d.pool.Bind(&b.claim, s.lastBound.claim.Block)
	default:
		d.pool.Bind(&b.claim, nil)
	}
	block := b.claim.Block
	if b.used, b.memory, s.lastBound = true, block.Memory, b; block.Dirty && b.size > 0 {
		if *zeroer == nil || (*zeroer).line.Pending() != nil {
			*zeroer = d.newStream(context.Background(), StreamConfig{Name: s.line.Name + "'s new buffers", Priority: s.priority, owner: &s.line}, sched.Zeroing, 0)
		}
		r := (*zeroer).zeroLocked(b, after)
		b.zeroing, b.firstUse = timeline.Dep{Line: r.Line, Pos: r.Pos, FailsUpTo: r.Pos}, timeline.Event{Line: &s.line, Pos: s.tail}
		if s.lead != nil {
			s.lead.addToNext(r)
		}
	}
	block.Dirty = true
}

// zeroers are the hidden streams that zero a stream's new buffers. Blocks that the
// stream still uses have their own, so that the others wait for nothing.
type zeroers struct{ atOnce, inOrder *Stream }

// zeros is the widest pattern that a driver fills with.
var zeros [128]byte

func (s *Stream) zeroLocked(b *buffer, after []timeline.Dep) *batch.Record {
	d, op := s.dev, &s.dev.builtIn.zero
	r := s.appendLocked(&op.action, 2)
	if len(after) > 0 {
		s.log.SetDeps(r, after)
	}
	width := min(b.size&-b.size, len(zeros)) // some drivers are far quicker with a wide pattern
	if !d.traits.GoMemory {
		width = min(width, d.traits.MaxFill)
	}
	r.Route, r.Op.Kind, r.Cost, r.OnlyFor = batch.Queued, driver.Fill, op.costs.For(b.size), &b.onlyFor
	r.Op.Args[0].SetRange(b.memory, 0, b.size, 0, true)
	if r.Op.Args[1] = (driver.Arg{Kind: driver.ValueArg, Size: width}); r.Op.Args[1].IsWide() {
		r.Op.Host = zeros[:width]
	}
	s.commitLocked(r, nil)
	return r
}
