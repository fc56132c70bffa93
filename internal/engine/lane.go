package engine

import "time"

// A lane is the part of a Stream that the scheduler owns. Its ring holds the
// commands after settled and up to queued.
type lane struct {
	ring                        []*command // its length is a power of two
	settled, dispatched, queued uint64

	// doom says that the commands from doom.pos on fail. It is published once
	// the lane has settled up to quietAt.
	doom    *failure
	quietAt uint64
	// mourners wait for that publication.
	mourners []*Stream
	// debts are what the stillborn commands would have waited for.
	debts depSet

	heap      *streamHeap // that the stream is in, if any
	heapIndex int
	// neededBy finds this stream among a new command's deps, without and with carry.
	neededBy [2]struct {
		order uint64
		index int
	}

	unstaged int  // bytes to give back at the next exchange
	dirty    bool // there is news to publish
	retired  bool // closed by its user

	activeIndex int // in scheduler.active, while the ring is not empty
	stall       struct {
		settled  uint64
		since    time.Duration
		reported bool
	}
}

func (l *lane) at(pos uint64) *command { return l.ring[pos&uint64(len(l.ring)-1)] }

func (l *lane) doomedAt(pos uint64) bool { return l.doom != nil && pos >= l.doom.pos }

func (l *lane) empty() bool { return l.settled == l.queued }

func (l *lane) push(c *command) {
	if int(l.queued-l.settled) == len(l.ring) {
		grown := make([]*command, max(4, 2*len(l.ring)))
		for pos := l.settled + 1; pos <= l.queued; pos++ {
			grown[pos&uint64(len(grown)-1)] = l.at(pos)
		}
		l.ring = grown
	}
	l.queued++
	l.ring[l.queued&uint64(len(l.ring)-1)] = c
}

func (l *lane) pop() {
	l.settled++
	l.ring[l.settled&uint64(len(l.ring)-1)] = nil
}
