package main

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// A sigterm holds a SIGTERM back until the run has been saved. A nil one never has any.
type sigterm chan os.Signal

func catchSIGTERM() sigterm {
	s := make(sigterm, 1)
	signal.Notify(s, syscall.SIGTERM)
	return s
}

func (s sigterm) received() bool { return len(s) > 0 }

// release lets the signal, if it has come, end the process. A service manager
// takes that for a clean stop, but an exit code of 143 for a failure.
func (s sigterm) release() {
	signal.Stop(s)
	if !s.received() {
		return
	}
	// Windows cannot send the signal, so there the run ends as for Ctrl-C.
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(syscall.SIGTERM) == nil {
		time.Sleep(time.Second) // another thread may be the one to take the signal
	}
}
