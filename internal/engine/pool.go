package engine

import "github.com/tidemark/tidemark/internal/driver"

// maxSpareCommands bounds what a burst of work leaves allocated.
const maxSpareCommands = 1 << 15

// A commandPool makes admission free of allocation: commands are reused, and
// new ones come from slabs.
type commandPool struct {
	spare      []*command
	commands   []command
	args       []driver.Arg
	uses       []use
	generation uint8
}

func (p *commandPool) get() *command {
	if last := len(p.spare) - 1; last >= 0 {
		if last%warmBatch == warmBatch-1 {
			warm(p.spare[last+1-warmBatch:])
		}
		c := p.spare[last]
		p.spare[last], p.spare = nil, p.spare[:last]
		return c
	}
	c := &carve(&p.commands, 1, 64)[0]
	c.deps, c.generation = c.room[:0], p.generation
	return c
}

const warmBatch = 16

// warm writes to the cache lines that admission will. The scheduler's core had
// them last, and fetching many at once takes little longer than fetching one.
func warm(spare []*command) {
	for _, c := range spare {
		c.kind, c.kernel, c.op.Host, c.staged = 0, nil, nil, 0
	}
	for _, c := range spare {
		args, uses := c.op.Args[:cap(c.op.Args)], c.uses[:cap(c.op.Args)]
		for i := range args {
			args[i].Size, uses[i].whole = 0, false
		}
	}
}

// reserve gives c n arguments to overwrite.
func (p *commandPool) reserve(c *command, n int) {
	if n > cap(c.op.Args) {
		room := (n + 1) &^ 1
		c.op.Args, c.uses = carve(&p.args, room, 512), carve(&p.uses, room, 512)[:0]
	}
	c.op.Args = c.op.Args[:n]
}

// put takes commands back. With too many, the pool lets all of them go, those
// still in use too: keeping some of each burst would, in time, keep a whole slab
// alive for each.
func (p *commandPool) put(settled []*command) {
	for _, c := range settled {
		if c.generation == p.generation {
			p.spare = append(p.spare, c)
		}
	}
	if len(p.spare) > maxSpareCommands {
		*p = commandPool{generation: p.generation + 1}
	}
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
