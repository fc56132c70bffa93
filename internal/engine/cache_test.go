package engine

import (
	"testing"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
)

func TestLongerKernelsEarnAGraphSooner(t *testing.T) {
	for each, want := range map[time.Duration]int{600: 4, 3 * time.Microsecond: 2, 10 * time.Microsecond: 1} {
		var seen sightings
		for range 2 { // an evicted graph has to be earned again
			got := 1
			for !seen.earnsGraph(7, each) {
				got++
			}
			if got != want {
				t.Errorf("kernels of %v earn a graph at sighting %d, want %d", each, got, want)
			}
		}
	}
}

func TestShapesDoNotInheritEachOthersLosses(t *testing.T) {
	var seen sightings
	for i := range uint64(100) {
		if seen.earnsGraph(7+i*graphMemory, 600) {
			t.Fatalf("shape %d earned a graph at first sight", i)
		}
	}
}

func TestOnlyTimeSeenOnTheDeviceSetsThePace(t *testing.T) {
	sch := &scheduler{graphs: new(graphCache)}
	g := &group{commands: make([]*command, 100), expected: 100 * 20 * time.Microsecond}
	for least, want := range map[time.Duration]time.Duration{-time.Millisecond: 0, g.expected: 20 * time.Microsecond} {
		if sch.learn(g, least, time.Second); sch.graphs.pace != want {
			t.Errorf("after a group that took at least %v, the pace is %v, want %v", least, sch.graphs.pace, want)
		}
	}
}

type closingGraph struct {
	driver.Graph
	closed *int
}

func (g closingGraph) Close() error {
	*g.closed++
	return nil
}

func TestAFullCacheEvictsOnlyStaleGraphs(t *testing.T) {
	gc, closed := newGraphCache(new(Device), nil), 0
	for ; gc.makeRoom(maxGroup); gc.sends++ {
		gc.graphs[graphKey{hash: gc.sends}] = &graph{native: closingGraph{closed: &closed}, nodes: make([]graphNode, maxGroup), usedAt: gc.sends}
		gc.nodes += maxGroup
	}
	if gc.nodes != 8192 || closed != 0 {
		t.Fatalf("it is full at %d nodes, with %d graphs evicted", gc.nodes, closed)
	}
	if gc.sends = graphMemory + 3; !gc.makeRoom(maxGroup) || closed != 3 {
		t.Errorf("%d graphs are evicted, want the 3 stale ones", closed)
	}
}
