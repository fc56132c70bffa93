package engine

import (
	"sync"
	"time"

	"github.com/tidemark/tidemark/internal/timeline"
)

// maxUnseenFailures bounds the failing commands that the scheduler has yet to
// take. They have no other backpressure.
const maxUnseenFailures = 2048

func (s *Stream) hasRoomLocked() bool { return s.tail-s.succeeded < uint64(s.dev.config.MaxInFlight) }

// isOpenLocked reports whether a further command might run.
func (s *Stream) isOpenLocked() bool { return !s.dropping && !s.closed && !s.dev.closing }

func (s *Stream) awaitRoomLocked(cloned int) {
	for room := s.roomWantedLocked(cloned); room != nil; room = s.roomWantedLocked(cloned) {
		s.dev.blocked.wait(room)
	}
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

// wait is room.Wait, counted.
func (b *blockage) wait(room *sync.Cond) {
	b.update()
	b.callers++
	room.Wait()
	b.update()
	b.callers--
}

// update returns the total so far, which includes waits that have not ended.
func (b *blockage) update() time.Duration {
	t := timeline.Now()
	b.total, b.since = b.total+time.Duration(b.callers)*(t-b.since), t
	return b.total
}
