package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tidemark/tidemark/internal/batch"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/hazard"
	"github.com/tidemark/tidemark/internal/sched"
	"github.com/tidemark/tidemark/internal/timeline"
)

// copyAcross adds a copy from another device. Unless that is a peer, the data goes through
// the host. It is read on a stream of its own device, which waits for all that the copy's place in s does.
func (s *Stream) copyAcross(dst, src View) timeline.Event {
	if e, added := s.copyFromPeer(dst, src); added {
		return e
	}
	d := s.dev
	_, closed := s.enter(src.Size)
	hopeless := closed != nil || s.line.Pending() != nil
	before := append(slices.Clone(s.after), timeline.Dep{Line: &s.line, Pos: s.tail, FailsUpTo: s.tail})
	d.mu.Unlock()
	if hopeless {
		return s.Reject("copy", errors.New("the stream takes no more work"), dst.Arg(hazard.Write))
	}

	source := s.newCopySource(src)
	defer source.Close()
	for _, dep := range before {
		if dep.FailsUpTo > 0 { // any other stands for failed commands, beside one that fails the copy
			source.After(timeline.Event{Line: dep.Line, Pos: dep.Pos})
		}
	}
	if src.Size > batch.MaxStaging {
		return s.copyInPieces(dst, src, source.addEmpty(src.Arg(hazard.Read)))
	}
	through := make([]byte, src.Size)
	s.After(source.Download(through, src))
	return s.add(transfer{op: &d.builtIn.copyIn, kind: driver.Upload, host: through, cloned: true, inOrder: true}, nil, dst.Arg(hazard.Write))
}

// newCopySource returns a stream of src's device, for one command.
func (s *Stream) newCopySource(src View) *Stream {
	return src.Handle.buffer.dev.newStream(s.ctx, s.copySourceConfig(), sched.CopySource, 0).open()
}

func (s *Stream) copySourceConfig() StreamConfig {
	return StreamConfig{Name: s.line.Name + "'s copy from this device", Priority: s.priority}
}

// addEmpty adds a command that only waits for its use of a buffer.
func (s *Stream) addEmpty(use Arg) timeline.Event {
	s, closed := s.enter(0)
	op, uses := &s.dev.builtIn.copyStep, []Arg{use}
	r, problem := s.recordLocked(op, nil, uses)
	r.Route = batch.Empty
	return s.commit(r, op, uses, cmp.Or(closed, problem))
}
