// Command gorgonia is the two-wide step through gorgonia.org/cu, a cgo binding
// of CUDA, on two streams with reused events.
//
// Usage: gorgonia CUBIN SAMPLES (NANOSECONDS STEPS)...
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"time"
	"unsafe"

	"gorgonia.org/cu"
)

var (
	blend   cu.Function
	streams [2]cu.Stream
	events  [2]cu.Event
	cells   [2][2]cu.DevicePtr
)

func main() {
	runtime.LockOSThread()
	check(cu.SetCurrentContext(must(must(cu.GetDevice(0)).RetainPrimaryCtx())))
	blend = must(must(cu.Load(os.Args[1])).Function("blend"))
	for lane := range streams {
		streams[lane], events[lane] = must(cu.MakeStream(cu.NonBlocking)), must(cu.MakeEvent(cu.DisableTiming))
		cells[0][lane], cells[1][lane] = must(cu.MemAlloc(4)), must(cu.MemAlloc(4))
	}
	for points := os.Args[3:]; len(points) > 1; points = points[2:] {
		for range must(strconv.Atoi(os.Args[2])) {
			sample(uint64(must(strconv.Atoi(points[0]))), must(strconv.Atoi(points[1])))
		}
	}
}

func sample(ns uint64, steps int) {
	for lane, cell := range cells[0] {
		check(cu.MemsetD32(cell, uint32(1+lane), 1))
	}
	check(cu.Synchronize())
	began := time.Now()
	for i := range 4 * steps {
		from, to := &cells[i%2], &cells[1-i%2]
		for lane, stream := range streams {
			k := uint64(2) // the binding reads eight bytes of every argument
			if i%4 == 0 && lane == 0 {
				k *= uint64(i/4%1000 + 1)
			}
			check(blend.Launch(1, 1, 1, 1, 1, 1, 0, stream, []unsafe.Pointer{
				unsafe.Pointer(&to[lane]), unsafe.Pointer(&from[lane]), unsafe.Pointer(&from[1-lane]), unsafe.Pointer(&k), unsafe.Pointer(&ns),
			}))
			check(events[lane].Record(stream))
		}
		for lane, stream := range streams {
			check(stream.Wait(events[1-lane], 0))
		}
	}
	check(cu.Synchronize())
	took := time.Since(began)
	var result uint32
	check(cu.MemcpyDtoH(unsafe.Pointer(&result), cells[0][0], 4))
	fmt.Println(float64(took)/float64(8*steps), result)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
