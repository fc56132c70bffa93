package engine

import "slices"

// A dep is an event that a command waits for.
type dep struct {
	Event
	// carries says that the command fails if the event does.
	carries bool
}

func (d dep) ended() bool {
	ended, _ := d.line.outcome(d.pos)
	return ended
}

func (d dep) carriesFailure() bool {
	_, f := d.line.outcome(d.pos)
	return d.carries && f != nil
}

// A depSet holds at most a few deps for each timeline that is not over, so its
// size does not depend on how many were added.
type depSet []dep

// add puts d in the set. Deps for which over holds may be dropped.
func (set *depSet) add(d dep, over func(dep) bool) {
	const lookBack = 4 // enough for the usual few streams; compact finds the rest
	s := *set
	for i := len(s) - 1; i >= max(0, len(s)-lookBack); i-- {
		if s[i].line == d.line && s[i].carries == d.carries {
			s[i].pos = max(s[i].pos, d.pos)
			return
		}
	}
	if len(s) == cap(s) && len(s) >= lookBack {
		s = compact(s, over)
		s = slices.Grow(s, len(s)) // so that compacting stays cheap on average
	}
	s = append(s, d)
	*set = s
}

// compact keeps the latest dep of each timeline, and of those that are over
// only a few that carry a failure.
func compact(deps []dep, over func(dep) bool) []dep {
	type key struct {
		line    *timeline
		carries bool
	}
	const maxFailed = 16
	index, kept, failed := map[key]int{}, deps[:0], 0
	for _, d := range deps {
		if over(d) {
			if !d.carriesFailure() || failed == maxFailed {
				continue
			}
			failed++
		}
		if i, seen := index[key{d.line, d.carries}]; seen {
			kept[i].pos = max(kept[i].pos, d.pos)
			continue
		}
		index[key{d.line, d.carries}] = len(kept)
		kept = append(kept, d)
	}
	clear(deps[len(kept):])
	return kept
}

func (set *depSet) dropSucceeded() {
	*set = slices.DeleteFunc(*set, func(d dep) bool { return d.pos <= d.line.mark.Load() })
}

func (set *depSet) reset() {
	if cap(*set) > maxKept {
		*set = nil
	}
	for i := range *set {
		(*set)[i].line = nil // quicker than clear for the usual one or two
	}
	*set = (*set)[:0]
}
