//go:build !amd64

package batch

func prefetch(uintptr) {}
