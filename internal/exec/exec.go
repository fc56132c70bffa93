// Package exec puts a batch's commands on a native queue: one by one, as graphs,
// or as a job for the host's cores. An Executor belongs to the scheduler.
package exec

import (
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/internal/batch"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/plan"
)

// An Executor is called once for each batch. It records a command's failure on
// the command's line, and leaves out all that depends on it.
type Executor interface {
	// Start allocates what so many queues need. If it fails, there is nothing to close.
	Start(queues int) error
	// Send queues the batch without blocking. An error means that the device is lost.
	Send(b *batch.Batch, q driver.Queue) error
	// AfterFence may queue what the batch need not wait for. An error means the same.
	AfterFence(b *batch.Batch, q driver.Queue) error
	// Finish is called when the batch is over. It took at least least.
	Finish(b *batch.Batch, least time.Duration)
	// Forget is called before a program is freed.
	Forget(program uint32)
	// UsesGraphs reports whether batches need their edges, and gain from repeating.
	UsesGraphs() bool
	// HasSpare reports whether FreeSpare would free any staging memory.
	HasSpare() bool
	FreeSpare()
	Close()
}

// A Freer takes what an executor has finished with.
type Freer interface {
	// FreeFailed takes the result of freeing something, which has no command to blame.
	FreeFailed(error)
	// FreeHost frees staging memory, at a time when that holds up no work.
	FreeHost(driver.HostMemory)
	// FreeOnDevice does the same for memory from Alloc.
	FreeOnDevice(*driver.Memory)
}

// New returns the executor for a device. batched counts the launches that go in graphs.
func New(dev driver.Device, graphs bool, batched *atomic.Int64, freer Freer) Executor {
	if _, ok := dev.(driver.HostDevice); ok {
		return host{}
	}
	e := &accelerator{dev: dev, batched: batched, freer: freer}
	e.faults = faults{dev: dev, reachesHost: dev.Traits().ReachesHost, queues: map[driver.Queue]*queueReports{}}
	if batcher, ok := dev.(driver.Batcher); ok && graphs {
		e.batcher, e.graphs = batcher, plan.NewCache(batcher, freer.FreeFailed)
	}
	return e
}
