//go:build !linux

package transport

func yieldCore() {}
