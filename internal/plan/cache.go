// Package plan sends short commands as graphs: it cuts a backlog so that loops
// give the same batch again and again, and keeps a graph for each such batch.
// All of it belongs to the scheduler.
package plan

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/tidemark/tidemark/internal/batch"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/plain"
)

const (
	// MinGraph is the fewest commands that are worth a graph of their own.
	MinGraph = 4
	// maxGraphs bounds the cache, as does GraphTraits.MaxNodes.
	maxGraphs = 128
	// memory is how many sends a shape is remembered for. A graph that was used
	// within as many is not evicted, so a loop too long for the cache cannot thrash it.
	memory = 512
)

// Launches of one graph run one after another, so each queue has its own.
type key struct {
	queue driver.Queue
	hash  uint64 // of the shape, or the size of a chain
	chain int    // which of the chains of its size, counting from 1; zero for a shape
}

// A Cache sends runs of short commands as graphs. A run's shape is its kernels
// and its edges. A shape that recurs gets a graph of its own, in which only
// changed arguments are rewritten. Others go through chains.
type Cache struct {
	batcher driver.Batcher
	traits  driver.GraphTraits
	failed  func(error) // takes an error from freeing

	graphs map[key]*graph
	nodes  int
	sends  uint64
	seed   maphash.Seed
	losses shapeLosses
	shape  []uint32 // scratch

	// Pace is the least that a command of the latest batch can have taken.
	Pace time.Duration
}

// NewCache returns an empty cache.
func NewCache(batcher driver.Batcher, failed func(error)) *Cache {
	return &Cache{batcher: batcher, traits: batcher.Traits().Graphs, failed: failed, graphs: map[key]*graph{}, seed: maphash.MakeSeed()}
}

// Send sends as graphs some or all of ops, which stand for the batch's records
// from index from on, and returns how many. An error is about the next one.
func (c *Cache) Send(q driver.Queue, b *batch.Batch, from int, ops []*driver.Op) (sent int, err error) {
	if len(ops) < MinGraph {
		return 0, nil
	}
	c.sends++
	records := b.Records[from:][:len(ops)]
	c.shape = appendShape(c.shape[:0], b, from, len(ops))
	k := key{queue: q, hash: maphash.Bytes(c.seed, plain.Bytes(c.shape))}

	g := c.graphs[k]
	switch {
	case g != nil && slices.Equal(g.shape, c.shape):
	case g == nil && c.losses.worthBuilding(k.hash, c.sends, len(ops), c.Pace, &c.traits) && c.makeRoom(len(ops)):
		if g, err = c.build(k, records, nodesOf(ops, c.shape, c.traits.MaxBranches), slices.Clone(c.shape)); err != nil {
			return 0, err
		}
	default:
		return c.sendChains(q, records, ops)
	}
	g.usedAt = c.sends
	if err = g.rewrite(records, ops); err == nil {
		err = g.native.Launch(q)
	}
	if err != nil {
		c.drop(func(candidate *graph) bool { return candidate == g })
		return 0, err
	}
	return len(ops), nil
}

// actionBit tells a shape's actions from its edges.
const actionBit = 1 << 31

// appendShape appends all that a graph of n records cannot cheaply change: for
// each its edges, and then its action.
func appendShape(shape []uint32, b *batch.Batch, from, n int) []uint32 {
	for i := range n {
		for _, back := range b.Edges(from + i) {
			if int(back) <= i {
				shape = append(shape, uint32(back))
			}
		}
		shape = append(shape, b.Records[from+i].Action.ID|actionBit)
	}
	return shape
}

func (c *Cache) build(k key, records []*batch.Record, nodes []driver.Node, shape []uint32) (*graph, error) {
	native, err := c.batcher.NewGraph(nodes)
	if err != nil {
		return nil, err
	}
	g := &graph{native: native, shape: shape, nodes: make([]node, len(nodes))}
	for i, n := range nodes {
		g.hold(i, records[i].Action, n.Op)
	}
	c.graphs[k] = g
	c.nodes += len(nodes)
	return g, nil
}

// makeRoom reports whether a graph of n nodes fits, once stale ones are gone.
func (c *Cache) makeRoom(n int) bool {
	fits := func() bool { return len(c.graphs) < maxGraphs && c.nodes+n <= c.traits.MaxNodes }
	if !fits() {
		c.drop(func(g *graph) bool { return g.usedAt+memory < c.sends })
	}
	return fits()
}

// Forget frees the graphs that have held a kernel of the program.
func (c *Cache) Forget(program uint32) {
	c.drop(func(g *graph) bool { return slices.Contains(g.programs, program) })
}

// Close frees all graphs.
func (c *Cache) Close() { c.drop(func(*graph) bool { return true }) }

func (c *Cache) drop(unwanted func(*graph) bool) {
	for k, g := range c.graphs {
		if unwanted(g) {
			delete(c.graphs, k)
			c.nodes -= len(g.nodes)
			c.failed(g.native.Close())
		}
	}
}

// shapeLosses tally the time that shapes have lost for want of a graph. The
// table is direct-mapped, so a rare shape is soon forgotten.
type shapeLosses [memory]struct {
	hash        uint64
	sentAt, gap uint64 // its latest send, and how long after the one before
	lost        time.Duration
}

// A loop's shapes return within maxGap sends, or at a steady interval. One that
// does neither was cut that way by chance, and its graph would only fill the cache.
const maxGap = 8

// worthBuilding notes one more send of a shape of n commands that take so long
// each, and reports whether its losses now match the price of a graph. A chain
// rewrites every node and lets none overlap, so longer kernels get there sooner.
func (s *shapeLosses) worthBuilding(hash, send uint64, n int, each time.Duration, traits *driver.GraphTraits) bool {
	seen := &s[hash%memory]
	gap := send - seen.sentAt
	steady := max(gap, seen.gap)-min(gap, seen.gap) <= gap/4
	if seen.hash != hash || gap > maxGap && !steady {
		seen.hash, seen.lost = hash, 0
	}
	seen.sentAt, seen.gap = send, gap
	repeats := seen.lost > 0
	seen.lost += time.Duration(n) * (traits.RewriteTime + each)
	if !repeats || seen.lost < max(traits.MinBuildTime, time.Duration(n)*traits.BuildTime) {
		return false
	}
	seen.lost = 0
	return true
}
