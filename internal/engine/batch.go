package engine

import (
	"math/bits"

	"github.com/tidemark/tidemark/internal/driver"
)

// minBatch is the fewest launches that are worth a graph.
const minBatch = 8

// hashMix is odd and has no pattern, so multiplying by it stirs a hash.
const hashMix = 0x9e3779b97f4a7c15

// launchesFrom returns how many launches follow each other from g.commands[i] on.
func launchesFrom(g *group, i int) int {
	for n, c := range g.commands[i:] {
		if c.op.Kind != driver.Launch {
			return n
		}
	}
	return len(g.commands) - i
}

// edgesOf returns how far back the predecessors of g.commands[i] are in g.
func (g *group) edgesOf(i int) []uint16 {
	from := 0
	if i > 0 {
		from = g.members[i-1].edges
	}
	return g.edges[from:g.members[i].edges]
}

// batchCut returns how many of g's commands to send now, so that repeating work
// falls into the same few graphs however it arrives. Like a deduplicating file
// system, it cuts where a rolling hash of the content is lowest: in a loop that
// is always the same point of the body, and no period has to be found.
func batchCut(g *group) int {
	n := len(g.commands)
	if n < minBatch || g.commands[n-1].endsGroup || launchesFrom(g, 0) < n {
		return n
	}
	size := 1 << (bits.Len(uint(n)) - 1)
	if size == minBatch {
		return size
	}

	var rolling uint64 // the shift makes it forget all but the last 32 commands
	cut, lowest := size, ^uint64(0)
	for i := max(0, size/2-32); i < size; i++ {
		content := uint64(g.commands[i].kernel.id)
		for _, back := range g.edgesOf(i) {
			content = content*hashMix + uint64(back)
		}
		rolling = rolling<<2 + (content*hashMix)>>32
		if hash := rolling * hashMix; i >= size/2 && hash <= lowest {
			cut, lowest = i+1, hash
		}
	}
	return cut
}

// shapeOf appends to shape all that a graph of the n launches from
// g.commands[from] on cannot cheaply change: for each its edges, and then its
// kernel with the top bit set.
func shapeOf(shape []uint32, g *group, from, n int) []uint32 {
	for i := range n {
		for _, back := range g.edgesOf(from + i) {
			if int(back) <= i {
				shape = append(shape, uint32(back))
			}
		}
		shape = append(shape, g.commands[from+i].kernel.id|kernelBit)
	}
	return shape
}

const kernelBit = 1 << 31
