package engine

// Begin and End bracket a command that runs in this process: an op on a host
// device, or a host step. They run ahead of the scheduler, so they stop a
// stream at its exact failing command even though later ones have been sent.

// Begin implements driver.Ticket.
func (c *command) Begin() bool {
	s := c.stream
	if f := c.obstacle(); f != nil {
		c.halt(f)
		return false
	}
	if g := c.group; g == nil || g.long {
		s.running.Store(c.pos)
	}
	if c.index == 0 && c.group != nil {
		c.group.began = now()
	}
	if s.timings != nil {
		s.timings.update(c.pos, func(t *timing) { t.started = now() })
	}
	if s.track != nil {
		c.began = now()
	}
	return true
}

// obstacle returns the failure that keeps c from running, if any.
func (c *command) obstacle() *failure {
	s := c.stream
	if err := s.cancelled(); err != nil && s.halted.Load() == nil {
		return c.fails(err)
	}
	if lost := s.dev.lost.Load(); lost != nil && s.halted.Load() == nil {
		return &failure{c.pos, lost.err, lost.cause}
	}
	if !s.dev.halts.Load() {
		return nil
	}
	if f := s.halted.Load(); f != nil {
		return f
	}
	for _, d := range c.deps {
		if t := d.line.stream; t != nil && d.carries {
			if f := t.halted.Load(); f != nil && f.pos <= d.pos {
				return c.inherits(f)
			}
		}
	}
	return nil
}

// End implements driver.Ticket.
func (c *command) End(err error) {
	if c.began != 0 {
		c.ended = now()
	}
	if err != nil {
		c.halt(c.fails(err))
	}
	if g := c.group; g != nil && c.index == len(g.commands)-1 {
		g.ended = now()
	}
	if log := c.stream.timings; log != nil {
		log.update(c.pos, func(t *timing) { t.ended = now() })
	}
}

func (c *command) halt(f *failure) {
	c.failure = f
	c.stream.halted.Store(f)
	c.stream.dev.halts.Store(true)
}
