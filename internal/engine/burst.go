package engine

// minBurst is the fewest commands that are worth gathering.
const minBurst = 4

// A burst is the commands since someone last waited, or the device was idle. In
// a loop the same bursts recur, so the first command of one predicts the rest.
type burst struct {
	first  *operation
	length int
}

func (b *burst) add(op *operation, deviceIdle bool) {
	if deviceIdle {
		b.end()
	}
	if b.length++; b.length == 1 {
		b.first = op
	}
}

func (b *burst) end() {
	if b.length > 0 {
		b.first.lastBurst, *b = b.length, burst{}
	}
}

// moreSoon reports whether further commands are likely within microseconds.
func (b *burst) moreSoon() bool { return b.length > 0 && max(b.length, b.first.lastBurst) >= minBurst }

// awaitedLocked ends the burst, and has all that was added so far sent without delay.
func (d *Device) awaitedLocked() {
	if d.burst.end(); d.awaited != d.order {
		d.awaited = d.order
		d.wakeLocked()
	}
}

func (d *Device) onWait() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.awaitedLocked()
}
