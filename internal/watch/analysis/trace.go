package analysis

import (
	"cmp"
	"fmt"

	"github.com/tidemark/tidemark/internal/trace"
	"github.com/tidemark/tidemark/internal/watch/ring"
)

const (
	// MaxTraced is how many calls a trace holds, which makes about 100 MB.
	MaxTraced = 1_000_000
	// counterPeriod is the least time between two values of a counter.
	counterPeriod = 1_000_000
)

// A Trace is a timeline of each thread's calls.
type Trace struct {
	*trace.Writer
	// Omitted counts the calls past MaxTraced.
	Omitted   int
	written   int
	countedAt int64
}

var callNames = map[ring.Type]string{
	ring.Flush: "flush", ring.Callback: "set callback", ring.UserEvent: "create user event", ring.SetUserEvent: "set user event",
	ring.ACLRecord: "record event", ring.ACLWait: "stream waits for event", ring.ACLReset: "reset event", ring.ACLSync: "synchronized",
}

func (t *Trace) add(p *process, r *ring.Record, payload []byte) {
	name, began := callNames[r.Type], r.Time
	switch {
	case r.Type == ring.Enqueue && len(payload) == 8:
		name, began = cmp.Or(p.site(r.Site).name, "command"), int64(wordsOf(payload)[0])
	case r.Type == ring.Unblock:
		name, began = "wait", cmp.Or(p.cl.thread(r.Thread).blockedSince, began)
	case r.Type == ring.Called && r.Other != 0:
		name = "callback"
	case r.Type == ring.ACLError:
		name = fmt.Sprint("error ", r.Value)
	case r.Type == ring.Backlog && t.written < MaxTraced:
		t.Counter(int(p.id), fmt.Sprint("backlog of queue ", p.cl.queue(r.Queue).number), r.Time, int(r.Other))
	}
	if name == "" {
		return
	}
	if t.written++; t.written > MaxTraced {
		t.Omitted++
		return
	}
	t.Slice(name, trace.Point{Process: int(p.id), Track: int(r.Thread), At: began}, r.Time, nil)

	if r.Time-t.countedAt >= counterPeriod {
		live := 0
		for _, s := range p.sites {
			live += s.live
		}
		t.countedAt = r.Time
		t.Counter(int(p.id), "live events", r.Time, live)
	}
}
