package cuda

import (
	"errors"
	"unsafe"

	"github.com/tidemark/tidemark/internal/driver"
)

// IsPeer holds for any two GPUs: where they have no link, the driver copies through the host.
func (d *device) IsPeer(other driver.Device) bool {
	peer, ok := other.(*device)
	return ok && peer.cu == d.cu
}

// Reach is never undone, since libraries in the same context may rely on it too.
func (d *device) Reach(other driver.Device) (bool, error) {
	peer := other.(*device)
	var can int32
	if err := d.cu.call(d.cu.canReach, uintptr(unsafe.Pointer(&can)), uintptr(d.handle), uintptr(peer.handle)); err != nil || can == 0 {
		return false, err
	}
	err := d.cu.call(d.cu.enableReach, peer.context, 0)
	if errors.Is(err, driver.ErrLost) {
		return false, err
	}
	return err == nil || hasCode(err, errReachesAlready), nil // a GPU may have only so many peers
}
