package batch

// prefetch starts to take prefetchBytes out of other cores' caches, to be written. Any address will do.
func prefetch(address uintptr)
