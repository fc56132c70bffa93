package engine

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/rss"
)

// A HostBuffer is Go memory that is page-locked until it is closed, if the
// driver can do that. Copies find it by their address.
type HostBuffer struct {
	Bytes    []byte
	buffer   buffer   // only a resource: it orders nothing
	unlocked timeline // ends once the driver has let go
}

// unlocking names HostBuffer.unlocked, which is not a gate.
const unlocking = "the unlocking of a host buffer"

// Memory in huge pages crosses the bus about a sixth faster.
const hugePage = 2 << 20

func addressOf(bytes []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(bytes))) }

// NewHostBuffer returns room for n zeroed elements of the given size.
func (d *Device) NewHostBuffer(size, n int) (*HostBuffer, error) {
	if err := checkLength(n, size, rss.Physical(), "the host's memory"); err != nil {
		return nil, err
	}
	// Drivers lock whole pages, and refuse to lock one twice.
	page := os.Getpagesize()
	if n*size >= 4*hugePage {
		page = hugePage
	}
	length := (n*size/page + 1) * page
	room := make([]byte, length+page)
	h := &HostBuffer{Bytes: room[-addressOf(room)%uintptr(page):][:length]}
	h.unlocked.name = unlocking

	return h, d.call(func() error {
		locker, ok := d.driver.(driver.PageLocker)
		if !ok {
			return nil
		}
		if page == hugePage {
			preferHugePages(h.Bytes)
		}
		var pinner runtime.Pinner
		pinner.Pin(&room[0])
		unlock, err := locker.LockPages(h.Bytes)
		if err != nil {
			pinner.Unpin()
			return err
		}
		h.buffer.gone = func() {
			h.forget()
			pinner.Unpin()
		}
		d.track(&h.buffer.resource, unlock)
		d.note(func(sch *scheduler) {
			i, _ := sch.searchHostBuffers(h.Bytes)
			sch.hostBuffers = slices.Insert(sch.hostBuffers, i, h)
		})
		return nil
	})
}

func (h *HostBuffer) forget() {
	h.unlocked.mark.Store(1)
	h.unlocked.notify()
	h.buffer.dev.note(func(sch *scheduler) {
		i, _ := sch.searchHostBuffers(h.Bytes)
		sch.hostBuffers = slices.Delete(sch.hostBuffers, i, i+1)
	})
}

// Close unlocks the memory after its last queued use.
func (h *HostBuffer) Close() {
	if h.buffer.dev != nil {
		h.buffer.close()
	}
}

// searchHostBuffers returns the index of the host buffer that holds part, or where it would be.
func (sch *scheduler) searchHostBuffers(part []byte) (i int, found bool) {
	return slices.BinarySearchFunc(sch.hostBuffers, addressOf(part), func(h *HostBuffer, address uintptr) int {
		if address-addressOf(h.Bytes) < uintptr(len(h.Bytes)) {
			return 0
		}
		return cmp.Compare(addressOf(h.Bytes), address)
	})
}

// useHostBuffer lets c, a copy, go straight to a queue if its memory is page-locked.
func (sch *scheduler) useHostBuffer(c *command) {
	i, found := sch.searchHostBuffers(c.op.Host)
	if !found {
		return
	}
	if h := sch.hostBuffers[i]; h.buffer.unwanted && h.buffer.users == 0 {
		// A driver would still copy in the background, from pages that it is letting go of.
		c.deps = append(c.deps, dep{Event: Event{&h.unlocked, 1}})
	} else {
		c.uses = append(c.uses, use{buffer: &h.buffer})
		c.pageLocked, c.direct = true, false
	}
}
