package engine

import "time"

const (
	// spinTime is how long news is awaited without sleeping: about what going
	// to sleep and waking up cost.
	spinTime = 100 * time.Microsecond
	// A nap is too short for Go's timers, so it cannot be interrupted.
	minNap, maxNap = 20 * time.Microsecond, 100 * time.Microsecond
	// minSleep is the resolution of Go's timers, and maxSleep the longest that
	// a result goes unreported, unless it comes well before its time.
	minSleep, maxSleep = time.Millisecond, 4 * time.Millisecond
	// mailPeriod is how long mail is left to gather while the device has work.
	// Taking each command as it comes would slow its caller several times over.
	mailPeriod = 10 * time.Microsecond
	forever    = time.Duration(1<<63 - 1)
)

// rest waits until going round again is worth it, and reports whether the
// scheduler was poked.
func (sch *scheduler) rest() (poked bool) {
	d := sch.dev
	if len(sch.dirty)+len(sch.starting) > 0 {
		return true
	}
	t := now()
	if sch.idleSince == 0 {
		sch.idleSince = t
	}
	untilStallCheck := sch.checkStalls(t)
	if d.spins && sch.inFlight > 0 && t-sch.idleSince < mailPeriod {
		return false
	}
	select {
	case <-d.wake:
		return true
	default:
	}

	pause := min(sch.pause(t), untilStallCheck)
	switch {
	case pause <= 0:
		return false
	case pause < minSleep:
		nap(min(pause, maxNap))
		return false
	case pause == forever:
		<-d.wake
		return true
	case sch.timer == nil:
		sch.timer = time.NewTimer(pause)
	default:
		sch.timer.Reset(pause)
	}
	defer sch.timer.Stop()
	select {
	case <-d.wake:
		return true
	case <-sch.timer.C:
		return false
	}
}

// pause returns how long the driver need not be asked. It halves the time that
// a group should still take, spins around its expected end, and then backs off
// in proportion to how late it is.
func (sch *scheduler) pause(t time.Duration) time.Duration {
	d := sch.dev
	pause := forever
	if d.spins && sch.inFlight == 0 && t-sch.idleSince < spinTime {
		return 0
	}
	if d.onHost {
		return pause
	}
	for _, q := range sch.queues {
		if len(q.groups) == 0 || q.groups[0].lent || sch.waitsNatively(q.groups[0]) {
			continue
		}
		g := q.groups[0]
		began, _ := sch.began(g)
		end := began
		if g.expected != unknownCost {
			end += g.expected
		}
		switch left := end - t; {
		case left > 2*spinTime:
			pause = min(pause, left/2, max(maxSleep, min((t-began)/2, 4*maxSleep)))
		case left > -spinTime && d.spins:
			return 0
		default:
			pause = min(pause, max(minNap, -left/4), maxSleep)
		}
	}
	return pause
}
