package engine

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"weak"

	"github.com/tidemark/tidemark/internal/testenv"
)

func TestBurstsLeaveNoMoreThanAPoolBehind(t *testing.T) {
	var pool commandPool
	random, before := rand.New(rand.NewPCG(1, 1)), testenv.HeapInUse()
	for range 10 {
		burst := make([]*command, 2*maxSpareCommands)
		for i := range burst {
			burst[i] = pool.get()
			pool.reserve(burst[i], 4)
		}
		random.Shuffle(len(burst), func(i, j int) { burst[i], burst[j] = burst[j], burst[i] })
		for i := range burst {
			pool.put(burst[i : i+1])
		}
	}
	if kept := testenv.HeapInUse() - before; kept > maxSpareCommands<<10 {
		t.Errorf("the pool keeps %d MB alive", kept>>20)
	}
	runtime.KeepAlive(&pool)
}

func TestASpareCommandKeepsNothingLargeAlive(t *testing.T) {
	var pool commandPool
	c := pool.get()
	pool.reserve(c, 1)
	c.op.Args[0].Large = &make([]byte, 4096)[0]
	for range 3 { // which outgrows the room that it starts with
		c.deps = append(c.deps, dep{Event: Event{line: new(timeline)}})
	}
	c.waiters = make([]*Stream, 0, 10_000)
	value, awaited, waiters := weak.Make(c.op.Args[0].Large), weak.Make(c.deps[0].line), weak.Make(&c.waiters[:1][0])
	c.reset()
	runtime.GC()
	if value.Value() != nil || awaited.Value() != nil || waiters.Value() != nil {
		t.Errorf("it keeps: a value at %p, a stream at %p, room for waiters at %p", value.Value(), awaited.Value(), waiters.Value())
	}
	runtime.KeepAlive(c)
	runtime.KeepAlive(&pool)
}
