package engine

import (
	"math/rand/v2"
	"runtime"
	"testing"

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
