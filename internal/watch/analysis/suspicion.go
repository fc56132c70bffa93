package analysis

import (
	"cmp"
	"fmt"
	"math"

	"github.com/tidemark/tidemark/internal/finding"
)

// A caseKey identifies a fault. site is nil for those that a process has only one of.
type caseKey struct {
	kind finding.Kind
	site *site
}

// A suspicion is a finding in the making. It is put into words only when it is
// shown, and is withdrawn if the program proves it wrong.
type suspicion struct {
	kind        finding.Kind
	site        *site
	count, code int
	since, last int64 // when count began to grow, and last did
	summary     func(count string) string
	advice      string
	user        *userEvent // whose being set would withdraw it
}

// suspect returns the suspicion for key, which it raises if it is new.
func (p *process) suspect(key caseKey, s suspicion) *suspicion {
	if known := p.cases[key]; known != nil {
		return known
	}
	s.kind, s.site = key.kind, cmp.Or(s.site, key.site)
	s.since, s.last = cmp.Or(s.since, p.now), cmp.Or(s.last, p.now)
	if len(p.cases) < maxFindings {
		if p.cases[key] = &s; p.Warn != nil {
			p.Warn(p.describe(&s))
		}
	}
	return &s
}

// repeat counts one more case of a fault.
func (p *process) repeat(key caseKey, s suspicion) {
	if known := p.cases[key]; known != nil {
		known.count, known.last = known.count+1, p.now
		return
	}
	s.count = 1
	p.suspect(key, s)
}

// raise lifts the count of a fault that is measured by its peak.
func (s *suspicion) raise(count int, now int64) {
	if count > s.count {
		s.count, s.last = count, now
	}
}

func says(text string) func(string) string { return func(string) string { return text } }

func counts(format string) func(string) string {
	return func(count string) string { return fmt.Sprintf(format, count) }
}

func (p *process) describe(s *suspicion) *finding.Finding {
	place := p.symbols.Locate(s.site.frames)
	f := &finding.Finding{
		Kind: s.kind, Summary: s.summary(finding.Grouped(s.count)), Advice: s.advice, Count: s.count, Code: s.code,
		Site: finding.Printable(place.String()), Library: finding.Printable(place.Library), Kernel: finding.Printable(s.site.name), Process: int(p.id),
	}
	if s.last > s.since && s.count > 1 {
		f.Rate = math.Round(float64(s.count)/seconds(s.last-s.since)*10) / 10
	}
	return f
}

func (p *process) where(s *site) string {
	return finding.Printable(p.symbols.Locate(s.frames).String())
}

// withGuard ends advice with what --guard does about the fault.
func (p *process) withGuard(advice string) string {
	if p.guarded {
		return advice + " Until then, keep running with --guard."
	}
	return advice + " 'tidemark watch --guard' does this for the unmodified program."
}
