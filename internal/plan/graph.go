package plan

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/tidemark/tidemark/internal/batch"
	"github.com/tidemark/tidemark/internal/driver"
)

// A graph is a native graph and what its nodes hold at present.
type graph struct {
	native driver.Graph
	shape  []uint32 // nil for a chain
	nodes  []node
	usedAt uint64
	// programs are all that a node has ever held. The graph must go before any
	// of them does.
	programs []uint32
}

type node struct {
	action *batch.Action
	grid   driver.Grid
	args   []driver.Arg
	values []byte // a launch's wide ones
	host   *byte  // where a copy's staging memory starts
}

// hold notes that node i now holds op.
func (g *graph) hold(i int, action *batch.Action, op *driver.Op) {
	n := &g.nodes[i]
	if n.action != action && !slices.Contains(g.programs, action.Program) {
		g.programs = append(g.programs, action.Program)
	}
	n.action, n.grid, n.args = action, op.Grid, append(n.args[:0], op.Args...)
	if op.Kind == driver.Launch {
		n.values = append(n.values[:0], op.Host...)
	} else {
		n.host = unsafe.SliceData(op.Host)
	}
}

func (n *node) holds(action *batch.Action, op *driver.Op) bool {
	switch {
	case n.action != action || !slices.Equal(n.args, op.Args):
		return false
	case op.Kind == driver.Launch:
		return n.grid.Equal(&op.Grid) && bytes.Equal(n.values, op.Host)
	default:
		return n.host == unsafe.SliceData(op.Host)
	}
}

// rewrite updates the nodes that differ from ops.
func (g *graph) rewrite(records []*batch.Record, ops []*driver.Op) error {
	for i, op := range ops {
		if action := records[i].Action; !g.nodes[i].holds(action, op) {
			if err := g.native.Update(i, op); err != nil {
				return err
			}
			g.hold(i, action, op)
		}
	}
	return nil
}
