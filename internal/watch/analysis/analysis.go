// Package analysis turns the shim's records into findings, in bounded memory.
package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/internal/finding"
	"github.com/tidemark/tidemark/internal/symbols"
	"github.com/tidemark/tidemark/internal/watch/ring"
)

// A System answers questions about the watched processes.
type System interface {
	Alive(process int) bool
	// Idle reports whether the process has used next to no CPU time lately.
	Idle(process int) bool
}

// An Analysis follows any number of processes.
type Analysis struct {
	// Warn is given each finding once, as soon as it is suspected.
	Warn func(*finding.Finding)
	// Trace, if not nil, is given the program's calls.
	Trace *Trace

	Calls     int
	Processes int
	Actions   [ring.Retried + 1]int

	guarded   bool
	lossy     bool
	symbols   symbols.Cache
	processes map[uint32]*process
	latest    *process
	findings  []*finding.Finding
}

// New returns an empty analysis.
func New(guarded bool, warn func(*finding.Finding)) *Analysis {
	return &Analysis{Warn: warn, guarded: guarded, processes: map[uint32]*process{}}
}

// Lost says that records were dropped, so that no use can be called a use after release.
func (a *Analysis) Lost() { a.lossy = true }

const (
	maxFindings = 200
	maxTexts    = 1 << 14
	maxSites    = 1 << 14
)

// A process is the state of one process, from its first call until it ends or execs.
type process struct {
	*Analysis
	id    uint32
	now   int64
	busy  bool // at the latest Tick
	texts map[uint64]string
	sites map[uint64]*site
	// cases are the faults suspected so far.
	cases map[caseKey]*suspicion
	chain *suspicion // of cases, the one that grows with every command
	// forgotten counts the live events that the tables no longer hold, and
	// forgetful is a site that has some.
	forgotten int
	forgetful *site

	cl  openCL
	acl ascend
}

// A site is a place that the program calls from.
type site struct {
	frames []symbols.Address
	kernel uint64 // the latest launched here
	name   string // of that kernel

	// Events made here.
	live        int
	since, last int64
	forgotten   int // of live, those that the table no longer holds
	ids         int // Ascend event IDs that they hold
}

// Handle takes in one record.
func (a *Analysis) Handle(r *ring.Record, payload []byte) {
	p := a.latest
	if p == nil || p.id != r.Process || r.Type == ring.Hello {
		p = a.processOf(r)
	}
	p.now = r.Time
	switch {
	case r.Type == ring.Text:
		if len(p.texts) == maxTexts {
			clear(p.texts)
		}
		p.texts[r.Other] = string(payload)
		p.cl.renamed = true
	case r.Type == ring.Stack:
		s, words := p.site(r.Site), wordsOf(payload)
		for s.frames = nil; len(words) >= 2; words = words[2:] {
			s.frames = append(s.frames, symbols.Address{Module: p.texts[words[0]], Offset: words[1]})
		}
	case r.Type == ring.Opaque:
		p.cl.opaque = true
	case r.Type == ring.Guard:
		p.guardActed(r)
	case r.Type >= ring.ACLCreate:
		a.Calls++
		p.handleAscend(r)
	case r.Type >= ring.Enqueue:
		a.Calls++
		p.handleOpenCL(r, payload)
	}
	if a.Trace != nil {
		a.Trace.add(p, r, payload)
	}
}

func (a *Analysis) processOf(r *ring.Record) *process {
	p := a.processes[r.Process]
	if p != nil && r.Type == ring.Hello {
		a.End(int(r.Process), r.Time, "") // it has replaced its program
		p = nil
	}
	if p == nil {
		p = &process{Analysis: a, id: r.Process, texts: map[uint64]string{}, sites: map[uint64]*site{}, cases: map[caseKey]*suspicion{}, cl: newOpenCL(), acl: newAscend()}
		a.processes[r.Process] = p
		a.Processes++
	}
	a.latest = p
	return p
}

func (p *process) site(address uint64) *site {
	s := p.sites[address]
	if s == nil && len(p.sites) >= maxSites && address != 0 {
		return p.site(0)
	} else if s == nil {
		s = new(site)
		p.sites[address] = s
	}
	return s
}

func (p *process) guardActed(r *ring.Record) {
	action := ring.Action(r.Value)
	if uint(action) < uint(len(p.Actions)) {
		p.Actions[action] += int(r.Other)
	}
	switch action {
	case ring.Flushed:
		p.cl.queue(r.Queue).flush(p.now)
	case ring.Retried:
		p.exhausted(p.site(r.Site), "a record found no event ID, and the guard made it wait for one")
	}
}

// ProcessIDs lists the processes that have not ended.
func (a *Analysis) ProcessIDs() (ids []int) {
	for id := range a.processes {
		ids = append(ids, int(id))
	}
	return ids
}

// Tick looks for hangs, and for processes that have ended. All records up to
// now must have been handled.
func (a *Analysis) Tick(now int64, system System) {
	for id, p := range a.processes {
		if p.now = now; system.Alive(int(id)) {
			p.busy = !system.Idle(int(id))
			p.findHangs(warnAfter)
		} else {
			a.End(int(id), now, "")
		}
	}
}

// End closes the books of a process. death is the signal that killed it, if any.
func (a *Analysis) End(id int, now int64, death string) {
	p := a.processes[uint32(id)]
	if p == nil {
		return
	}
	delete(a.processes, p.id)
	a.latest, p.now = nil, now
	warn := a.Warn
	a.Warn = nil // what follows is for the report
	defer func() { a.Warn = warn }()
	p.findHangs(reportAfter)
	p.findUnsetUserEvents()
	p.findLeaks(death)

	suspicions := slices.SortedFunc(maps.Values(p.cases), func(a, b *suspicion) int { return cmp.Compare(a.since, b.since) })
	for _, s := range suspicions {
		f := p.describe(s)
		if f.Kind == finding.LongChain && (death == "SIGSEGV" || death == "SIGBUS" || death == "SIGABRT") {
			f.Summary += fmt.Sprintf("; the program then crashed with %s, as it does when a driver frees such a chain recursively", death)
		}
		a.keep(f)
	}
}

// keep adds f to the report, where the same fault of many processes stands once.
func (a *Analysis) keep(f *finding.Finding) {
	i := slices.IndexFunc(a.findings, func(kept *finding.Finding) bool {
		return kept.Kind == f.Kind && kept.Site == f.Site && kept.Advice == f.Advice
	})
	if i < 0 && len(a.findings) < maxFindings {
		a.findings = append(a.findings, f)
	} else if i >= 0 && f.Count > a.findings[i].Count {
		a.findings[i] = f
	}
}

// Finish ends every process, and returns the findings.
func (a *Analysis) Finish(now int64) []*finding.Finding {
	for _, id := range slices.Sorted(maps.Keys(a.processes)) {
		a.End(int(id), now, "")
	}
	return append([]*finding.Finding{}, a.findings...)
}

func seconds(nanoseconds int64) float64 { return time.Duration(nanoseconds).Seconds() }
