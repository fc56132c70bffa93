//go:build !linux

package rss

// Physical returns only a bound on absurd sizes here.
func Physical() int64 { return 1 << 40 }
