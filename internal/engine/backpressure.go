package engine

import (
	"context"
	"sync"
	"time"

	"github.com/tidemark/tidemark/internal/timeline"
)

// maxUnseenFailures bounds the failing commands that the scheduler has yet to
// take. They have no other backpressure.
const maxUnseenFailures = 2048

func (s *Stream) hasRoomLocked() bool {
	return s.tail-s.succeeded < uint64(s.dev.config.MaxInFlight) && (s.lead == nil || !s.lead.isFull())
}

// isOpenLocked reports whether a further command might run.
func (s *Stream) isOpenLocked() bool { return !s.dropping && !s.closed && !s.dev.closing }

func (s *Stream) awaitRoomLocked(cloned int) {
	for room := s.roomWantedLocked(cloned); room != nil; room = s.roomWantedLocked(cloned) {
		s.dev.blocked.count(room.Wait)
	}
}

// awaitRoomUntilLocked is awaitRoomLocked for a call that gives up when ctx ends,
// or when it no longer has a command to add.
func (s *Stream) awaitRoomUntilLocked(ctx context.Context, wanted func() bool) error {
	if !wanted() || s.roomWantedLocked(0) == nil {
		return nil
	}
	defer context.AfterFunc(ctx, s.wakeCallers)()
	for room := s.roomWantedLocked(0); room != nil && wanted(); room = s.roomWantedLocked(0) {
		if ctx.Err() != nil {
			return s.line.EndedWait(ctx)
		}
		s.dev.blocked.count(room.Wait)
	}
	return nil
}

// roomWantedLocked returns what a command that clones so many bytes must wait on, or nil.
func (s *Stream) roomWantedLocked(cloned int) *sync.Cond {
	d := s.dev
	if s.isOpenLocked() {
		if s.hasRoomLocked() && (cloned == 0 || s.cloned == 0 || s.cloned+cloned <= d.config.MaxStaged) {
			return nil
		}
		if s.log.HasUntaken() {
			d.wakeLocked()
		}
		if !s.line.Cancelled() {
			return &s.room
		}
	}
	if d.unseenFailures < maxUnseenFailures || d.stopped {
		return nil
	}
	d.wakeLocked()
	return &d.mailTaken
}

// A blockage sums the time that callers spend waiting for room.
type blockage struct {
	callers int
	total   time.Duration // up to since
	since   time.Duration
}

// count runs wait, which lets go of the mutex meanwhile.
func (b *blockage) count(wait func()) {
	b.update()
	b.callers++
	wait()
	b.update()
	b.callers--
}

// update returns the total so far, which includes waits that have not ended.
func (b *blockage) update() time.Duration {
	t := timeline.Now()
	b.total, b.since = b.total+time.Duration(b.callers)*(t-b.since), t
	return b.total
}
