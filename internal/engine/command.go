package engine

import (
	"context"
	"fmt"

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
	endsGroup bool

	stream *Stream
	pos    uint64
	uses   []use
	deps   []dep // from After; intake adds those from buffers
	kernel *Kernel
	op     driver.Op

	verb    string // what to call a command that is not a launch
	staged  int    // bytes counted against the stream's limit
	failure *failure
	step    func(context.Context) error
	native  func(Native) error
	note    func(*scheduler)

	// Set by the scheduler.
	order    uint64 // of admission, on the whole device
	watching bool   // its deps on gates and other devices will wake its stream
	group    *group
	index    int // in group
	cost     *cost
	values   uint64    // digest of the value arguments
	staging  []byte    // page-locked memory that a download lands in
	waiters  []*Stream // to wake when the command is sent or settles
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

// reset drops what a settled command refers to, and keeps its slices.
func (c *command) reset() {
	clear(c.uses)
	clear(c.deps)
	clear(c.op.Args)
	*c = command{uses: c.uses[:0], deps: c.deps[:0], waiters: c.waiters, op: driver.Op{Args: c.op.Args[:0]}}
}

// maxSpareCommands bounds what a burst of work leaves allocated.
const maxSpareCommands = 1 << 15

// A commandPool makes admission free of allocation: commands are reused, and
// new ones come from slabs.
type commandPool struct {
	spare    []*command
	commands []command
	args     []driver.Arg
	uses     []use
	deps     []dep
}

func (p *commandPool) get() *command {
	if last := len(p.spare) - 1; last >= 0 {
		c := p.spare[last]
		p.spare[last], p.spare = nil, p.spare[:last]
		return c
	}
	c := &carve(&p.commands, 1, 64)[0]
	c.deps = carve(&p.deps, 2, 128)[:0]
	return c
}

// reserve gives c room for n arguments.
func (p *commandPool) reserve(c *command, n int) {
	if n > cap(c.op.Args) {
		n = (n + 3) &^ 3
		c.op.Args = carve(&p.args, n, 512)[:0]
		c.uses = carve(&p.uses, n, 512)[:0]
	}
}

func (p *commandPool) put(settled []*command) {
	room := max(0, maxSpareCommands-len(p.spare))
	p.spare = append(p.spare, settled[:min(room, len(settled))]...)
}

// carve cuts n elements from a slab, which it renews when too few are left.
func carve[T any](slab *[]T, n, slabSize int) []T {
	if len(*slab) < n {
		*slab = make([]T, max(n, slabSize))
	}
	part := (*slab)[:n:n]
	*slab = (*slab)[n:]
	return part
}
