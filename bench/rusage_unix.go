//go:build unix

package main

import (
	"time"

	"golang.org/x/sys/unix"
)

func processorTime() time.Duration {
	var usage unix.Rusage
	check(unix.Getrusage(unix.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
