package engine

// maxDeferred is how many streams may be passed over for the sake of one group.
const maxDeferred = 64

// dispatch sends all that can be sent, oldest first.
func (sch *scheduler) dispatch() {
	// Once a command finds no queue or marker, no younger one may take them.
	jammed := false
	for {
		s := sch.oldest(jammed)
		if s == nil {
			if sch.open == nil {
				return
			}
			sch.seal()
			continue
		}

		switch c := s.at(s.dispatched + 1); {
		case !sch.resolve(c):
		case s.doomedAt(c.pos) || c.kind == emptyCommand:
			recordInstant(c)
			sch.markSent(c)
			sch.settle(c)
		case c.kind == hostCommand:
			sch.startSteps(c)
		case jammed:
			sch.starved.put(s)
		case sch.open == nil:
			jammed = !sch.place(c)
		case !sch.join(c):
			s.leaveHeap()
			if sch.deferred = append(sch.deferred, s); len(sch.deferred) == maxDeferred {
				sch.seal()
			}
		}
		if sch.open != nil && sch.open.full {
			sch.seal()
		}
	}
}

func (sch *scheduler) oldest(jammed bool) *Stream {
	ready, starved := sch.ready.entries, sch.starved.entries
	if !jammed && len(starved) > 0 && (len(ready) == 0 || starved[0].order < ready[0].order) {
		return starved[0].stream
	}
	if len(ready) > 0 {
		return ready[0].stream
	}
	return nil
}

// resolve reports whether c, the next command of its stream, can go ahead, and
// leaves in sch.before its predecessors that are still on a queue. Otherwise it
// parks the stream, or dooms it and leaves it to be looked at again.
func (sch *scheduler) resolve(c *command) bool {
	s := c.stream
	doomed := s.doomedAt(c.pos) || sch.failUnsent(s)
	// Only work for a queue can be ordered there. The rest is ordered on the host.
	queued := !doomed && !c.direct && c.kind <= nativeCommand

	var blocker dep
	sch.before = sch.before[:0]
	follow := func(t *Stream, d dep) {
		if d.pos <= t.settled {
			return
		}
		if p := t.at(d.pos); queued && p.group != nil && !p.group.unmarked {
			sch.before = append(sch.before, p)
		} else {
			blocker = d
		}
	}
	follow(s, dep{Event: Event{&s.timeline, c.pos - 1}})
	own := len(sch.before)
	for _, d := range c.deps {
		t, carries := sch.local(d.line), d.carries && !doomed
		if t != nil && (!carries || !t.doomedAt(d.pos)) {
			follow(t, dep{Event: d.Event})
			continue
		}
		if ended, f := d.line.outcome(d.pos); !ended {
			if blocker = d; t == nil && !c.watching {
				d.line.onEnd(d.pos, s.nudge) // any one of them may fail the command
			}
		} else if f != nil && carries {
			sch.doom(s, c.inherits(f), c.pos-1)
			return false
		}
	}
	if c.watching = true; blocker.line == nil {
		c.queuedDeps = len(sch.before) - own
		return true
	}

	switch t := sch.local(blocker.line); {
	case t == nil:
		s.leaveHeap()
	case blocker.carries:
		park(s, &t.mourners)
	default:
		park(s, &t.at(blocker.pos).waiters)
	}
	return false
}

// park sets s aside until the list is woken.
func park(s *Stream, list *[]*Stream) {
	s.leaveHeap()
	*list = append(*list, s)
}

// nudge is wake for other goroutines.
func (s *Stream) nudge() { s.dev.note(func(sch *scheduler) { sch.wake(s) }) }

// markSent moves the stream on past c.
func (sch *scheduler) markSent(c *command) {
	c.stream.dispatched++
	sch.unsent--
	sch.wake(c.stream)
}

// takeBack undoes the sending of the open group's commands from index i on.
// Nothing that depends on them can have been sent.
func (sch *scheduler) takeBack(g *group, i int) {
	for j := len(g.commands) - 1; j >= i; j-- {
		c := g.commands[j]
		c.group, c.staging = nil, nil
		c.stream.dispatched--
		sch.unsent++
		sch.wake(c.stream)
		g.expected -= g.members[j].expected
	}
	clear(g.commands[i:])
	g.commands, g.members = g.commands[:i], g.members[:i]
}
