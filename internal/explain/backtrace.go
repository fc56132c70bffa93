package explain

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/tidemark/tidemark/internal/finding"
)

const (
	// keptFrames is how many frames are kept from each end of a backtrace.
	keptFrames = 512
	maxCycle   = 64
	// deepChain is the fewest turns of a cycle that are a fault, and fewTurns
	// the fewest if the backtrace is cut off inside the cycle.
	deepChain = 100
	fewTurns  = 3
)

// A traceReader gathers the frames of one backtrace after another.
type traceReader struct {
	*Explainer
	frames  []frame // the first keptFrames, and at least as many of the last
	wrapped int     // how many more lines may belong to the last frame
}

// line reports whether the line is a frame.
func (r *traceReader) line(at place, line []byte) bool {
	f, isFrame := parseFrame(at, line)
	if !isFrame {
		if r.wrapped > 0 {
			r.wrapped--
			if last := &r.frames[len(r.frames)-1]; last.source == "" && last.library == "" {
				last.locate(string(line))
			}
		}
		return false
	}
	if n := len(r.frames); n > 0 && f.number <= r.frames[n-1].number {
		r.finish()
	} else if n == 3*keptFrames {
		r.frames = slices.Delete(r.frames, keptFrames, 2*keptFrames)
	}
	r.frames, r.wrapped, r.recognised = append(r.frames, f), 3, true
	return true
}

// findCycle returns the shortest cycle that explains the longest stretch of
// frames, and the index at which that stretch starts.
func findCycle(frames []frame) (cycle []frame, start int) {
	longest := 0
	for period := 1; period <= maxCycle; period++ {
		for i, run := period, 0; i < len(frames); i++ {
			// Frames on the two sides of a gap cannot be compared.
			if frames[i].number-frames[i-period].number != period || frames[i].identity() != frames[i-period].identity() {
				run = 0
			} else if run++; run >= period && run > longest {
				longest, start = run, i-run-period+1
				cycle = frames[start : start+period]
			}
		}
	}
	return cycle, start
}

var freeing = regexp.MustCompile(`(?i)~|release|drop|destr|dispose|unref|free|event|command`)

// finish reports on the backtrace read so far.
func (r *traceReader) finish() {
	frames := r.frames
	r.frames, r.wrapped = nil, 0
	cycle, first := findCycle(frames)
	if cycle == nil {
		return
	}
	inCycle := func(f frame) bool {
		return slices.ContainsFunc(cycle, func(member frame) bool { return member.identity() == f.identity() })
	}
	last := first
	for last+1 < len(frames) && inCycle(frames[last+1]) {
		last++
	}
	for first > 0 && inCycle(frames[first-1]) {
		first--
	}
	top := frames[first].number
	if first == 0 {
		top = 0 // only the outer end was printed
	}
	depth, outer := (frames[last].number-top+1)/len(cycle), frames[last+1:]
	if depth < deepChain && (len(outer) > 0 || depth < fewTurns) {
		return
	}

	f := &finding.Finding{Kind: finding.LongChain, Count: depth, File: frames[first].at.file, Line: frames[first].at.line}
	for _, member := range cycle {
		f.Cycle = append(f.Cycle, finding.Printable(member.identity()))
	}
	f.Site, f.Entry = wayIn(outer)
	isOwn := func(f frame) bool { return f.source != "" && f.isUsers() && !freeing.MatchString(f.function) }
	if f.Entry == "" && !slices.ContainsFunc(cycle, func(f frame) bool { return !isOwn(f) }) {
		r.notUnderstood(frames[first].at, fmt.Sprintf("a recursion %s deep in the program's own %s, which is no chain of events", finding.Grouped(depth), f.Cycle[0]))
		return
	}

	about := "about"
	if len(outer) == 0 {
		about = "at least"
	}
	f.Summary = fmt.Sprintf("a cycle of %d frames recurses through a chain %s %s commands deep", len(cycle), about, finding.Grouped(depth))
	if f.Entry != "" {
		f.Summary += ", entered through " + f.Entry
	}
	f.Advice = "The driver keeps each command's predecessors and frees them recursively. Leave finished and same-queue events out of wait lists, " +
		"and every 1,000 commands or so wait on the host and start a new chain. 'tidemark watch --guard' does that for an unmodified program."
	if f.Site == "" {
		f.Site = frames[first].at.String()
		f.Advice += " No frame of the program's own code is shown: if the backtrace is cut short, gdb's 'bt -30' prints its outer end."
	}
	list(r.Explainer, &r.report.Findings, f)
}

// wayIn returns the first frame of the user's own code among those outside the
// cycle, and the API function that it called.
func wayIn(outer []frame) (site, entry string) {
	if i := slices.IndexFunc(outer, func(f frame) bool { return apiFunction.MatchString(f.function) }); i >= 0 {
		outer = outer[i:]
	}
	for _, f := range outer {
		switch {
		case apiFunction.MatchString(f.function):
			entry = f.function
		case f.isUsers() && f.source == "":
			return finding.Printable(f.function), entry
		case f.isUsers():
			return finding.Printable(fmt.Sprintf("%s (%s)", f.function, f.source)), entry
		}
	}
	return "", entry
}
