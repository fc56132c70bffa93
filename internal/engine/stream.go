package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tidemark/tidemark/internal/trace"
)

// A Stream is an ordered sequence of commands.
type Stream struct {
	timeline

	dev       *Device
	ctx       context.Context
	endless   bool         // ctx can never end
	stopWatch func() bool  // undoes the watch on ctx
	helper    bool         // the engine's own, whose failures reach users through another stream
	timings   *timingLog   // nil unless profiled
	track     *trace.Track // nil unless traced
	// halted is the first failure met by a ticket, ahead of the scheduler.
	halted atomic.Pointer[failure]

	_ cacheLine
	// Admission fields, guarded by Device.mu.
	tail      uint64 // the last position given out
	marked    uint64 // the last position that Mark has told the scheduler of
	after     depSet // what the next command waits for
	staged    int    // bytes held for unfinished uploads
	doomed    bool   // a command is sure to fail, so all later ones are stillborn
	closed    bool
	room      sync.Cond
	afterlife *Stream // takes, and fails, commands added after Close

	_ cacheLine
	lane
	_ cacheLine
}

// NewStream returns an empty stream. An empty name is replaced by a number.
func (d *Device) NewStream(ctx context.Context, name string, profiled bool) *Stream {
	if name == "" {
		name = fmt.Sprintf("#%d", d.streamIDs.Add(1))
	}
	s := d.newStream(ctx, name)
	if profiled {
		s.timings = new(timingLog)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if s.closed = d.closing; !s.closed {
		s.registerLocked()
	}
	return s
}

// registerLocked lets Close and the stream's context reach it, until forgetLocked.
func (s *Stream) registerLocked() {
	s.dev.streams[s] = struct{}{}
	if !s.endless && s.stopWatch == nil {
		s.stopWatch = context.AfterFunc(s.ctx, s.cancel)
	}
}

func (d *Device) newStream(ctx context.Context, name string) *Stream {
	s := &Stream{dev: d, ctx: ctx, endless: ctx.Done() == nil}
	s.stream, s.name, s.room.L = s, name, &d.mu
	if d.trace != nil {
		s.track = d.trace.NewTrack(name)
	}
	return s
}

// cancelled returns the cause if the stream's context has ended.
func (s *Stream) cancelled() error {
	if s.endless || s.ctx.Err() == nil {
		return nil
	}
	return reason(s.ctx)
}

func (s *Stream) cancel() {
	s.dev.mu.Lock()
	defer s.dev.mu.Unlock()
	s.room.Broadcast()
	s.dev.noteLocked(func(sch *scheduler) { sch.failUnsent(s) })
}

// Err returns the stream's first failure so far.
func (s *Stream) Err() error {
	return Event{&s.timeline, ^uint64(0)}.Err()
}

// After makes the stream's later commands wait for e.
func (s *Stream) After(e Event) {
	if e.line == nil || e.line == &s.timeline {
		return
	}
	s.dev.mu.Lock()
	defer s.dev.mu.Unlock()
	wanted := len(s.after) + 1
	if ended, f := e.outcome(); !s.closed && (!ended || f != nil) {
		s.after.add(dep{e, true}, dep.ended)
	}
	s.dev.waits.dropped += int64(wanted - len(s.after))
}

// Mark returns an event for all that came before. It adds a command only to
// cover an After, and then gives up waiting for room when ctx ends.
func (s *Stream) Mark(ctx context.Context) (Event, error) {
	d := s.dev
	d.mu.Lock()
	defer d.mu.Unlock()

	s.after.dropSucceeded()
	if len(s.after) > 0 && s.fullLocked(0) {
		stop := context.AfterFunc(ctx, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			s.room.Broadcast()
		})
		defer stop()
		for len(s.after) > 0 && s.fullLocked(0) {
			if ctx.Err() != nil {
				return Event{}, reason(ctx)
			}
			d.blocked.wait(&s.room)
		}
	}
	if len(s.after) == 0 {
		pos := s.tail
		if pos > max(s.marked, s.mark.Load()) && !s.doomed {
			s.marked = pos
			d.noteLocked(func(*scheduler) {
				if pos > s.dispatched {
					s.at(pos).endsGroup = true
				}
			})
		}
		return Event{&s.timeline, pos}, nil
	}

	c := d.pool.get()
	c.kind, c.verb, c.stream = emptyCommand, "mark", s
	if !d.deaf {
		s.registerLocked() // a closed stream may have been forgotten
		return s.commitLocked(c, nil), nil
	}
	problem := errDeviceClosed
	if i := slices.IndexFunc(s.after, dep.carriesFailure); i >= 0 {
		problem = s.after[i].line.failure.Load().err
	}
	return s.commitLocked(c, problem), nil
}

// Sync waits for all that came before.
func (s *Stream) Sync(ctx context.Context) error {
	if _, inside := stepOf(ctx, &s.timeline); inside {
		return ErrDeadlock
	}
	mark, err := s.Mark(ctx)
	if err != nil {
		return err
	}
	return mark.Wait(ctx)
}

// Close refuses further commands. Those already added still run.
func (s *Stream) Close() {
	s.dev.mu.Lock()
	defer s.dev.mu.Unlock()
	if !s.closed {
		s.closed = true
		s.room.Broadcast()
		s.dev.noteLocked(func(sch *scheduler) { sch.closeStream(s) })
	}
}

// completeLocked publishes that the stream has succeeded up to pos.
func (s *Stream) completeLocked(pos uint64) {
	if mark := s.mark.Load(); pos > mark {
		s.dev.completed += int64(pos - mark)
		s.mark.Store(pos)
	}
	s.room.Broadcast()
}

// failLocked publishes f, all before which has succeeded.
func (s *Stream) failLocked(f *failure) {
	if s.failure.Load() != nil {
		return
	}
	d, lost := s.dev, int64(s.tail-s.mark.Load())
	d.completed += lost
	d.failed += lost
	if !s.helper {
		d.rememberLocked(f)
	}
	s.doomed = true
	s.failure.Store(f)
	s.room.Broadcast()
}

// forgetLocked lets go of a stream that will never run anything again.
func (s *Stream) forgetLocked() {
	delete(s.dev.streams, s)
	if s.stopWatch != nil {
		s.stopWatch()
		s.stopWatch = nil
	}
}
