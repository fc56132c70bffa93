// Package ascend drives Huawei's Ascend processors through AscendCL, which is
// loaded at run time. It has run only against the simulator in package sim.
package ascend

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"time"
	"unsafe"

	"github.com/tidemark/tidemark/internal/dl"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/signals"
)

const caveat = "This back end has run only against a simulator, never on Ascend hardware"

// Backend is the Ascend back end.
type Backend struct{}

// Name implements driver.Backend.
func (Backend) Name() string { return "ascend" }

// A system is the library and its devices. It is never finalised, since other
// code in the process may be using it.
type system struct {
	acl     *api
	product product
	devices []driver.Info
}

var systems dl.Cache[system]

func discover() (*system, error) {
	return systems.Get(os.Getenv("TIDEMARK_LIBASCEND"), func(path string) (*system, error) {
		s := new(system)
		err := onOwnThread(func() error {
			return signals.Preserve(func() (err error) {
				if s.acl, err = load(path); err != nil {
					return err
				}
				return s.enumerate()
			})
		})
		if err != nil {
			return nil, fmt.Errorf("%w. %s", err, caveat)
		}
		return s, nil
	})
}

// onOwnThread runs f on a thread that ends afterwards. Making a context also
// makes it current, which must not happen to the caller's thread.
func onOwnThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- f()
	}()
	return <-result
}

func (s *system) enumerate() error {
	acl := s.acl
	if err := acl.call(acl.init, 0); err != nil && !hasCode(err, errRepeatInit) {
		return err
	}
	var count uint32
	if err := acl.call(acl.deviceCount, uintptr(unsafe.Pointer(&count))); err != nil || count == 0 {
		return errors.Join(errors.New("AscendCL finds no device: check npu-smi info"), err)
	}
	version := "AscendCL"
	var major, minor, patch int32
	if acl.version.Exists() && acl.call(acl.version, uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)), uintptr(unsafe.Pointer(&patch))) == nil {
		version = fmt.Sprintf("AscendCL %d.%d.%d", major, minor, patch)
	}
	var chip string

	for i := range uintptr(count) {
		// A device that is busy is still listed, and Open says what is wrong.
		var context, free, total uintptr
		if acl.call(acl.contextNew, uintptr(unsafe.Pointer(&context)), i) == nil {
			_ = acl.call(acl.memoryInfo, memoryHBM, uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
			_ = acl.call(acl.contextFree, context)
		}
		var cores int64
		if acl.deviceInfo.Exists() && acl.call(acl.deviceInfo, i, deviceAICores, uintptr(unsafe.Pointer(&cores))) != nil {
			cores = 0
		}
		chip = cmp.Or(chip, dl.GoString(acl.chipName.Call()))
		s.devices = append(s.devices, driver.Info{
			Name: cmp.Or(chip, "Ascend"), Driver: version, Kind: driver.Accelerator,
			Memory: int64(total), MaxBuffer: cmp.Or(int64(total), 1<<40), ViewAlign: 64, SharedEventIDs: true, Note: caveat + ".",
			ComputeUnits: int(cores), Architecture: chip,
		})
	}
	s.product = identify(chip, major, minor)
	return nil
}

// Devices implements driver.Backend.
func (Backend) Devices() ([]driver.Info, error) {
	s, err := discover()
	if err != nil {
		return nil, err
	}
	return s.devices, nil
}

// A device has a context of its own, because a failure stops every stream of a context.
// It is no UrgentQueuer: an ordinary stream already has the greatest priority.
type device struct {
	acl     *api
	product product
	index   uintptr
	context uintptr
}

// Open implements driver.Backend.
func (Backend) Open(index int) (driver.Device, error) {
	s, err := discover()
	if err != nil {
		return nil, err
	}
	d := &device{acl: s.acl, product: s.product, index: uintptr(index)}
	if err := onOwnThread(func() error {
		return signals.Preserve(func() error { return d.acl.call(d.acl.contextNew, uintptr(unsafe.Pointer(&d.context)), d.index) })
	}); err != nil {
		return nil, err
	}
	return d, nil
}

// queueDepth keeps a stream under its 2,000 tasks even if each call takes two.
const queueDepth = 960

// copyAlign is what Huawei demands of both addresses of an asynchronous copy.
const copyAlign = 64

func (*device) Traits() driver.Traits {
	unlimited := [3]int{math.MaxInt32, math.MaxInt32, math.MaxInt32}
	return driver.Traits{
		Queues: 4, QueueDepth: queueDepth, Short: 200 * time.Microsecond, MaxFill: 1, CopyAlign: copyAlign,
		MaxGroup: unlimited, MaxGroups: [3]int{maxBlocks, maxBlocks, maxBlocks},
	}
}

func (d *device) Enter() error { return d.acl.call(d.acl.contextEnter, d.context) }

// Leave leaves the context current: AscendCL cannot unset one, and the one that
// was current before may be gone.
func (*device) Leave() {}

func (d *device) Handles() (device, context uintptr) { return d.index, d.context }

func (d *device) Close() error {
	return onOwnThread(func() error { return cmp.Or(d.Enter(), d.acl.call(d.acl.contextFree, d.context)) })
}

func (d *device) Alloc(bytes int) (*driver.Memory, error) {
	acl, m, size := d.acl, &driver.Memory{Size: bytes}, uintptr(bytes)
	if err := acl.call(acl.alloc, uintptr(unsafe.Pointer(&m.Handle)), size, hugePagesFirst); err != nil {
		return nil, err
	}
	if err := acl.call(acl.fillNow, m.Handle, size, 0, size); err != nil {
		return nil, errors.Join(err, d.Free(m))
	}
	return m, nil
}

func (d *device) Free(m *driver.Memory) error { return d.acl.call(d.acl.free, m.Handle) }

// AllocHost aligns the memory itself, since boards whose host and device are one do not.
func (d *device) AllocHost(bytes int) (driver.HostMemory, error) {
	var address uintptr
	if err := d.acl.call(d.acl.allocHost, uintptr(unsafe.Pointer(&address)), uintptr(bytes+copyAlign-1)); err != nil {
		return driver.HostMemory{}, err
	}
	aligned := (address + copyAlign - 1) &^ (copyAlign - 1)
	return driver.HostMemory{Bytes: dl.Bytes(aligned, bytes), Free: func() error { return d.acl.call(d.acl.freeHost, address) }}, nil
}
