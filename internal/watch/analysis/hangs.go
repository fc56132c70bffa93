package analysis

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidemark/tidemark/internal/finding"
	"github.com/tidemark/tidemark/internal/watch/ring"
)

const (
	// A wait with a known cause is a hang after warnAfter, or after reportAfter
	// if the process ends meanwhile.
	warnAfter   = int64(time.Second)
	reportAfter = int64(400 * time.Millisecond)
	// News that comes this soon after a flush was waiting for it.
	prompt = int64(250 * time.Millisecond)

	statusQueued = 3
)

// A vigil is the program waiting for news: in a call, for a callback, or by polling.
type vigil struct {
	what        string // as the subject of a sentence
	site        *site
	targets     []point
	flushes     *queue // that the call flushes by itself
	since, seen int64  // seen is the latest poll
	accused     caseKey
}

func (p *process) handleWaiting(r *ring.Record) {
	cl := &p.cl
	switch r.Type {
	case ring.Block:
		t := cl.thread(r.Thread)
		v := &vigil{what: "a thread", site: p.site(r.Site), since: p.now}
		if r.Queue != 0 {
			v.flushes = cl.queue(r.Queue)
			v.flushes.flush(p.now)
			v.targets = append(v.targets, point{queue: v.flushes, command: v.flushes.commands})
		}
		for i := 0; r.Value == 1 && i < len(t.used); i++ {
			target := t.used[i].point
			if v.targets = append(v.targets, target); v.flushes == nil && target.queue != nil {
				target.queue.flush(p.now) // a wait flushes the queues of its own events
			}
		}
		t.blocked, t.blockedSince = v, p.now
	case ring.Unblock:
		if t := cl.thread(r.Thread); t.blocked != nil {
			p.unblock(t.blocked)
			t.blocked = nil
		}
	case ring.Callback:
		if e := p.use(r.Event, r.Site); e != nil {
			if e.callbacks++; len(cl.callbacks) < maxPending {
				cl.callbacks[r.Other] = &vigil{what: "a callback", site: p.site(r.Site), targets: []point{e.point}, since: p.now}
			}
		}
	case ring.Called:
		if v := cl.callbacks[r.Other]; v != nil {
			if delete(cl.callbacks, r.Other); r.Value == 0 {
				p.arrived(v)
			}
		} else if e := cl.events.get(r.Event); r.Other == 0 && e != nil && e.callbacks > 0 {
			e.callbacks--
		}
	case ring.Poll:
		p.poll(r)
	}
}

func (p *process) unblock(v *vigil) {
	if v.accused.kind == finding.UnflushedWait {
		delete(p.cases, v.accused) // the work was only slow
	}
	if v.flushes != nil {
		v.flushes.flush(p.now)
	}
}

func (p *process) poll(r *ring.Record) {
	cl := &p.cl
	v := cl.polls[r.Event]
	switch e := cl.events.get(r.Event); {
	case r.Value != statusQueued && v != nil:
		delete(cl.polls, r.Event)
		p.arrived(v)
	case r.Value != statusQueued:
		cl.runsUnflushed = cl.runsUnflushed || r.Other == 1 && r.Value <= 0 && e != nil && e.unflushed()
	case v != nil:
		v.seen = p.now
	case e != nil && len(cl.polls) < maxPending:
		cl.polls[r.Event] = &vigil{what: "a polling loop", site: p.site(r.Site), targets: []point{e.point}, since: p.now, seen: p.now}
	}
}

// arrived ends a callback's or a poll's vigil. It was starved only if the news
// came late, and straight after a flush.
func (p *process) arrived(v *vigil) {
	target := v.targets[0]
	if target.unflushed() {
		p.cl.runsUnflushed = true
	}
	q := target.queue
	if starved := q != nil && !target.unflushed() && q.flushedAt > v.since && p.now-q.flushedAt < prompt; !starved && v.accused.kind == finding.StalledCallback {
		delete(p.cases, v.accused)
	}
}

// findHangs accuses the causes of waits that have lasted for limit. Unless the
// process is idle, a driver may simply be at work.
func (p *process) findHangs(limit int64) {
	cl, idle := &p.cl, !p.busy
	for _, t := range cl.threads {
		if v := t.blocked; v != nil && p.now-v.since >= limit {
			p.accuse(v, finding.UnflushedWait, idle && !cl.runsUnflushed)
		}
	}
	for _, v := range cl.callbacks {
		if p.now-v.since >= limit {
			p.accuse(v, finding.StalledCallback, idle && !cl.runsUnflushed)
		}
	}
	for _, v := range cl.polls {
		if v.seen-v.since >= limit {
			p.accuse(v, finding.StalledCallback, !cl.runsUnflushed)
		}
	}
}

// A lead is something that a vigil waits for, and how it comes to.
type lead struct {
	point
	story string
}

// accuse follows v through the queues that wait for each other, and reports an
// unset user event, or failing that a queue that nobody has flushed.
func (p *process) accuse(v *vigil, kind finding.Kind, flushMatters bool) {
	if v.accused.kind != "" {
		return
	}
	var leads []lead
	for _, target := range v.targets {
		leads = append(leads, lead{point: target})
	}
	var unflushed *lead
	for i := 0; i < len(leads); i++ {
		l := &leads[i]
		if user := p.gateOf(l.point); user != nil {
			v.accused = caseKey{finding.UnsetUserEvent, user.site}
			p.suspectUnset(user, fmt.Sprintf("%s at %s waits for %sa user event made here, which has not been set", v.what, p.where(v.site), l.through()))
			return
		}
		if l.queue == nil {
			continue
		}
		if unflushed == nil && l.unflushed() {
			unflushed = l
		}
		for other, e := range l.queue.needs {
			if e.from <= l.command && !slices.ContainsFunc(leads, func(known lead) bool { return known.queue == other && known.command >= e.to }) {
				story := fmt.Sprintf("%squeue %d, where a command from %s waits for ", l.story, l.queue.number, p.where(e.site))
				leads = append(leads, lead{point: point{queue: other, command: e.to}, story: story})
			}
		}
	}
	if unflushed != nil && flushMatters {
		v.accused = caseKey{kind, v.site}
		p.repeat(v.accused, suspicion{
			summary: says(fmt.Sprintf("%s waits here for %squeue %d, which has not been flushed, so its work need never start", v.what, unflushed.story, unflushed.queue.number)),
			advice:  p.withGuard("Call clFlush on an event's queue before waiting for it, polling it, sleeping on its callback, or putting it in another queue's wait list."),
		})
	}
}

func (l *lead) through() string {
	if l.queue == nil {
		return l.story
	}
	return fmt.Sprintf("%squeue %d, which waits for ", l.story, l.queue.number)
}

// gateOf returns an unset user event that holds up at, or nil.
func (p *process) gateOf(at point) *userEvent {
	if at.user != nil && !at.user.set {
		return at.user
	}
	for _, user := range p.cl.unset {
		if first := user.gates[at.queue]; first != 0 && first <= at.command {
			return user
		}
	}
	return nil
}

// behind counts the commands from those that wait for the event on.
func (u *userEvent) behind() (commands int) {
	for q, first := range u.gates {
		commands += int(q.commands - first + 1)
	}
	return commands
}

func (p *process) suspectUnset(user *userEvent, summary string) {
	p.suspect(caseKey{finding.UnsetUserEvent, user.site}, suspicion{
		user: user, count: max(1, user.behind()), summary: says(summary),
		advice: "Call clSetUserEventStatus on every path, error paths included, before waiting for the work behind the event and before releasing it.",
	})
}

// stranded reports a user event that can no longer be set, if commands wait for it.
func (p *process) stranded(user *userEvent, how string) {
	if behind := user.behind(); behind > 0 {
		p.suspectUnset(user, fmt.Sprintf("a user event made here %s unset, with %s queued behind it", how, finding.Grouped(behind)))
	}
}

func (p *process) findUnsetUserEvents() {
	for _, user := range p.cl.unset {
		p.stranded(user, "was left")
	}
}
