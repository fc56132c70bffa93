package engine

import (
	"context"
	"fmt"
	"reflect"

	"github.com/tidemark/tidemark/internal/batch"
	"github.com/tidemark/tidemark/internal/cost"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/hazard"
	"github.com/tidemark/tidemark/internal/plain"
	"github.com/tidemark/tidemark/internal/sched"
	"github.com/tidemark/tidemark/internal/timeline"
)

// A command is added in three steps. enter takes the mutex and waits for room,
// recordLocked writes what all commands have, and once the caller has written
// the rest, commit hands the record over and lets go of the mutex.

// An operation is what commands of one kind share: a kernel, or a built-in.
type operation struct {
	action batch.Action
	// lastBurst is the length of the latest burst that began with it.
	lastBurst int
	// endsBurst says that the host waits for its commands.
	endsBurst bool
	costs     cost.Table // the scheduler's
}

// enter returns with Device.mu held. It returns the stream to add to, which is
// another if s takes no more commands, and then says why.
func (s *Stream) enter(cloned int) (*Stream, error) {
	d := s.dev
	d.mu.Lock()
	s.awaitRoomLocked(cloned)
	switch {
	case d.closing:
		return s.closedSinkLocked(), errDeviceClosed
	case s.closed:
		return s.closedSinkLocked(), errStreamClosed
	}
	return s, nil
}

// recordLocked appends a record with its deps and arguments, and returns the
// first problem with those. A bad command still notes its uses, so that its
// failure reaches readers of what it was to write.
func (s *Stream) recordLocked(op *operation, args []Arg) (r *batch.Record, problem error) {
	d, hazards := s.dev, &s.dev.hazards
	hazards.Begin(&s.line)
	if len(s.after) > 0 {
		hazards.Deps = append(hazards.Deps, s.after...)
		s.after.Reset()
	}
	for i := range args {
		if h, _ := args[i].what.(*Handle); h != nil && h.buffer.usableOn(d) {
			hazards.Need(&h.buffer.uses, args[i].access())
		}
	}

	r = s.appendLocked(&op.action, len(args), hazards.Deps)
	for i := range args {
		arg, to := &args[i], &r.Op.Args[i]
		var err error
		if h, isBuffer := arg.what.(*Handle); !isBuffer {
			err = d.storeOtherLocked(r, to, arg)
		} else if h != nil && h.buffer.usableOn(d) {
			*to = driver.Range(h.memory, arg.offset(), arg.size())
			hazards.Note(&h.buffer.uses, arg.access(), to.Size == h.buffer.size, r.Pos)
		} else {
			*to, err = driver.Arg{}, h.whyUnusable(d)
		}
		if err != nil && problem == nil {
			problem = fmt.Errorf("argument %d: %w", i, err)
		}
	}
	if len(d.wideValues) > 0 {
		s.keepWideValuesLocked(r)
	}
	return r, problem
}

// storeOtherLocked stores an argument that is no buffer.
func (d *Device) storeOtherLocked(r *batch.Record, to *driver.Arg, arg *Arg) error {
	if _, isLocal := arg.what.(localMemory); isLocal {
		*to = driver.Arg{Kind: driver.LocalArg, Size: int(arg.words.first)}
		return nil
	}
	value, kind, align, err := arg.value()
	if err != nil {
		*to = driver.Arg{}
		return err
	}
	r.Values = r.Values.With(kind, value)
	d.storeValueLocked(to, arg.words.first, value, kind, align)
	return nil
}

// storeValueLocked takes a value's first word as well as its bytes.
func (d *Device) storeValueLocked(to *driver.Arg, word uint64, value []byte, kind reflect.Kind, align int) {
	if len(value) > driver.WordSize {
		word = uint64(len(d.wideValues))
		d.wideValues = append(d.wideValues, value...)
		d.wideValues = append(d.wideValues, make([]byte, -len(value)&(driver.WordSize-1))...) // aligns the next
	}
	*to = driver.Arg{Kind: driver.ValueArg, Size: len(value), Word: word, Scalar: uint8(kind), Align: uint8(align)}
}

func (s *Stream) keepWideValuesLocked(r *batch.Record) {
	d := s.dev
	r.Op.Host = s.log.Bytes(len(d.wideValues))
	copy(r.Op.Host, d.wideValues)
	d.wideValues = d.wideValues[:0]
}

// setValueLocked makes value r's argument i, and its only value.
func (s *Stream) setValueLocked(r *batch.Record, i int, value []byte) {
	var word uint64
	copy(plain.BytesOf(&word), value)
	if s.dev.storeValueLocked(&r.Op.Args[i], word, value, reflect.Array, 1); len(value) > driver.WordSize {
		s.keepWideValuesLocked(r)
	}
}

// appendLocked gives a new record its position, and puts it in the next mail.
func (s *Stream) appendLocked(action *batch.Action, args int, deps hazard.Set) *batch.Record {
	d := s.dev
	if !s.log.HasUntaken() && !d.stopped {
		d.withMail = append(d.withMail, s)
	}
	// A stream with unfinished work has the scheduler's attention already.
	if s.tail == s.succeeded || s.dropping {
		d.wakeLocked()
	}
	s.tail++
	d.order++
	r := s.log.Append(args, deps)
	r.Line, r.Pos, r.Order, r.Action = &s.line, s.tail, d.order, action
	r.Values, r.Traffic = 0, batch.Traffic{}
	return r
}

// commit ends what enter began. args are those that r was given.
func (s *Stream) commit(r *batch.Record, op *operation, args []Arg, problem error) timeline.Event {
	d := s.dev
	d.burst.add(op, d.submitted == d.completed)
	e := s.commitLocked(r, problem)
	if op.endsBurst {
		d.awaitedLocked()
	}
	d.mu.Unlock()
	if problem != nil {
		failOutputsElsewhere(e, args)
	}
	return e
}

func (s *Stream) commitLocked(r *batch.Record, problem error) timeline.Event {
	d, isNext := s.dev, r.Pos == s.succeeded+1
	if s.role != sched.Join {
		d.submitted++
	}
	if s.line.Timings != nil {
		s.line.Timings.Open(r.Pos)
	}
	if problem != nil {
		if r.Route = batch.Empty; !s.line.FailsAt(r.Pos) {
			r.Fail(problem)
		}
	}
	switch {
	case s.failed:
		s.countEndedLocked(0, 1)
	case isNext && r.Stopped():
		s.failLocked(s.line.Pending())
	}
	if s.dropping || r.Pos-s.succeeded > uint64(d.config.MaxInFlight) {
		d.unseenFailures++
	}
	if d.stopped {
		s.log.Abandon()
	}
	return timeline.Event{Line: &s.line, Pos: r.Pos}
}

// failOutputsElsewhere lets the readers of other devices' buffers know that the
// command of e, which was to write them, has failed.
func failOutputsElsewhere(e timeline.Event, args []Arg) {
	for i := range args {
		h, _ := args[i].what.(*Handle)
		if h == nil || args[i].access()&hazard.Write == 0 || &h.buffer.dev.board == e.Line.Board {
			continue
		}
		d, f := h.buffer.dev, e.Line.Pending()
		d.mu.Lock()
		join := d.newStream(context.Background(), e.Line.Name, sched.Join, 0)
		join.line.Stop(f.Inherit(1, f.Err))
		r, _ := join.recordLocked(&d.builtIn.mark, args[i:i+1]) // it fails anyway
		r.Route = batch.Empty
		join.commitLocked(r, nil)
		d.mu.Unlock()
	}
}

// joinLocked adds a hidden command that stands for deps. One that has failed
// from the start only keeps their place, and costs nothing while nobody needs it.
func (d *Device) joinLocked(deps hazard.Set, failed bool) timeline.Dep {
	join := d.newStream(context.Background(), "several earlier commands", sched.Join, 0)
	dep := timeline.Dep{Line: &join.line, Pos: 1, FailsUpTo: 1}
	if failed {
		join.line.Stop(placeOnly)
		dep.FailsUpTo = 0
	}
	r := join.appendLocked(&d.builtIn.mark.action, 0, deps)
	r.Route = batch.Empty
	join.commitLocked(r, nil)
	return dep
}
