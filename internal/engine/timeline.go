package engine

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

// A timeline is the part of a stream or gate that events refer to. Positions
// count from 1. It has succeeded up to mark, and a failure, which is final,
// covers every position after the mark.
type timeline struct {
	mark    atomic.Uint64
	failure atomic.Pointer[failure]
	sent    atomic.Uint64 // the last position known to be with the driver
	running atomic.Uint64 // the last position known to have started

	stream *Stream // nil for a gate
	name   string

	mu      sync.Mutex // guards watches
	watches []*watch   // by position; at most one for each unfinished position
}

// A watch holds those who wait for one position.
type watch struct {
	pos       uint64
	done      chan struct{}
	callbacks map[*func()]struct{}
}

// outcome reports whether pos has ended, and its failure if it has one.
func (t *timeline) outcome(pos uint64) (ended bool, f *failure) {
	if pos <= t.mark.Load() {
		return true, nil
	}
	if f = t.failure.Load(); f == nil {
		return false, nil
	}
	if pos < f.pos {
		return true, nil
	}
	return true, f
}

// watchLocked returns the watch for pos, or nil if pos has ended.
func (t *timeline) watchLocked(pos uint64) *watch {
	if ended, _ := t.outcome(pos); ended {
		return nil
	}
	i, found := slices.BinarySearchFunc(t.watches, pos, func(w *watch, pos uint64) int { return cmp.Compare(w.pos, pos) })
	if !found {
		t.watches = slices.Insert(t.watches, i, &watch{pos: pos, done: make(chan struct{})})
	}
	return t.watches[i]
}

var closedChannel = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (t *timeline) done(pos uint64) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w := t.watchLocked(pos); w != nil {
		return w.done
	}
	return closedChannel
}

// onEnd calls f, which must not block, once pos has ended: at once if it has.
func (t *timeline) onEnd(pos uint64, f func()) (stop func() bool) {
	t.mu.Lock()
	w := t.watchLocked(pos)
	if w == nil {
		t.mu.Unlock()
		f()
		return func() bool { return false }
	}
	if w.callbacks == nil {
		w.callbacks = map[*func()]struct{}{}
	}
	w.callbacks[&f] = struct{}{}
	t.mu.Unlock()

	return func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		_, waiting := w.callbacks[&f]
		delete(w.callbacks, &f)
		return waiting
	}
}

// notify releases the watches of positions that have ended. The caller holds
// no lock, since a callback may take any device's.
func (t *timeline) notify() {
	var due []func()
	t.mu.Lock()
	for len(t.watches) > 0 {
		w := t.watches[0]
		if ended, _ := t.outcome(w.pos); !ended {
			break
		}
		close(w.done)
		for f := range w.callbacks {
			due = append(due, *f)
		}
		w.callbacks, t.watches[0], t.watches = nil, nil, t.watches[1:]
	}
	t.mu.Unlock()
	for _, f := range due {
		f()
	}
}
