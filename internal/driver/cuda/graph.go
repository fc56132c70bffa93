package cuda

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/tidemark/tidemark/internal/driver"
)

// A graph keeps the description that it was made from, since nodes are updated
// by their handles in that.
type graph struct {
	caller
	description, exec uintptr
	nodes             []uintptr
	dev               *device
}

// earlyEdge is the CUgraphEdgeData for a dependent launch: its port and type are both "programmatic".
var earlyEdge = [8]byte{1, 0, 1}

func (d *device) NewGraph(nodes []driver.Node) (driver.Graph, error) {
	cu := d.cu
	g := &graph{caller: caller{cu: cu}, dev: d, nodes: make([]uintptr, len(nodes))}
	if err := cu.call(cu.graphCreate, uintptr(unsafe.Pointer(&g.description)), 0); err != nil {
		return nil, err
	}
	if err := g.build(nodes); err != nil {
		return nil, errors.Join(err, cu.call(cu.graphDestroy, g.description))
	}
	return g, nil
}

func (g *graph) build(nodes []driver.Node) error {
	cu := g.cu
	work := g.dev.workspaces.take()
	defer g.dev.workspaces.give(work)
	var after []uintptr
	for i, node := range nodes {
		described, err := g.dev.describe(work, node.Op)
		if err != nil {
			return err
		}
		after = after[:0]
		for _, earlier := range node.After {
			after = append(after, g.nodes[earlier])
		}
		var first *uintptr
		ordinary := 0
		if len(after) > 0 && !node.StartEarly {
			first, ordinary = &after[0], len(after)
		}
		if err := cu.call(cu.graphAddKernel, uintptr(unsafe.Pointer(&g.nodes[i])), g.description,
			uintptr(unsafe.Pointer(first)), uintptr(ordinary), uintptr(unsafe.Pointer(described))); err != nil {
			return err
		}
		for j := ordinary; j < len(after); j++ {
			if err := cu.call(cu.graphAddEdges, g.description, uintptr(unsafe.Pointer(&after[j])), uintptr(unsafe.Pointer(&g.nodes[i])),
				uintptr(unsafe.Pointer(&earlyEdge)), 1); err != nil {
				return err
			}
		}
	}
	return cu.call(cu.graphInstantiate, uintptr(unsafe.Pointer(&g.exec)), g.description, 0)
}

func (g *graph) Update(node int, op *driver.Op) error {
	work := g.dev.workspaces.take()
	defer g.dev.workspaces.give(work)
	described, err := g.dev.describe(work, op)
	if err != nil {
		return err
	}
	return g.call(g.cu.execSetKernel, g.exec, g.nodes[node], uintptr(unsafe.Pointer(described)))
}

func (g *graph) Launch(q driver.Queue) error { return g.call(g.cu.execLaunch, g.exec, q.Handle()) }

func (g *graph) Close() error {
	return errors.Join(g.call(g.cu.execDestroy, g.exec), g.call(g.cu.graphDestroy, g.description))
}

// A workspace is where one node at a time is described. It is too large for each
// graph to have its own.
type workspace struct {
	*params
	copy copyLaunch
}

// workspaces are a device's spare ones.
type workspaces struct {
	mu    sync.Mutex // guards spare
	spare []*workspace
}

func (w *workspaces) take() *workspace {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.spare) - 1
	if last < 0 {
		return &workspace{params: newParams()}
	}
	taken := w.spare[last]
	w.spare = w.spare[:last]
	return taken
}

func (w *workspaces) give(work *workspace) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spare = append(w.spare, work)
}

func (w *workspaces) free() {
	for _, work := range w.spare {
		work.pinner.Unpin()
	}
	w.spare = nil
}

func (d *device) describe(work *workspace, op *driver.Op) (*nodeParams, error) {
	if op.Kind != driver.Launch {
		op = work.copy.set(d.copier.kernel.Load(), op)
	}
	return work.fill(op)
}
