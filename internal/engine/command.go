package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
)

type commandKind uint8

const (
	deviceCommand commandKind = iota // op goes to a queue
	nativeCommand                    // native queues work of its own
	hostCommand                      // step runs on the host
	emptyCommand                     // it only holds a place in the order
	noteCommand                      // note runs on the scheduler; it has no stream
)

// A command belongs to admission until it is posted, and then to the scheduler,
// which recycles it once it has settled.
type command struct {
	kind commandKind
	// stillborn says that the stream had already failed at admission. Such a
	// command never enters the ring.
	stillborn bool
	// direct says that op.Host is the user's memory, to be touched only after
	// all that came before is over.
	direct bool
	// pageLocked says that op.Host lies in a HostBuffer.
	pageLocked bool
	// endsGroup says that the command is reported without waiting for later ones.
	endsGroup  bool
	generation uint8 // of the pool, when it made the command

	stream *Stream
	pos    uint64
	uses   []use
	deps   depSet // from After; intake adds those from buffers
	room   [2]dep // for deps, until they outgrow it
	values uint64 // digest of the arguments that are not buffers
	kernel *Kernel
	op     driver.Op

	verb    string // what to call a command that is not a launch
	staged  int    // bytes counted against the stream's limit
	failure *failure
	step    func(context.Context) error
	native  func(Native) error
	note    func(*scheduler)

	// Set by the scheduler.
	order      uint64 // of admission, on the whole device
	watching   bool   // its deps on gates and other devices will wake its stream
	group      *group
	index      int // in group
	cost       *cost
	staging    []byte    // page-locked memory that a download lands in
	waiters    []*Stream // to wake when the command is sent or settles
	queuedDeps int       // how many of deps were still on a queue when it was sent

	// For the trace.
	began, ended time.Duration
	estimated    bool
}

// A use is a command's access to a buffer.
type use struct {
	buffer *buffer
	access Access
	whole  bool
}

func (c *command) event() Event { return Event{&c.stream.timeline, c.pos} }

func (c *command) label() string {
	if c.kernel != nil {
		return "launch " + c.kernel.name
	}
	return c.verb
}

func (c *command) String() string {
	return fmt.Sprintf("stream %q, command %d (%s)", c.stream.name, c.pos, c.label())
}

// maxKept is the most room that a reused slice holds on to.
const maxKept = 64

// reset empties a settled command, and keeps its slices. The old arguments stay
// until they are overwritten, but keep nothing large alive.
func (c *command) reset() {
	for i := range c.uses {
		c.uses[i].buffer = nil
	}
	for i := range c.op.Args {
		if a := &c.op.Args[i]; a.Large != nil {
			a.Large = nil
		}
	}
	if cap(c.waiters) > maxKept {
		c.waiters = nil
	}
	c.deps.reset()
	uses, deps, args, waiters := c.uses[:0], c.deps, c.op.Args[:0], c.waiters
	*c = command{generation: c.generation}
	c.uses, c.deps, c.op.Args, c.waiters = uses, deps, args, waiters
}
