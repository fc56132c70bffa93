package engine

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"time"

	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/timeline"
)

// A Handle is a user's hold on a buffer. The engine keeps none, so the buffer
// closes once the last one is dropped.
type Handle struct {
	buffer *buffer
	memory *driver.Memory
}

// whyUnusable is for a handle, which may be nil, whose buffer is not usable on d.
func (h *Handle) whyUnusable(d *Device) error {
	switch {
	case h == nil:
		return errNilBuffer
	case h.buffer.dev != d:
		return fmt.Errorf("%v belongs to another device: use a stream of that device, or copy it over with CopyFrom", h.buffer)
	default:
		return fmt.Errorf("%v is %w", h.buffer, ErrClosed)
	}
}

type buffer struct {
	resource
	name string
}

func (b *buffer) String() string {
	if b.name == "" {
		return "the buffer"
	}
	return fmt.Sprintf("buffer %q", b.name)
}

// NewBuffer returns a view of n zeroed elements of type elem.
func (d *Device) NewBuffer(elem reflect.Type, n int, name string) (View, error) {
	size := int(elem.Size())
	if err := checkLength(n, size, d.info.MaxBuffer, "the device's largest buffer"); err != nil {
		return View{}, err
	}
	size *= n

	b := &buffer{name: name}
	h := &Handle{buffer: b}
	err := d.allocate(func() error {
		memory, err := d.driver.Alloc(max(size, 1))
		if err != nil {
			return err
		}
		h.memory, memory.Elem = memory, reflect.Zero(reflect.PointerTo(elem)).Interface()
		d.track(&b.resource, size, func() error { return d.driver.Free(memory) })
		return nil
	})
	if err != nil {
		return View{}, err
	}
	runtime.AddCleanup(h, (*buffer).close, b)
	return View{Handle: h, Size: size}, nil
}

// checkLength refuses n elements of the given size that would exceed most bytes.
func checkLength(n, size int, most int64, what string) error {
	switch {
	case n < 0:
		return errors.New("the length is negative")
	case int64(n) > most/int64(size):
		return fmt.Errorf("%w: %s is %d bytes", driver.ErrOutOfMemory, what, most)
	}
	return nil
}

// allocate calls alloc until it succeeds, or until no closed or dropped buffer
// is about to give memory back.
func (d *Device) allocate(alloc func() error) error {
	for collected := false; ; collected = true {
		freed := d.nextFree()
		err := d.call(alloc)
		if !errors.Is(err, driver.ErrOutOfMemory) {
			return err
		}
		if !collected {
			runtime.GC()
		}
		if !d.awaitFree(freed) {
			return fmt.Errorf("%w; close buffers that are no longer needed", err)
		}
	}
}

// awaitFree waits for freed while a free may be on its way. It gives up in the
// end, since the work that holds the memory may be waiting for the caller.
func (d *Device) awaitFree(freed <-chan struct{}) bool {
	const (
		cleanupDelay = 50 * time.Millisecond // ample for the collector's cleanups to run
		patience     = 10 * time.Second
	)
	for start, quiet := timeline.Now(), 0; quiet < 2 && timeline.Now()-start < patience; quiet++ {
		if d.hurryFrees() {
			quiet = 0
		}
		select {
		case <-freed:
			return true
		case <-time.After(cleanupDelay):
		}
	}
	return false
}

// Close frees the buffer after its last queued use.
func (h *Handle) Close() { h.buffer.close() }

// ClearErr lets later reads go ahead whatever becomes of the writes so far.
func (h *Handle) ClearErr() {
	b := h.buffer
	b.dev.mu.Lock()
	defer b.dev.mu.Unlock()
	b.uses.ClearFailure()
}
