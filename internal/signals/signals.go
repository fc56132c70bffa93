// Package signals keeps Go's signal handlers in place while a driver sets
// itself up. Drivers built on LLVM install their own, after which a recovered
// nil panic kills the process and os/signal misses signals.
package signals

// Preserve calls f, and then undoes any handlers that it installed.
func Preserve(f func() error) error {
	save()
	defer restore()
	return f()
}
