package plan

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/tidemark/tidemark/internal/batch"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/timeline"
)

// A chain is a graph that runs its nodes one after another, and so can carry any
// commands, once every node has been rewritten.

// LongestChain is the most nodes in one.
const LongestChain = 128

var chainSizes = [...]int{LongestChain, 32, 8}

// maxChains is how many of the longest are sent at a time: a whole batch. Launching a rewritten
// chain takes as long as rewriting it, so another thread rewrites all but the first.
const maxChains = batch.MaxCommands / LongestChain

// sendChains is Send for a shape that has no graph.
func (c *Cache) sendChains(q driver.Queue, records []*batch.Record, ops []*driver.Op) (sent int, err error) {
	size, count := chainsFor(records)
	chains := make([]*graph, 0, maxChains)
	for i := range count {
		k := key{q, uint64(size), i + 1}
		g := c.graphs[k]
		if g == nil {
			if g, err = c.build(k, records[i*size:], chainOf(ops[i*size:][:size]), nil); err != nil {
				return 0, err
			}
		}
		chains = append(chains, g)
	}
	if count == 0 {
		return 0, nil
	}

	var rewritten chan error // a result for each chain after the first
	if count > 1 {
		rewritten = make(chan error, count-1)
		go rewriteChains(c.batcher, slices.Clone(chains[1:]), records[size:], ops[size:], rewritten)
	}
	for i, g := range chains {
		var rewriteErr error
		if i == 0 {
			rewriteErr = g.rewrite(records, ops[:size])
		} else {
			rewriteErr = receive(rewritten) // even after an error, since ops are about to be reused
		}
		if err = c.launch(g, q, cmp.Or(err, rewriteErr)); err == nil {
			sent += size
		}
	}
	return sent, err
}

// receive spins first, since waking a locked thread takes as long as half a chain.
func receive(results <-chan error) error {
	if runtime.GOMAXPROCS(0) > 1 {
		for began := timeline.Now(); len(results) == 0 && timeline.Now()-began < timeline.MaxSpin; {
			continue
		}
	}
	return <-results
}

// rewriteChains has the chains to itself, each until it has sent its result.
func rewriteChains(dev driver.Device, chains []*graph, records []*batch.Record, ops []*driver.Op, results chan<- error) {
	for i, g := range chains {
		size := len(g.nodes)
		results <- driver.Entered(dev, func() error { return g.rewrite(records[i*size:], ops[i*size:][:size]) })
	}
}

// chainsFor returns the size and number of the longest chains that can take the
// first of records. A chain's nodes change kernels, so all keep to the zero class.
func chainsFor(records []*batch.Record) (size, count int) {
	ordinary := 0
	for ordinary < min(len(records), maxChains*LongestChain) && records[ordinary].Action.NodeClass == "" {
		ordinary++
	}
	for _, size := range chainSizes {
		switch {
		case size > ordinary:
		case size == LongestChain:
			return size, ordinary / size
		default:
			return size, 1
		}
	}
	return 0, 0
}
