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

// CountingSource is a kernel that adds 1 to a counter.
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

// slowCounting does the same after a few microseconds of work on a CPU. No compiler
// can drop the loop, since none can tell that these steps never reach 0.
const slowCounting = `__kernel void count(__global uint *n) {
	uint x = *n | 1;
	for (int i = 0; i < 3000; i++) {
		x ^= x << 13;
		x ^= x >> 17;
		x ^= x << 5;
	}
	*n += x != 0;
}`

// NaiveSource returns the counting kernel that Naive clients queue on a device.
//
// A backlog forms only while commands take longer to run than to queue. An OpenCL driver
// for the CPU runs a bare addition about as fast as it is queued, which would leave it to
// chance whether a chain grows. Simulators, which have no Architecture, are slow as they are.
func NaiveSource(device Info) Source {
	source := CountingSource
	if device.Kind == CPU && device.Architecture != "" {
		source.OpenCL = slowCounting
	}
	return source
}

// SetUpCounting returns a counter, and the counting kernel of source.
func SetUpCounting(d Device, source Source) (*Memory, Kernel, error) {
	counter, err := d.Alloc(4)
	if err != nil {
		return nil, nil, err
	}
	program, err := d.Compile(source)
	if err != nil {
		return nil, nil, err
	}
	kernel, err := program.Kernel("count")
	return counter, kernel, err
}

// CountFromFills stands in for counting where no kernel runs on every device:
// the nth command fills a byte with n, and only the last fill can be checked.
func CountFromFills(queued int, last byte) int { return queued - int(byte(queued)-last) }
