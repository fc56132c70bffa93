package driver

// A NaiveBackend can also use its library bare, for tidemark check.
type NaiveBackend interface {
	Backend
	// OpenNaive returns a client that must stay on the calling thread. Only the
	// end of the process frees what it holds.
	OpenNaive(index int) (Naive[uintptr], error)
}

// Naive queues trivial commands on two queues as an ordinary program does, with
// an event of type E for each. The zero E is no event. Only Flush and Wait flush.
type Naive[E comparable] interface {
	// Enqueue adds a command that follows after. It fails with ErrExhausted if
	// the driver has no more events.
	Enqueue(queue int, after E) (E, error)
	Flush(queue int) error
	// Wait flushes both queues and waits for the event.
	Wait(E) error
	Done(E) (bool, error)
	// OnDone has f called when the latest command on queue 0, whose event this is, ends.
	OnDone(event E, f func()) error
	Release(E) error
	// Count returns how many commands have run, by what they left on the
	// device. All are over, and each followed the one before.
	Count() (int, error)
}

// CountingSource is the kernel that Naive clients queue.
var CountingSource = Source{
	OpenCL: `__kernel void count(__global uint *n) { ++*n; }`,
	PTX: `.version 6.0
.target sm_50
.address_size 64
.visible .entry count(.param .u64 n) {
	.reg .u64 %address;
	ld.param.u64 %address, [n];
	red.add.u32 [%address], 1;
	ret;
}`,
}

// SetUpCounting returns a counter and the kernel of CountingSource.
func SetUpCounting(d Device) (*Memory, Kernel, error) {
	counter, err := d.Alloc(4)
	if err != nil {
		return nil, nil, err
	}
	program, err := d.Compile(CountingSource)
	if err != nil {
		return nil, nil, err
	}
	kernel, err := program.Kernel("count")
	return counter, kernel, err
}

// CountFromFills stands in for counting where no kernel runs on every device:
// the nth command fills a byte with n, and only the last fill can be checked.
func CountFromFills(queued int, last byte) int { return queued - int(byte(queued)-last) }
