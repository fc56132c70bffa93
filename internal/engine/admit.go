package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidemark/tidemark/internal/driver"
)

// maxInbox is how far admission may run ahead of the scheduler. It keeps the
// commands of many streams in the cache, and bounds those of a failed stream,
// which no longer has backpressure.
const maxInbox = 2048

// begin waits for room and returns a command with its arguments in place, and
// with Device.mu held until commit. A command whose arguments are bad still
// records its uses, so that its failure reaches readers of what it was to write.
func (s *Stream) begin(kind commandKind, args []Arg, staged int, problem error) (*command, error) {
	d := s.dev
	d.mu.Lock()
	for admitted := false; !admitted; {
		switch {
		case problem == nil && s.fullLocked(staged):
			d.blocked.wait(&s.room)
		case len(d.inbox) >= maxInbox && !d.deaf:
			d.blocked.wait(&d.inboxTaken)
		default:
			admitted = true
		}
	}
	if s.closed || d.closing {
		problem = errDeviceClosed
		if !d.closing {
			problem = fmt.Errorf("the stream is %w", ErrClosed)
		}
		s = s.afterlifeLocked()
	}

	c := d.pool.get()
	c.kind, c.stream, c.staged = kind, s, staged
	d.pool.reserve(c, len(args))
	for i := range args {
		if err := c.setArgLocked(i, &args[i]); err != nil && problem == nil {
			problem = fmt.Errorf("argument %d: %w", i, err)
		}
	}
	return c, problem
}

// fullLocked reports whether a command that stages so many bytes must wait.
func (s *Stream) fullLocked(staged int) bool {
	config := &s.dev.config
	full := s.tail-s.mark.Load() >= uint64(config.MaxInFlight) ||
		staged > 0 && s.staged > 0 && s.staged+staged > config.MaxStaged
	return full && !s.doomed && !s.closed && !s.dev.closing && s.cancelled() == nil
}

// afterlifeLocked returns the stream that takes commands added after Close, so
// that they fail at once and leave the result of Sync alone.
func (s *Stream) afterlifeLocked() *Stream {
	if s.afterlife == nil {
		s.afterlife = s.dev.newStream(context.Background(), s.name)
		s.afterlife.startAt(s.tail)
		s.afterlife.retired = true
	}
	return s.afterlife
}

// startAt has an unused stream count on from pos.
func (s *Stream) startAt(pos uint64) {
	s.tail, s.queued, s.dispatched, s.settled = pos, pos, pos, pos
	s.mark.Store(pos)
}

func (c *command) setArgLocked(i int, arg *Arg) error {
	arg.store(&c.op.Args[i])
	if arg.kind != driver.BufferArg || arg.handle == nil {
		c.values = c.values*hashMix + arg.digest()
		return arg.problem()
	}
	b := arg.handle.buffer
	switch {
	case b.dev != c.stream.dev:
		return fmt.Errorf("%v belongs to another device: copy it over with CopyFrom", b)
	case b.closed:
		return fmt.Errorf("%v is %w", b, ErrClosed)
	}
	c.uses = append(c.uses, use{b, arg.access, arg.bytes() == b.size})
	return nil
}

// commit ends what begin started.
func (c *command) commit(problem error) Event {
	s := c.stream
	e := s.commitLocked(c, problem)
	s.dev.mu.Unlock()
	return e
}

// commitLocked gives c its position and hands it to the scheduler.
func (s *Stream) commitLocked(c *command, problem error) Event {
	d := s.dev
	s.tail++
	d.submitted++
	c.pos = s.tail
	if len(s.after) > 0 {
		c.deps = append(c.deps, s.after...)
		s.after.reset()
	}
	if s.timings != nil {
		s.timings.open(c.pos)
	}
	if problem == nil {
		problem = s.cancelled()
	}

	switch {
	case s.doomed:
		c.stillborn = true
		if s.failure.Load() != nil {
			d.completed++
			d.failed++
		}
	case problem != nil:
		s.doomed, c.failure = true, c.fails(problem)
		s.staged += c.staged
		s.room.Broadcast()
		if s.mark.Load()+1 == c.pos {
			s.failLocked(c.failure)
		}
	default:
		s.staged += c.staged
	}
	e := c.event()
	d.postLocked(c)
	return e
}

// Do adds a host step.
func (s *Stream) Do(f func(context.Context) error, uses []Arg) Event {
	c, problem := s.begin(hostCommand, uses, 0, checkStep(f == nil, uses))
	c.verb, c.step = "host step", f
	return c.commit(problem)
}

func checkStep(noFunc bool, uses []Arg) error {
	if noFunc {
		return errors.New("the function is nil")
	}
	for i := range uses {
		if kind := uses[i].kind; kind != 0 && kind != driver.BufferArg {
			return fmt.Errorf("argument %d is %v: only buffers can order a step", i, kind)
		}
	}
	return nil
}

// Reject adds a command that fails for the given reason.
func (s *Stream) Reject(verb string, why error, uses ...Arg) Event {
	c, problem := s.begin(emptyCommand, uses, 0, why)
	c.verb = verb
	return c.commit(problem)
}
