package sched

import (
	"time"

	"github.com/tidemark/tidemark/internal/timeline"
)

// PauseIfIdle reports whether nothing is on the device, and then sends nothing
// until Resume.
func (s *Scheduler) PauseIfIdle() bool {
	busy := ask(s, func(lp *loop) bool {
		busy := lp.inFlight > 0 || s.Aside.Load() > 0
		if !busy {
			lp.pauses++
		}
		return busy
	})
	return !busy // also if the scheduler has stopped
}

// maxBrief is how long new commands may wait for those on the device, for the sake of a pause.
const maxBrief = sendAhead / 2

// PauseAfterBriefWork is PauseIfIdle, but first lets work end, if it does so soon.
func (s *Scheduler) PauseAfterBriefWork() bool {
	s.post(func(lp *loop) { lp.pauses++ })
	defer s.Resume()
	for end := time.Now().Add(maxBrief); time.Now().Before(end); nap(maxNap) {
		if s.PauseIfIdle() {
			return true
		}
	}
	return false
}

// HasLongWork reports whether PauseAfterBriefWork is likely to hold commands back in vain.
func (s *Scheduler) HasLongWork() bool {
	return ask(s, func(lp *loop) bool {
		var all time.Duration
		for _, q := range lp.queues {
			_, worst := q.work()
			if len(q.flights) > 0 {
				all += max(worst, timeline.Now()-q.flights[0].sentAt)
			}
		}
		return all > maxBrief || s.Aside.Load() > 0
	})
}

// WorkAside is for work that goes to the device without the scheduler. It waits out any pause,
// and allows none until done is called.
func (s *Scheduler) WorkAside() (done func()) {
	s.Aside.Add(1)
	for ask(s, func(lp *loop) bool { return lp.pauses > 0 }) {
		nap(maxNap)
	}
	return func() { s.Aside.Add(-1) }
}

// Resume undoes a pause that was reported.
func (s *Scheduler) Resume() { s.post(func(lp *loop) { lp.pauses-- }) }
