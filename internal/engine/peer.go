package engine

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/tidemark/tidemark/internal/batch"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/hazard"
	"github.com/tidemark/tidemark/internal/sched"
	"github.com/tidemark/tidemark/internal/timeline"
)

// A copy from a peer is one command, on the device that it writes to. Its use of the
// source is noted on the source's device, whose later commands may so depend on it.

// unopenedGates counts those of all devices. A device may be closed while a copy from it is
// behind a gate, and must then hand over its data. Only a copy through the host lets it.
var unopenedGates atomic.Int64

// deviceSerials numbers the devices, in the order in which their mutexes are taken.
var deviceSerials atomic.Uint64

// copyFromPeer adds a copy from another device, unless that must go through the host. So
// must any that is sure to fail, which gets its error there.
func (s *Stream) copyFromPeer(dst, src View) (e timeline.Event, added bool) {
	d, source := s.dev, src.Handle.buffer
	peer, ok := d.driver.(driver.Peer)
	if !ok || !peer.IsPeer(source.dev.driver) || src.Size == 0 {
		return e, false
	}
	kind := driver.PeerCopy
	if d.reaches(peer, source.dev) {
		kind = driver.Copy
	}

	s.enterWith(source.dev, src.Size)
	if !s.isOpenLocked() || s.line.Pending() != nil || source.dev.isEndingLocked() || source.claim.Block == nil || !source.used || unopenedGates.Load() > 0 {
		source.dev.mu.Unlock()
		d.mu.Unlock()
		return e, false
	}
	from := source.dev.lendLocked(src, s)
	source.dev.mu.Unlock()

	args, op := []Arg{dst.Arg(hazard.Write), ValueArg(int32(0))}, &d.builtIn.copyPeer // from replaces the value
	r, problem := s.recordLocked(op, nil, args)
	r.Op.Kind, r.Op.Args[1], r.Cost = kind, from, op.costs.For(src.Size)
	s.countAsClonedLocked(r)
	return s.commit(r, op, args, problem), true
}

// countAsClonedLocked has r, a copy from another device, count against the stream's limit as an
// upload does. That bounds the closed buffers that it keeps the other device from reusing.
func (s *Stream) countAsClonedLocked(r *batch.Record) {
	r.Cloned = true
	s.cloned += r.ClonedBytes()
	s.log.HoldsMemory()
}

func (d *Device) isEndingLocked() bool { return d.closing || d.scheduler.Lost.Load() != nil }

// enterWith is enter, but also returns with other's mutex held. It holds neither while it waits.
func (s *Stream) enterWith(other *Device, cloned int) {
	d := s.dev
	first, second := d, other
	if first.serial > second.serial {
		first, second = second, first
	}
	for {
		for _, next := range [...]*Device{first, second} {
			if next.schedulerWaits.Load() {
				next.giveWay()
			}
			next.mu.Lock()
		}
		if s.roomWantedLocked(cloned) == nil {
			return
		}
		other.mu.Unlock()
		s.awaitRoomLocked(cloned)
		d.mu.Unlock()
	}
}

// lendLocked notes that the next command of s, on another device, reads v, and has that
// wait for v's writes. Both devices' mutexes are held.
func (d *Device) lendLocked(v View, s *Stream) (arg driver.Arg) {
	h, b, pos := v.Handle, v.Handle.buffer, s.tail+1
	d.hazards.Begin(&s.line, pos, new(hazard.Set))
	b.firstUse = timeline.Event{}
	if h.isPart {
		d.hazards.UsePart(h.part(), hazard.Read, v.Size == h.bytes.Hi-h.bytes.Lo)
	} else {
		d.hazards.Read(&b.uses)
	}
	// They go in as they are: tidying them could add a command to s's device.
	s.after = append(s.after, d.forOtherDeviceLocked(d.hazards.End(), b.zeroing, s)...)
	d.borrowers.add(s, pos)
	arg.SetRange(b.memory, v.Offset, v.Size, h.elem, v.Size == b.size)
	arg.ReadOnly = true
	return arg
}

// forOtherDeviceLocked returns what s, of another device, must wait for in place of a read's deps.
// It cannot see when the place of a failed command is passed, and Close does not wait for hidden
// commands. So where either matters, an empty command stands for the deps.
func (d *Device) forOtherDeviceLocked(deps hazard.Set, zeroing timeline.Dep, s *Stream) hazard.Set {
	isPlain := !slices.ContainsFunc(deps, func(dep timeline.Dep) bool {
		return dep.FailsUpTo < dep.Pos || dep.Line.Stream.(*Stream).role.Hidden()
	})
	// Any write follows the zeroing, and if the write never runs, nor does the copy.
	if zeroing.Line != nil && zeroing.Pos > zeroing.Line.Mark() && (!isPlain || len(deps) == 0) {
		deps, isPlain = append(deps, zeroing), false
	}
	if isPlain {
		return deps
	}
	ready := d.newStream(context.Background(), s.copySourceConfig(), sched.CopySource, 0)
	r := ready.appendLocked(&d.builtIn.copyStep.action, 0)
	ready.log.SetDeps(r, deps)
	r.Route = batch.Empty
	ready.commitLocked(r, nil)
	return hazard.Set{{Line: &ready.line, Pos: 1, FailsUpTo: 1}}
}

// A reach is whether a device's kernels can read the memory of the device with a certain serial.
type reach struct {
	serial  uint64
	reaches bool
}

func (d *Device) reaches(peer driver.Peer, other *Device) bool {
	if d.sharesHardware(other) {
		return true
	}
	if d.scheduler.Lost.Load() != nil || other.scheduler.Lost.Load() != nil { // call would count as telling the user
		return false
	}
	if known, ok := d.reached.Load(other.hardware()); ok && known.(reach).serial == other.serial {
		return known.(reach).reaches
	}
	found := reach{serial: other.serial}
	_ = other.call(func() error { // an error will fail the copy too
		return d.call(func() (err error) {
			found.reaches, err = peer.Reach(other.driver)
			return err
		})
	})
	d.reached.Store(other.hardware(), found)
	return found.reaches
}

// borrowers are the streams of other devices that may still read a device's memory.
type borrowers struct {
	upTo   map[*Stream]uint64
	tidyAt int
}

func (b *borrowers) add(s *Stream, pos uint64) {
	if b.upTo == nil {
		b.upTo = map[*Stream]uint64{}
	}
	if b.upTo[s] = pos; len(b.upTo) > b.tidyAt {
		b.tidy()
	}
}

func (b *borrowers) tidy() {
	maps.DeleteFunc(b.upTo, func(s *Stream, pos uint64) bool { return timeline.Dep{Line: &s.line, Pos: pos}.Ended() })
	b.tidyAt = 2*len(b.upTo) + 8
}

// leaveToBorrower is for a stopped device. If another still has to copy from it, that one
// releases it afterwards, and its Close waits for that.
func (d *Device) leaveToBorrower() (left bool) {
	d.mu.Lock()
	d.borrowers.tidy()
	unfinished := maps.Clone(d.borrowers.upTo)
	d.mu.Unlock()
	for s, pos := range unfinished {
		other := s.dev
		other.mu.Lock()
		if left = !other.stopped; left { // or else all its commands have ended
			other.calls.Add(1)
		}
		other.mu.Unlock()
		if left {
			s.line.OnEnd(pos, func() {
				go func() {
					defer other.calls.Done()
					admission{other}.FreeFailed(d.release())
				}()
			})
			return true
		}
	}
	return false
}
