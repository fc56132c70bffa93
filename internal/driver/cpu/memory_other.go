//go:build !linux

package cpu

// physicalMemory is only a bound on absurd sizes here.
func physicalMemory() int64 { return 1 << 40 }
