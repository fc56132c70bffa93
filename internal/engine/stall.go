package engine

import (
	"fmt"
	"log/slog"
	"strings"
	"time"
)

func (sch *scheduler) activate(s *Stream) {
	s.activeIndex, s.stall.since = len(sch.active), 0
	sch.active = append(sch.active, s)
}

func (sch *scheduler) deactivate(s *Stream) {
	last := len(sch.active) - 1
	moved := sch.active[last]
	sch.active[s.activeIndex], moved.activeIndex = moved, s.activeIndex
	sch.active[last], sch.active = nil, sch.active[:last]
}

// checkStalls reports each stream that has stood still for too long, once, and
// returns how long it is until the next check.
func (sch *scheduler) checkStalls(t time.Duration) time.Duration {
	limit := sch.dev.config.StallAfter
	if limit == 0 || len(sch.active) == 0 {
		return forever
	}
	if t < sch.nextStall {
		return sch.nextStall - t
	}
	var reports [][]any
	for _, s := range sch.active {
		switch stall := &s.stall; {
		case stall.since == 0 || stall.settled != s.settled:
			stall.settled, stall.since, stall.reported = s.settled, t, false
		case !stall.reported && t-stall.since >= limit && s.failure.Load() == nil:
			stall.reported = true
			reports = append(reports, []any{"stream", s.name, "for", (t - stall.since).Round(time.Millisecond), "waits", sch.explain(s)})
		}
	}
	if len(reports) > 0 {
		go sch.dev.logStalls(reports) // a handler may block, or call the device
	}
	period := max(limit/10, minSleep)
	sch.nextStall = t + period
	return period
}

func (d *Device) logStalls(reports [][]any) {
	logger := d.config.Logger
	if logger == nil {
		logger = slog.Default()
	}
	for _, attributes := range reports {
		logger.Warn("tidemark: a stream is not moving", attributes...)
	}
}

// explain follows the waits of s, whose ring is not empty, down to their root.
func (sch *scheduler) explain(s *Stream) string {
	const maxNamed = 8
	var links []string
	for skipped := 0; ; {
		c := s.at(s.settled + 1)
		blocker, state := sch.blockerOf(c)
		next := (*Stream)(nil)
		if blocker.line != nil {
			if next = sch.local(blocker.line); next != nil && next.empty() {
				next = nil
			}
		}
		if next != nil && len(links) >= maxNamed {
			s, skipped = next, skipped+1
			continue
		}
		if skipped > 0 {
			links = append(links, fmt.Sprintf("%d more streams", skipped))
		}
		links = append(links, c.String())
		switch {
		case next != nil:
			s = next
			continue
		case blocker.line == nil:
			return strings.Join(links, " waits for ") + ", which " + state
		}
		return strings.Join(append(links, sch.describe(blocker)), " waits for ")
	}
}

// describe names what d, which is not over, stands for.
func (sch *scheduler) describe(d dep) string {
	switch s := sch.local(d.line); {
	case d.line.name == unlocking:
		return unlocking
	case d.line.stream == nil:
		return fmt.Sprintf("gate %q, which is not open", d.line.name)
	case s == nil:
		return fmt.Sprintf("stream %q, command %d, on another device", d.line.name, d.pos)
	case d.pos > s.settled:
		return s.at(d.pos).String()
	default:
		return fmt.Sprintf("the failure of stream %q", s.name)
	}
}

// blockerOf returns a dep that holds up c, the oldest command of its stream, or
// else what c is doing.
func (sch *scheduler) blockerOf(c *command) (blocker dep, state string) {
	for _, d := range c.deps {
		if !sch.over(d) {
			return d, ""
		}
	}
	switch {
	case c.pos > c.stream.dispatched:
		return dep{}, "needs a native queue and event, all of which longer work holds"
	case c.group == nil || c.group.lent:
		return dep{}, "has not returned"
	case len(c.group.commands) > 1:
		return dep{}, fmt.Sprintf("is on the device, in a group of %d commands", len(c.group.commands))
	default:
		return dep{}, "is on the device"
	}
}
