package engine

import (
	"sync"
	"time"
)

// timingWindow is how many of a profiled stream's commands keep their timing.
const timingWindow = 1 << 16

// Timing has the fields of tidemark.Timing, which describes them.
type Timing struct {
	Queued, Submitted, Started, Ended time.Time
	Estimated                         bool
}

// A timing holds readings of now. Zero is not yet known.
type timing struct {
	queued, submitted, started, ended time.Duration
	estimated                         bool
}

// A timingLog is a ring of the latest timings, which grows as it is used.
type timingLog struct {
	mu      sync.Mutex // guards entries and latest
	entries []timing
	latest  uint64
}

// open starts the entry for pos, the next position.
func (l *timingLog) open(pos uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.entries) < timingWindow {
		l.entries = append(l.entries, timing{})
	}
	l.latest = pos
	l.entries[(pos-1)%timingWindow] = timing{queued: now()}
}

// update calls f on the entry for pos, and reports whether there still is one.
func (l *timingLog) update(pos uint64, f func(*timing)) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if pos+timingWindow <= l.latest {
		return false
	}
	f(&l.entries[(pos-1)%timingWindow])
	return true
}

// Timing returns the times of the event's command that are known so far.
func (e Event) Timing() (Timing, error) {
	if e.line == nil || e.line.stream == nil || e.line.stream.timings == nil {
		return Timing{}, ErrNotProfiled
	}
	var t timing
	if e.pos > 0 && !e.line.stream.timings.update(e.pos, func(entry *timing) { t = *entry }) {
		return Timing{}, ErrExpired
	}
	return Timing{wallTime(t.queued), wallTime(t.submitted), wallTime(t.started), wallTime(t.ended), t.estimated}, nil
}

func wallTime(t time.Duration) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return epoch.Add(t)
}

// recordTiming gives times to those commands of g that are profiled or traced,
// and returns when g, which was over at observed, ended. A group is placed as
// early as what it follows allows, so that no clock has to be matched to another.
func (sch *scheduler) recordTiming(g *group, observed time.Duration) (ended time.Duration) {
	started := max(g.sentAt, g.queue.endedAt)
	for _, w := range g.waits {
		started = max(started, w.marker.endedAt)
	}
	ended, estimated := max(started, g.pendingAt), true
	switch c := g.commands[0]; {
	case c.stream.timings != nil && !c.stream.doomedAt(c.pos):
		ended = observed
		if took, known := g.measured(observed); known {
			ended, estimated = min(started+took, observed), false
		}
		c.stream.timings.update(c.pos, func(t *timing) { t.started, t.ended, t.estimated = started, ended, estimated })
	case sch.dev.trace != nil:
		ended = min(max(ended, started+g.expected), observed)
	}
	if sch.dev.trace != nil {
		g.shareOut(started, ended, estimated)
	}
	return ended
}

// measured returns what the device says that g took. Some drivers answer with
// nonsense, which the host's own clock exposes.
func (g *group) measured(observed time.Duration) (took time.Duration, known bool) {
	if g.start == nil || g.unmarked {
		return 0, false
	}
	const clockSkew = 1.01
	took, err := g.marker.native.Since(g.start.native)
	return took, err == nil && took > 0 && float64(took) <= float64(observed-g.sentAt)*clockSkew
}

// recordInstant gives a command that runs nothing its times.
func recordInstant(c *command) {
	if log := c.stream.timings; log != nil && !c.stream.doomedAt(c.pos) {
		at := now()
		log.update(c.pos, func(t *timing) { t.submitted, t.started, t.ended, t.estimated = at, at, at, true })
	}
}
