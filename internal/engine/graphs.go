package engine

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/plain"
)

const (
	// maxGraphs and maxGraphNodes bound the cache. A node takes 8 KB of the
	// host's memory, most of which CUDA keeps after the graph is gone.
	maxGraphs     = 128
	maxGraphNodes = 16 * maxGroup
	// graphMemory is how many sends a shape is remembered for. A graph that was
	// used within as many is not evicted, so a loop too long for the cache
	// cannot thrash it.
	graphMemory = 512
)

// chainSizes are the sizes of the graphs that carry work which does not repeat.
var chainSizes = [...]int{128, 32, minBatch}

// A graph is a native graph and what its nodes hold at present.
type graph struct {
	native driver.Graph
	shape  []uint32 // nil for a chain
	nodes  []graphNode
	usedAt uint64
	// programs are all that a node has ever held. The graph must go before
	// any of them does.
	programs []*resource
}

type graphNode struct {
	kernel *Kernel
	grid   driver.Grid
	args   []driver.Arg
}

// Launches of one graph run one after another, so each queue has its own.
type graphKey struct {
	queue int
	hash  uint64 // of the shape, or the size of a chain
	chain bool
}

// A graphCache sends runs of short launches as graphs. A shape that recurs
// gets a graph of its own, in which only changed arguments are rewritten.
type graphCache struct {
	dev     *Device
	batcher driver.Batcher
	graphs  map[graphKey]*graph
	nodes   int
	sends   uint64
	seed    maphash.Seed
	seen    sightings
	// pace is the least that a launch of the latest batch can have taken. An
	// estimate may stay too high while the host is the bottleneck, and this cannot.
	pace  time.Duration
	shape []uint32 // scratch
}

func newGraphCache(d *Device, batcher driver.Batcher) *graphCache {
	return &graphCache{dev: d, batcher: batcher, graphs: map[graphKey]*graph{}, seed: maphash.MakeSeed()}
}

// send sends as a graph some or all of the n launches from g.commands[from] on,
// and returns how many. After an error it has sent none.
func (gc *graphCache) send(g *group, from, n int) (sent int, err error) {
	if n < minBatch {
		return 0, nil
	}
	gc.sends++
	launches := g.commands[from : from+n]
	gc.shape = shapeOf(gc.shape[:0], g, from, n)
	key := graphKey{queue: g.queue.index, hash: maphash.Bytes(gc.seed, plain.Bytes(gc.shape))}

	found, each := gc.graphs[key], min(gc.pace, g.expected/time.Duration(len(g.commands)))
	switch {
	case found != nil && slices.Equal(found.shape, gc.shape):
	case found == nil && gc.seen.earnsGraph(key.hash, each) && gc.makeRoom(n):
		found, err = gc.build(key, launches, nodesOf(launches, gc.shape), slices.Clone(gc.shape))
	default:
		// A chain's nodes change kernels, so they all keep to the zero class.
		if special := slices.IndexFunc(launches, hasNodeClass); special >= minBatch {
			n = special
		} else if special >= 0 {
			return 0, nil
		}
		size := chainSizes[slices.IndexFunc(chainSizes[:], func(size int) bool { return size <= n })]
		launches, key = launches[:size], graphKey{g.queue.index, uint64(size), true}
		if found = gc.graphs[key]; found == nil {
			found, err = gc.build(key, launches, chainOf(launches), nil)
		}
	}
	if err != nil {
		return 0, err
	}

	found.usedAt = gc.sends
	if err = found.rewrite(launches); err == nil {
		err = found.native.Launch(g.queue.native)
	}
	if err != nil {
		gc.drop(func(candidate *graph) bool { return candidate == found })
		return 0, err
	}
	g.calls++
	gc.dev.counters.batched.Add(int64(len(launches)))
	return len(launches), nil
}

func hasNodeClass(c *command) bool { return c.kernel.signature.NodeClass != "" }

func (gc *graphCache) build(key graphKey, launches []*command, nodes []driver.Node, shape []uint32) (*graph, error) {
	native, err := gc.batcher.NewGraph(nodes)
	if err != nil {
		return nil, err
	}
	built := &graph{native: native, shape: shape, nodes: make([]graphNode, len(launches))}
	for i, c := range launches {
		built.hold(i, c)
	}
	gc.graphs[key] = built
	gc.nodes += len(launches)
	return built, nil
}

// hold notes that node i now holds c.
func (g *graph) hold(i int, c *command) {
	n, program := &g.nodes[i], &c.kernel.program.resource
	if !slices.Contains(g.programs, program) {
		g.programs, program.inGraphs = append(g.programs, program), true
	}
	n.kernel, n.grid, n.args = c.kernel, c.op.Grid, append(n.args[:0], c.op.Args...)
}

// rewrite updates the nodes that differ from launches.
func (g *graph) rewrite(launches []*command) error {
	for i, c := range launches {
		if n := &g.nodes[i]; n.kernel != c.kernel || n.grid != c.op.Grid || !slices.Equal(n.args, c.op.Args) {
			if err := g.native.Update(i, &c.op); err != nil {
				return err
			}
			g.hold(i, c)
		}
	}
	return nil
}

// makeRoom reports whether a graph of n nodes fits, once stale ones are gone.
func (gc *graphCache) makeRoom(n int) bool {
	fits := func() bool { return len(gc.graphs) < maxGraphs && gc.nodes+n <= maxGraphNodes }
	if !fits() {
		gc.drop(func(g *graph) bool { return g.usedAt+graphMemory < gc.sends })
	}
	return fits()
}

func (gc *graphCache) drop(unwanted func(*graph) bool) {
	for key, g := range gc.graphs {
		if unwanted(g) {
			delete(gc.graphs, key)
			gc.nodes -= len(g.nodes)
			gc.dev.cleanupFailed(g.native.Close())
		}
	}
}
