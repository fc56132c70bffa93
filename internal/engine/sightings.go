package engine

import "time"

// What a node costs the host to build, and to rewrite for another kernel.
const buildTime, rewriteTime = 10 * time.Microsecond, 2500 * time.Nanosecond

// sightings tally what shapes without a graph have lost by going through
// chains. The table is direct-mapped, so a rare shape is soon forgotten.
type sightings [graphMemory]struct {
	hash uint64
	lost time.Duration // for each node
}

// earnsGraph notes a sighting of a shape whose launches take so long each, and
// reports whether its losses now match the price of a graph. A chain rewrites
// every node and lets none overlap, so longer kernels earn theirs sooner.
func (s *sightings) earnsGraph(hash uint64, each time.Duration) bool {
	seen := &s[hash%graphMemory]
	if seen.hash != hash {
		seen.hash, seen.lost = hash, 0
	}
	if seen.lost += rewriteTime + each; seen.lost < buildTime {
		return false
	}
	seen.lost = 0
	return true
}
