package analysis

import (
	"fmt"

	"github.com/tidemark/tidemark/internal/finding"
	"github.com/tidemark/tidemark/internal/watch/ring"
)

const (
	// deepChain is just under the shortest chain that is known to crash a driver.
	deepChain = 8_000
	// deepBacklog takes about 10 MB in a driver.
	deepBacklog = 20_000
	// samplePeriod is the least backlog that the shim can see.
	samplePeriod = 2048

	maxQueues  = 1024
	maxThreads = 1024
	maxPending = 10_000 // callbacks, or user events
)

// openCL is what a process has done with OpenCL.
type openCL struct {
	events  table[clEvent]
	queues  map[uint64]*queue
	threads map[uint32]*thread
	// vigils are the callbacks and polls that wait for news, by the shim's key or by event.
	callbacks, polls map[uint64]*vigil
	unset            map[uint64]*userEvent

	opaque  bool // events may be made unseen
	renamed bool // a kernel's handle may have a new name
	// runsUnflushed says that the driver has shown itself to need no flush.
	runsUnflushed bool
}

func newOpenCL() openCL {
	return openCL{
		queues: map[uint64]*queue{}, threads: map[uint32]*thread{},
		callbacks: map[uint64]*vigil{}, polls: map[uint64]*vigil{}, unset: map[uint64]*userEvent{},
	}
}

// A point is a command, by its place in a queue, or a user event.
type point struct {
	queue   *queue
	command uint64
	user    *userEvent
}

type clEvent struct {
	point
	site, releasedAt *site
	references       int32
	callbacks        int32 // each keeps it alive until it has returned
	depth            int32
	chainSince       int64
}

type queue struct {
	number            int
	commands, flushed uint64
	flushedAt         int64
	emptyAt           int64 // when it was last known to have no backlog
	// needs holds the latest command of each other queue that it waits for.
	needs map[*queue]edge
}

// An edge is a wait of the command from, in one queue, for the command to in another.
type edge struct {
	from, to uint64
	site     *site
}

func (q *queue) flush(now int64) {
	if q.flushed < q.commands {
		q.flushed, q.flushedAt = q.commands, now
	}
}

func (at point) unflushed() bool { return at.queue != nil && at.command > at.queue.flushed }

type userEvent struct {
	site *site
	set  bool
	// gates holds the first command of each queue that waits for it.
	gates map[*queue]uint64
}

type thread struct {
	used         []clEvent // by its latest call
	blocked      *vigil
	blockedSince int64 // for the trace
}

func (cl *openCL) queue(handle uint64) *queue {
	q := cl.queues[handle]
	if q == nil {
		if len(cl.queues) == maxQueues {
			clear(cl.queues)
		}
		q = &queue{number: len(cl.queues) + 1, needs: map[*queue]edge{}}
		cl.queues[handle] = q
	}
	return q
}

func (cl *openCL) thread(id uint32) *thread {
	t := cl.threads[id]
	if t == nil {
		if len(cl.threads) == maxThreads {
			clear(cl.threads)
		}
		t = new(thread)
		cl.threads[id] = t
	}
	return t
}

func (p *process) handleOpenCL(r *ring.Record, payload []byte) {
	cl := &p.cl
	switch r.Type {
	case ring.Use:
		t := cl.thread(r.Thread)
		t.used = t.used[:0]
		for _, handle := range wordsOf(payload) {
			if e := p.use(handle, r.Site); e != nil {
				t.used = append(t.used, *e)
			}
		}
	case ring.Enqueue:
		p.enqueue(r)
	case ring.Retain:
		if e := p.use(r.Event, r.Site); e != nil {
			if e.references++; e.references == 1 {
				p.made(e.site)
			}
		}
	case ring.Release:
		p.release(r)
	case ring.Flush:
		cl.queue(r.Queue).flush(p.now)
	case ring.Backlog:
		p.backlog(r)
	case ring.UserEvent:
		user := &userEvent{site: p.site(r.Site), gates: map[*queue]uint64{}}
		if p.newEvent(r.Event, user.site).user = user; len(cl.unset) < maxPending {
			cl.unset[r.Event] = user
		}
	case ring.SetUserEvent:
		if e := p.use(r.Event, r.Site); e != nil && e.user != nil {
			e.user.set = true
			delete(cl.unset, r.Event)
			if s := p.cases[caseKey{finding.UnsetUserEvent, e.site}]; s != nil && s.user == e.user {
				delete(p.cases, caseKey{finding.UnsetUserEvent, e.site})
			}
		}
	default:
		p.handleWaiting(r)
	}
}

// use returns the event that a call was given, or nil if it is unknown or gone.
func (p *process) use(handle, address uint64) *clEvent {
	e := p.cl.events.get(handle)
	if e == nil || e.references > 0 || e.callbacks > 0 {
		return e
	}
	p.usedAfterRelease(p.site(address), e.site, e.releasedAt)
	return nil
}

func (p *process) usedAfterRelease(at, madeAt, releasedAt *site) {
	if p.lossy || p.cl.opaque {
		return
	}
	p.repeat(caseKey{finding.UseAfterRelease, at}, suspicion{
		summary: func(string) string {
			return fmt.Sprintf("an event made at %s is used here after its last release, at %s", p.where(madeAt), p.where(releasedAt))
		},
		advice: "Release an event only after its last use, and once for each reference. Its address may already belong to another event.",
	})
}

func (p *process) newEvent(handle uint64, s *site) *clEvent {
	if p.cl.events.forget == nil {
		p.cl.events.forget = func(e *clEvent) {
			if e.references > 0 {
				p.forget(e.site)
			}
		}
	}
	e := p.cl.events.put(handle)
	e.site, e.references = s, 1
	p.made(s)
	return e
}

func (p *process) release(r *ring.Record) {
	if p.cl.events.get(r.Event) == nil {
		p.releasedUnknown()
		return
	}
	e := p.use(r.Event, r.Site)
	if e == nil || e.references == 0 {
		return
	}
	if e.references--; e.references > 0 {
		return
	}
	e.site.live--
	e.releasedAt = p.site(r.Site)
	if len(p.cl.polls) > 0 {
		delete(p.cl.polls, r.Event)
	}
	if e.user != nil && !e.user.set && e.callbacks == 0 {
		delete(p.cl.unset, r.Event)
		p.stranded(e.user, "was released")
	}
}

func (p *process) enqueue(r *ring.Record) {
	cl, s := &p.cl, p.site(r.Site)
	if r.Other != s.kernel || cl.renamed && r.Other != 0 {
		s.kernel, s.name, cl.renamed = r.Other, p.texts[r.Other], false
	}
	q := cl.queue(r.Queue)
	if q.commands++; q.emptyAt == 0 {
		q.emptyAt = p.now
	}

	depth, since := int32(1), p.now
	if r.Value > 0 {
		p.Actions[ring.DroppedWait] += int(r.Value - 1)
		for _, before := range cl.thread(r.Thread).used {
			if before.depth >= depth {
				depth, since = min(before.depth, 1<<31-2)+1, before.chainSince
			}
			if user := before.user; user != nil && !user.set && user.gates[q] == 0 && len(user.gates) < maxQueues {
				user.gates[q] = q.commands
			} else if before.queue != nil && before.queue != q && len(q.needs) < maxQueues {
				q.needs[before.queue] = edge{q.commands, before.command, s}
			}
		}
	}
	if r.Event != 0 {
		e := p.newEvent(r.Event, s)
		e.point, e.depth, e.chainSince = point{queue: q, command: q.commands}, depth, since
	}
	if depth < deepChain {
		return
	}
	if p.chain == nil {
		p.chain = p.suspect(caseKey{kind: finding.LongChain}, suspicion{
			site: s, count: int(depth), since: since,
			summary: counts("a chain of commands, each waiting for the event of the one before, is %s deep"),
			advice: p.withGuard("Some drivers keep every link and free them recursively. Leave finished and same-queue events out of " +
				"wait lists, and every 1,000 commands or so wait on the host and start a new chain."),
		})
	}
	p.chain.raise(int(depth), p.now)
}

func (p *process) backlog(r *ring.Record) {
	q, count := p.cl.queue(r.Queue), int(r.Other)
	if count <= samplePeriod {
		q.emptyAt = p.now
	}
	if count >= deepBacklog {
		p.suspect(caseKey{kind: finding.Backlog}, suspicion{
			site: p.site(r.Site), count: count, since: q.emptyAt,
			summary: counts("the host ran at least %s commands ahead of the device, and each holds the driver's memory"),
			advice:  p.withGuard("Every 1,000 commands or so, flush and wait for an event from 1,000 commands earlier."),
		}).raise(count, p.now)
	}
}
