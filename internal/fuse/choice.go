package fuse

import "time"

// Fused commands share one multiprocessor, or one core, so fusing can lose. Only
// whole batches can be timed. So for each mix of kernels and sizes, batches go one way
// for a period. The other way gets a trial now and then, and takes over if it is quicker.

// A way is fused or apart.
type way int

const (
	apart way = iota
	fused
)

const (
	// A trial lasts for so long and so many batches, in which a loop gets its graphs.
	trialTime, trialBatches = 2 * time.Millisecond, 8
	// A fused trial that is twice as slow ends after so many batches.
	hopelessBatches = 2
	// Between two trials, the winner runs for this many times as long as the first took.
	betweenTrials = 100
	// Before a first trial, batches go apart for this many times as long as one could lose.
	beforeTrials = 20
)

// A choice is the state of one mix.
type choice struct {
	mix   uint64
	way   way
	trial bool
	// These are of the period: the least that it should last, and what it has had.
	length, took time.Duration
	batches      int
	// each holds a command's time in each way's latest period, or zero. That is from its
	// quickest batch, since a batch can only be noticed late.
	each [2]time.Duration
}

// choices is direct-mapped, so a rare mix is soon forgotten.
type choices [256]choice

// of returns the state of a mix. A batch of it could lose as much as risk by being fused.
func (all *choices) of(mix uint64, risk time.Duration) *choice {
	c := all.slot(mix)
	if c.mix != mix {
		if *c = (choice{mix: mix, length: beforeTrials * risk}); risk == 0 {
			c.begin(fused, true, 0)
		}
	}
	return c
}

func (all *choices) slot(mix uint64) *choice { return &all[mix*stir>>56] }

func (c *choice) begin(w way, trial bool, length time.Duration) {
	c.way, c.trial, c.length, c.took, c.batches = w, trial, length, 0, 0
}

// learn takes a batch of so many commands that is over. No kernel that is launched by itself
// takes less than launchTime.
func (c *choice) learn(w way, commands int, took, launchTime time.Duration) {
	if w != c.way { // it was sent in the period before
		return
	}
	if each := max(1, took/time.Duration(commands)); c.batches == 0 || each < c.each[w] {
		c.each[w] = each
	}
	c.took, c.batches = c.took+took, c.batches+1
	own, other := c.each[w], c.each[1-w]
	hopeless := w == fused && other > 0 && own > 2*other && own > launchTime && c.batches >= hopelessBatches
	switch {
	case !hopeless && (c.took < max(c.length, trialTime) || c.batches < trialBatches):
	case w == fused && own < launchTime:
		c.begin(fused, false, 0)
	case !c.trial || other == 0:
		c.begin(1-w, true, 0)
	case own < other:
		c.begin(w, false, betweenTrials*c.took)
	default:
		c.begin(1-w, false, betweenTrials*c.took)
	}
}
