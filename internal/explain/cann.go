package explain

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/internal/finding"
)

// A cause is one fault of one process, however often and wherever it is logged.
type cause struct {
	code, process int
	device        *int
	at            place
	time          string
	release       Release
	// echoes counts its lines by their wording. Each failure logs several, so
	// the commonest counts the failures.
	echoes       map[string]int
	consequences []string
	worded       []string // the consequences, without their numbers
}

// An episode is the latest error of a process that had a code.
type episode struct {
	code     int
	decisive bool
	cause    *cause // nil if that is no event fault
	line     int
	time     string
}

// A logReader follows the CANN entries of one input.
type logReader struct {
	*Explainer
	episodes map[int]episode // by process
	named    Release
	// latest is the error whose message may go on in the next lines.
	latest    entry
	continued int
}

const (
	// An error is part of an episode if it comes this soon after.
	episodeTime  = time.Second
	episodeLines = 40
	// maxContinued is how many lines a message may run on for.
	maxContinued = 8
	maxProcesses = 4096
	maxWordings  = 8
)

func (r *logReader) line(at place, line []byte) {
	e, isEntry := parseEntry(line)
	if r.named == UnknownRelease {
		r.named = releaseNamed(line)
	}
	r.recognised = r.recognised || isEntry
	switch {
	case e.isError:
		e.process = cmp.Or(e.process, r.latest.process)
		r.latest, r.continued = e, maxContinued
		r.add(at, e)
	case isEntry || len(bytes.TrimSpace(line)) == 0:
		r.continued = 0
	case r.continued > 0:
		// This may as well be prose, so only an inner code counts.
		r.continued--
		e = r.latest
		e.message = string(line[:min(len(line), maxMessage)])
		if code, decisive := classify(e.message); decisive && kinds[code] != "" {
			r.add(at, e)
		}
	}
}

func (r *logReader) add(at place, e entry) {
	if strings.Contains(e.message, "report error module_type") {
		return // the companion of a real message
	}
	code, decisive := classify(e.message)
	last, known := r.episodes[e.process]
	if !known {
		last, known = r.episodes[0] // lines that named no process may have been this one's
	}
	during := known && last.includes(at, e)

	switch {
	case code == 0 && during && last.cause != nil && isAftermath(e.message):
		last.cause.learn(e)
		last.cause.addConsequence(at, e.message)
		return
	case code == 0:
		r.notUnderstood(at, e.message)
		return
	case !decisive && during && last.decisive && code != last.code && last.cause != nil && isAftermath(e.message) && kinds[code] != finding.WrongContext:
		// An outer layer has given the same failure a code of its own.
		last.cause.addConsequence(at, e.message)
		return
	}

	now := episode{code, decisive || during && last.decisive && code == last.code, nil, at.line, cmp.Or(e.time, last.time)}
	// 207005 is any driver resource, and counts only where a stream was wanted.
	aboutStreams := strings.Contains(strings.ToLower(e.message), "stream") || during && last.code == code && last.cause != nil
	if kinds[code] != "" && (code != noResource || aboutStreams) {
		now.cause = r.causeOf(at, e, code, last.cause)
	}
	if now.cause == nil {
		r.notUnderstood(at, e.message)
	}
	if r.episodes == nil || len(r.episodes) > maxProcesses {
		r.episodes = map[int]episode{}
	}
	r.episodes[e.process] = now
}

func (p episode) includes(at place, e entry) bool {
	const layout = "2006-01-02-15:04:05.000"
	if len(p.time) >= len(layout) && len(e.time) >= len(layout) {
		from, _ := time.Parse(layout, p.time[:len(layout)]) // a time that is no time is far from any
		to, _ := time.Parse(layout, e.time[:len(layout)])
		return to.Sub(from).Abs() < episodeTime
	}
	return at.line-p.line < episodeLines
}

// isAftermath reports whether message is of the kind that a failed call on an
// event, a stream or a context leaves behind as it unwinds.
func isAftermath(message string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc([]string{"event", "timeline", "create stream", "streamcreate", "createstream", "stream failed", "context", "ctx", "err00100", "inner error"},
		func(word string) bool { return strings.Contains(message, word) })
}

func deviceIn(message string) *int {
	if !strings.Contains(message, "ev") {
		return nil
	}
	if match := deviceField.FindStringSubmatch(message); match != nil {
		return new(number(match[1]))
	}
	return nil
}

// causeOf returns the cause that e is evidence of, or nil if the report is full.
// A line that names no device goes with the latest cause of its process.
func (r *logReader) causeOf(at place, e entry, code int, latest *cause) *cause {
	device := deviceIn(e.message)
	matches := func(c *cause) bool {
		return c != nil && kinds[c.code] == kinds[code] && (c.process == e.process && (e.process != 0 || c.at.file == at.file) || c.process == 0 && c.at.file == at.file) &&
			(c.device == nil || device == nil || *c.device == *device)
	}
	c := latest
	if !matches(c) {
		if i := slices.IndexFunc(r.causes, matches); i >= 0 {
			c = r.causes[i]
		} else if c = (&cause{code: code, at: at, echoes: map[string]int{}}); !list(r.Explainer, &r.causes, c) {
			return nil
		}
	}
	c.release = cmp.Or(r.named, c.release)
	c.learn(e)
	if wording := withoutNumbers(e.message); c.echoes[wording] > 0 || len(c.echoes) < maxWordings {
		c.echoes[wording]++
	}
	return c
}

// learn fills in what c does not know yet from a line that belongs to it.
func (c *cause) learn(e entry) {
	if c.device == nil {
		c.device = deviceIn(e.message)
	}
	c.process, c.time, c.release = cmp.Or(c.process, e.process), cmp.Or(c.time, e.time), cmp.Or(c.release, releaseOfWording(e.message))
}

func (c *cause) addConsequence(at place, message string) {
	if wording := withoutNumbers(message); len(c.worded) < maxWordings && !slices.Contains(c.worded, wording) {
		c.worded = append(c.worded, wording)
		c.consequences = append(c.consequences, fmt.Sprintf("%v: %s", at, finding.Printable(message)))
	}
}

func (c *cause) finding(release Release) *finding.Finding {
	f := &finding.Finding{
		Kind: kinds[c.code], Site: c.at.String(), File: c.at.file, Line: c.at.line, Time: c.time,
		Process: c.process, Device: c.device, Code: c.code, Consequences: c.consequences,
	}
	for _, count := range c.echoes {
		f.Count = max(f.Count, count)
	}
	who, where := "a process", "its device"
	if c.process != 0 {
		who = fmt.Sprint("process ", c.process)
	}
	if c.device != nil {
		where = fmt.Sprint("device ", *c.device)
	}

	switch f.Kind {
	case finding.EventExhaustion:
		f.Summary = fmt.Sprintf("%s found no event ID left on %s", who, where)
		f.Advice = [...]string{
			UnknownRelease: finding.IDAdviceAny, Before8: finding.IDAdviceOld, Before85: finding.IDAdvice80, From85: finding.IDAdviceNew,
		}[cmp.Or(release, c.release)] + " All processes on a device share its IDs, so look at the others too. 'tidemark watch' names the call that holds them."
	case finding.StreamExhaustion:
		f.Summary = fmt.Sprintf("%s found no stream left on %s", who, where)
		f.Advice = finding.StreamAdvice
	default:
		f.Summary = who + " used a stream that belongs to another context than its thread's"
		if c.code == noContext {
			f.Summary = who + " called AscendCL on a thread that has no current context"
		}
		f.Advice = finding.ContextAdvice
	}
	f.Summary += fmt.Sprintf(" (error %d)", c.code)
	if f.Count > 1 {
		f.Summary += fmt.Sprintf(", %s times", finding.Grouped(f.Count))
	}
	return f
}
