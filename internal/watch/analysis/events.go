package analysis

import (
	"unsafe"

	"github.com/tidemark/tidemark/internal/finding"
)

const (
	// A site leaks if it has more than handful events left when the process
	// ends, and is suspected of it while it runs from suspiciouslyMany.
	handful          = 100
	suspiciouslyMany = 10_000
	// generationSize bounds a table of events at twice this.
	generationSize = 100_000
)

// A table holds what is known of the latest events. It forgets the oldest half
// when it is full.
type table[E any] struct {
	young, old map[uint64]*E
	forget     func(*E)
}

func (t *table[E]) size() int { return len(t.young) + len(t.old) }

func (t *table[E]) get(handle uint64) *E {
	if e := t.young[handle]; e != nil || t.old == nil {
		return e
	}
	return t.old[handle]
}

// put returns a zeroed entry for handle.
func (t *table[E]) put(handle uint64) *E {
	if e := t.get(handle); e != nil {
		t.forget(e)
		*e = *new(E)
		return e
	}
	if len(t.young) >= generationSize || t.young == nil {
		for _, e := range t.old {
			t.forget(e)
		}
		t.old, t.young = t.young, map[uint64]*E{}
	}
	e := new(E)
	t.young[handle] = e
	return e
}

func wordsOf(payload []byte) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(payload))), len(payload)/8)
}

func (p *process) made(s *site) {
	if s.live == 0 {
		s.since = p.now
	}
	if s.live, s.last = s.live+1, p.now; s.live == suspiciouslyMany {
		p.suspectLeak(s, "%s events made here have not been released")
	}
}

// releasedUnknown credits a release to the site that most likely made the
// event, which the table has forgotten.
func (p *process) releasedUnknown() {
	if p.forgetful == nil || p.forgetful.forgotten == 0 {
		if p.forgetful = nil; p.forgotten == 0 {
			return
		}
		for _, s := range p.sites {
			if s.forgotten > 0 && (p.forgetful == nil || s.forgotten > p.forgetful.forgotten) {
				p.forgetful = s
			}
		}
	}
	p.forgetful.forgotten--
	p.forgetful.live--
	p.forgotten--
}

func (p *process) forget(s *site) {
	s.forgotten++
	p.forgotten++
}

func (p *process) suspectLeak(s *site, summary string) {
	advice := "Call clReleaseEvent on each event that a call returns, once it is no longer needed, or pass a null event pointer."
	if p.acl.events.size() > 0 {
		advice = "Call aclrtDestroyEvent on each event once its waits are queued, or reuse a few events."
	}
	p.suspect(caseKey{finding.EventLeak, s}, suspicion{count: s.live, since: s.since, last: s.last, summary: counts(summary), advice: advice})
}

// findLeaks replaces what was suspected with what is left at the end.
func (p *process) findLeaks(death string) {
	summary := "%s events made here were never released"
	if death != "" {
		summary = "%s events made here had not been released when " + death + " ended the program"
	}
	for _, s := range p.sites {
		if delete(p.cases, caseKey{finding.EventLeak, s}); s.live > handful {
			p.suspectLeak(s, summary)
		}
	}
}
