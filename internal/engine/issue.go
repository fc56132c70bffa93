package engine

import (
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/guard"
)

// seal closes the open group and gives it to the driver.
func (sch *scheduler) seal() {
	g := sch.open
	sch.open = nil
	sch.wakeAll(&sch.deferred)
	if sch.graphs != nil {
		sch.takeBack(g, batchCut(g))
	}

	q := g.queue
	q.groups = append(q.groups, g)
	sch.inFlight++
	if g.long {
		sch.longGroups++
	}
	if len(g.waits) > 0 {
		sch.chain.extend()
	}
	for _, w := range g.waits {
		w.marker.holds++
	}
	g.unmarked, g.calls, g.sentAt = true, len(g.waits)+2, now()
	if sch.dev.lost.Load() != nil {
		return
	}

	if err := sch.prepare(g); err != nil {
		sch.lose(err) // later groups count on its waits
	} else if c := g.commands[0]; sch.blocks(c) {
		sch.lend(g, c)
	} else {
		sch.issue(g)
	}
	sch.announce(g)
	if !g.lent {
		sch.mark(g)
	}
}

// prepare queues what goes before the group's commands.
func (sch *scheduler) prepare(g *group) error {
	q := g.queue.native
	for _, w := range g.waits {
		if err := q.Wait(w.marker.native); err != nil {
			return err
		}
	}
	if g.start != nil && sch.markers.record(g.start, q, false) != nil {
		sch.markers.release(g.start)
		g.start = nil
	}
	return nil
}

// issue queues the group's commands, runs of launches as graphs where that pays.
func (sch *scheduler) issue(g *group) {
	g.stagedBytes = 0
	for i, noGraphBefore := 0, 0; i < len(g.commands); {
		if sch.graphs != nil && i >= noGraphBefore {
			run := launchesFrom(g, i)
			sent, err := sch.graphs.send(g, i, run)
			if isLost(err) {
				sch.lose(err)
				return
			}
			if sent > 0 {
				i += sent
				continue
			}
			// If a graph failed, single launches find out which command is to blame.
			noGraphBefore = i + run
		}
		if err := sch.submit(g, g.commands[i]); err != nil {
			sch.abort(g, i, err)
			return
		}
		i++
	}
}

// submit queues c, copying through the group's staging memory.
func (sch *scheduler) submit(g *group, c *command) (err error) {
	g.calls += c.calls()
	if sch.dev.onHost {
		c.op.Ticket = c
		return g.queue.native.Submit(&c.op)
	}
	if c.op.Host == nil || c.pageLocked {
		return g.queue.native.Submit(&c.op)
	}

	if g.staging.Bytes == nil {
		if g.staging, err = sch.takeStaging(); err != nil {
			return err
		}
	}
	user := c.op.Host
	staging := g.staging.Bytes[g.stagedBytes:][:len(user)]
	g.stagedBytes += sch.stagingFor(c)
	if c.op.Kind == driver.Download {
		c.staging = staging
	} else {
		copy(staging, user)
	}
	c.op.Host = staging
	defer func() { c.op.Host = user }()
	return submitCopy(g.queue.native, &c.op)
}

func (sch *scheduler) takeStaging() (memory driver.HostMemory, err error) {
	if last := len(sch.staging) - 1; last >= 0 {
		memory, sch.staging = sch.staging[last], sch.staging[:last]
	} else if memory, err = sch.dev.driver.AllocHost(stagingSize); err != nil {
		return driver.HostMemory{}, err
	}
	return memory, nil
}

// submitCopy queues a copy in any direction. An upload shorter than its
// destination is a pattern, which copies on the device then double.
func submitCopy(q driver.Queue, op *driver.Op) error {
	whole, filled := op.Args[0], len(op.Host)
	if op.Kind != driver.Upload || filled == whole.Size {
		return q.Submit(op)
	}
	part := func(offset, size int) driver.Arg { return driver.Range(whole.Memory, whole.Offset()+offset, size) }
	err := q.Submit(&driver.Op{Kind: driver.Upload, MayBlock: op.MayBlock, Host: op.Host, Args: []driver.Arg{part(0, filled)}})
	for ; err == nil && filled < whole.Size; filled *= 2 {
		size := min(filled, whole.Size-filled)
		err = q.Submit(&driver.Op{Kind: driver.Copy, MayBlock: op.MayBlock, Args: []driver.Arg{part(filled, size), part(0, size)}})
	}
	return err
}

// abort fails the group's command i, which the driver refused, and takes back
// those after it. It stays in the group, since part of it may have been queued.
func (sch *scheduler) abort(g *group, i int, err error) {
	c := g.commands[i]
	if isLost(err) && c.kind != nativeCommand { // a user's error may be about another device
		sch.lose(err)
		return
	}
	sch.takeBack(g, i+1)
	c.failure = c.fails(err)
	sch.doom(c.stream, c.failure, c.pos)
}

// lend hands the queue to a goroutine that issues c, the group's only command.
func (sch *scheduler) lend(g *group, c *command) {
	d, q := sch.dev, g.queue.native
	g.lent, c.op.MayBlock = true, true
	g.calls += c.calls()
	if c.op.Host != nil {
		g.pinner.Pin(&c.op.Host[0])
	}
	giveBack := func(err error) {
		d.note(func(sch *scheduler) {
			if g.lent = false; err != nil {
				sch.abort(g, 0, err)
			}
			sch.mark(g)
		})
	}
	go guard.Run(func() {
		giveBack(driver.Entered(d.driver, func() error {
			if c.kind == nativeCommand {
				return c.native(c.handles(q.Handle()))
			}
			return submitCopy(q, &c.op)
		}))
	}, giveBack)
}

// announce lets Status and Timing know that the group's commands are sent.
func (sch *scheduler) announce(g *group) {
	for _, c := range g.commands {
		if s := c.stream; c.pos == s.dispatched {
			s.sent.Store(c.pos)
		}
	}
	if c := g.commands[0]; c.stream.timings != nil {
		c.stream.timings.update(c.pos, func(t *timing) { t.submitted = g.sentAt })
	}
}

// mark records the group's marker and starts its work. If the driver is out of
// event IDs the group stays unmarked, and is over when its queue is idle.
func (sch *scheduler) mark(g *group) {
	if sch.dev.lost.Load() != nil {
		return
	}
	q := g.queue
	g.issuedAt = now()
	err := sch.markers.record(g.marker, q.native, len(sch.queues) > 1)
	if err == nil {
		g.unmarked = false
		sch.wakeAll(&q.waiters)
		for _, c := range g.commands {
			sch.wakeAll(&c.waiters)
		}
	}
	if err == nil || isExhausted(err) {
		err = q.native.Flush()
		g.pendingAt = now() // some drivers do the work inside the flush
	}
	if err != nil {
		sch.lose(err)
	}
}
