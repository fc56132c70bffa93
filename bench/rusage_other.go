//go:build !unix

package main

import "time"

func processorTime() time.Duration { panic("processor time is measured only on Unix") }
