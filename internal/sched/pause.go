package sched

import (
	"time"

	"github.com/tidemark/tidemark/internal/timeline"
)

// PauseIfIdle reports whether nothing is on the device, and then sends nothing
// until Resume.
func (s *Scheduler) PauseIfIdle() bool {
	busy := ask(s, func(lp *loop) bool {
		if lp.inFlight == 0 {
			lp.pauses++
		}
		return lp.inFlight > 0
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
		return all > maxBrief
	})
}

// Resume undoes a pause that was reported.
func (s *Scheduler) Resume() { s.post(func(lp *loop) { lp.pauses-- }) }
