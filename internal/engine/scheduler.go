package engine

import (
	"runtime"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
)

// A scheduler is the one goroutine that orders a device's work and talks to
// its queues.
type scheduler struct {
	dev    *Device
	isOver func(dep) bool // sch.over, bound once
	order  uint64         // of the latest command taken in

	ready   streamHeap // streams whose next command is worth a look
	starved streamHeap // streams whose next command wants only a queue and a marker
	active  []*Stream  // streams whose ring is not empty
	unsent  int        // commands in rings that are not dispatched

	queues      []*queue
	maxQueues   int
	markers     markerPool
	staging     []driver.HostMemory // spare
	hostBuffers []*HostBuffer       // page-locked, by address
	graphs      *graphCache         // nil without batching
	transfers   [driver.Fill + 1]costTable

	open       *group // being filled
	deferred   []*Stream
	spare      []*group
	groupID    uint64 // of the latest group
	inFlight   int    // groups
	longGroups int    // of those
	chain      chainCutter
	steps      int // host steps that have not settled
	lostAt     time.Duration

	// For the next exchange.
	dirty    []*Stream
	settled  []*command
	starting [][]*command
	waits    waitTally

	dumps []chan<- string // to answer

	idleSince time.Duration
	timer     *time.Timer
	nextStall time.Duration

	// Scratch space.
	mail, stepsOver []*command
	given           depSet
	before          []*command
	slow            clock
}

func newScheduler(d *Device) *scheduler {
	sch := &scheduler{dev: d, maxQueues: d.traits.Queues, slow: make(clock, d.traits.Queues)}
	sch.isOver = sch.over
	sch.markers = markerPool{dev: d, budget: d.config.MaxEvents}
	if batcher, ok := d.driver.(driver.Batcher); ok && d.config.Batching {
		sch.graphs = newGraphCache(d, batcher)
	}
	return sch
}

// run is the scheduler's life. It reports on started whether it has a queue.
func (sch *scheduler) run(started chan<- error) {
	d := sch.dev
	defer close(d.stopped)
	if !d.onHost {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	if err := d.driver.Enter(); err != nil {
		started <- err
		return
	}
	defer d.driver.Leave()
	_, err := sch.newQueue()
	if started <- err; err != nil {
		return
	}

	for poked := true; ; poked = sch.rest() {
		if !sch.poll() && !poked && len(sch.dirty) == 0 {
			continue
		}
		if !sch.exchange() {
			break
		}
		sch.intake()
		sch.dispatch()
		sch.answerDumps()
		sch.idleSince = 0
		if working := sch.inFlight+sch.steps > 0; working != d.counters.working.Load() {
			d.counters.working.Store(working)
		}
	}
	sch.shutDown()
}

// exchange publishes what has happened and takes the mail. It returns false
// once the device is closing and all its commands have ended.
func (sch *scheduler) exchange() bool {
	d := sch.dev
	d.mu.Lock()
	if len(sch.dirty) > 0 {
		d.publishing.Store(true)
		for _, s := range sch.dirty {
			sch.publishLocked(s)
		}
		d.publishing.Store(false)
	}
	d.pool.put(sch.settled)
	d.waits.take(&sch.waits)
	sch.mail, d.inbox = d.inbox, sch.mail
	sch.stepsOver, d.stepsOver = d.stepsOver, sch.stepsOver
	d.inboxTaken.Broadcast()
	d.deaf = d.closing && d.completed == d.submitted && sch.inFlight+sch.steps == 0
	deaf, backlog := d.deaf, d.submitted-d.completed
	d.mu.Unlock()

	if d.trace != nil {
		d.trace.Count(int64(now()), int(backlog), int(d.counters.events.Load()))
	}
	for _, s := range sch.dirty {
		s.dirty = false
		s.notify()
		if s.failure.Load() != nil {
			sch.wakeAll(&s.mourners)
		}
	}
	// A step starts only now, so that it sees the end of all that it follows.
	for _, steps := range sch.starting {
		go d.runSteps(steps)
	}
	sch.dirty, sch.settled, sch.starting = emptied(sch.dirty), emptied(sch.settled), emptied(sch.starting)
	return !deaf
}

func (sch *scheduler) publishLocked(s *Stream) {
	s.staged -= s.unstaged
	s.unstaged = 0
	if s.doom == nil {
		s.completeLocked(s.settled)
	} else {
		s.completeLocked(min(s.settled, s.doom.pos-1))
		if s.settled >= s.quietAt {
			s.failLocked(s.doom)
		}
	}
	if s.empty() && (s.retired || s.doom != nil) {
		if s.ring = nil; s.tail == s.queued || s.failure.Load() != nil {
			s.forgetLocked()
		}
	}
}

// intake moves the mail into the streams' rings.
func (sch *scheduler) intake() {
	for _, c := range sch.stepsOver {
		sch.steps--
		sch.settle(c)
	}
	for _, c := range sch.mail {
		if c.kind == noteCommand {
			c.note(sch)
			sch.recycle(c)
			continue
		}
		sch.order++
		c.order = sch.order
		if len(c.op.Host) > 0 {
			sch.useHostBuffer(c)
		}
		sch.derive(c)
		if c.stillborn {
			sch.recycle(c)
		} else {
			sch.enqueue(c)
		}
	}
	sch.mail, sch.stepsOver = emptied(sch.mail), emptied(sch.stepsOver)
}

func (sch *scheduler) enqueue(c *command) {
	s := c.stream
	for _, u := range c.uses {
		u.buffer.users++
	}
	if c.kernel != nil {
		c.kernel.program.users++
	}
	if s.empty() {
		sch.activate(s)
	}
	s.push(c)
	sch.unsent++
	if s.dispatched+1 == c.pos {
		sch.ready.put(s)
	}
	if c.failure != nil {
		sch.doom(s, c.failure, c.pos-1)
	}
}

// settle takes c, the oldest command of its stream, out of the ring.
func (sch *scheduler) settle(c *command) {
	s := c.stream
	if c.failure != nil {
		sch.doom(s, c.failure, c.pos)
	}
	if s.track != nil {
		sch.traceSettled(c)
	}
	sch.waits.host += int64(len(c.deps) - c.queuedDeps)
	for _, u := range c.uses {
		sch.release(&u.buffer.resource)
	}
	if c.kernel != nil {
		sch.release(&c.kernel.program.resource)
	}
	s.unstaged += c.staged
	if s.pop(); s.empty() {
		sch.deactivate(s)
	}
	sch.touch(s)
	sch.wakeAll(&c.waiters)
	sch.recycle(c)
}

func (sch *scheduler) recycle(c *command) {
	c.reset()
	sch.settled = append(sch.settled, c)
}

// touch has the next exchange publish s.
func (sch *scheduler) touch(s *Stream) {
	if !s.dirty {
		s.dirty = true
		sch.dirty = append(sch.dirty, s)
	}
}

// wake has dispatch look at s again.
func (sch *scheduler) wake(s *Stream) {
	if s.dispatched < s.queued {
		sch.ready.put(s)
	} else {
		s.leaveHeap()
	}
}

func (sch *scheduler) wakeAll(streams *[]*Stream) {
	if len(*streams) == 0 {
		return
	}
	for _, s := range *streams {
		sch.wake(s)
	}
	*streams = emptied(*streams)
}

func (sch *scheduler) closeStream(s *Stream) {
	s.retired = true
	sch.touch(s)
}

// shutDown frees what the scheduler holds. Only commands that have failed, and
// wait for something on another device, can still be in a ring.
func (sch *scheduler) shutDown() {
	d := sch.dev
	for _, s := range sch.active {
		s.lane = lane{}
	}
	d.mu.Lock()
	for s := range d.streams {
		s.ring = nil
		s.forgetLocked()
	}
	d.inbox = nil
	d.mu.Unlock()

	if sch.graphs != nil {
		sch.graphs.drop(func(*graph) bool { return true })
	}
	for _, q := range sch.queues {
		d.cleanupFailed(q.native.Close())
		d.counters.queues.Add(-1)
	}
	sch.markers.close()
	for _, memory := range sch.staging {
		d.cleanupFailed(memory.Free())
	}
}

// emptied returns s with no elements, and with none left for the collector to keep.
func emptied[S ~[]E, E any](s S) S {
	clear(s)
	return s[:0]
}
