package ascend

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime"
	"unsafe"

	"github.com/tidemark/tidemark/internal/dl"
	"github.com/tidemark/tidemark/internal/driver"
)

// takesHostArgs reports whether the library has the newer way to load and
// launch, in which it copies the arguments to the device itself.
func (acl *api) takesHostArgs() bool { return acl.loadData.Exists() && acl.launchHostArgs.Exists() }

type program struct {
	acl            *api
	binary, handle uintptr
	image          runtime.Pinner // the library may read the image at a kernel's first use
}

func (d *device) Compile(source driver.Source) (driver.Program, error) {
	acl, p := d.acl, &program{acl: d.acl}
	switch {
	case len(source.Ascend) == 0:
		return nil, driver.MissingSource("Source.Ascend")
	case !acl.function.Exists() || !acl.unload.Exists() ||
		!acl.takesHostArgs() && (!acl.binaryNew.Exists() || !acl.binaryFree.Exists() || !acl.load.Exists() || !acl.launch.Exists()):
		return nil, errors.New("this release of CANN cannot load kernels: upgrade it, or use operators through Stream.Native")
	}
	p.image.Pin(&source.Ascend[0])
	image, size := uintptr(unsafe.Pointer(&source.Ascend[0])), uintptr(len(source.Ascend))

	var err error
	if acl.takesHostArgs() {
		var noOptions [2]uintptr
		err = acl.call(acl.loadData, image, size, uintptr(unsafe.Pointer(&noOptions)), uintptr(unsafe.Pointer(&p.handle)))
	} else {
		p.binary = acl.binaryNew.Call(image, size)
		err = acl.call(acl.load, p.binary, uintptr(unsafe.Pointer(&p.handle)))
	}
	if err != nil {
		p.handle = 0
		return nil, errors.Join(fmt.Errorf("%w; the binary must be built for this very product", err), p.Close())
	}
	return p, nil
}

func (p *program) Close() (err error) {
	defer p.image.Unpin()
	if p.handle != 0 {
		err = p.acl.call(p.acl.unload, p.handle)
	}
	if p.binary != 0 {
		err = errors.Join(err, p.acl.call(p.acl.binaryFree, p.binary))
	}
	return err
}

type kernel struct{ function uintptr }

func (p *program) Kernel(name string) (driver.Kernel, error) {
	k := new(kernel)
	return k, p.acl.call(p.acl.function, p.handle, uintptr(unsafe.Pointer(dl.CString(name))), uintptr(unsafe.Pointer(&k.function)))
}

// Signature allows any group, since only the number of groups reaches the
// kernel, and no local memory, which kernels claim for themselves.
func (*kernel) Signature() driver.Signature { return driver.Signature{MaxGroup: math.MaxInt32} }

const (
	maxBlocks = 65535
	slotSize  = 1024 // the most bytes of arguments
)

// An argRing holds the arguments of a queue's launches. The engine never lets
// the queue hold as many launches as there are slots.
type argRing struct {
	host   driver.HostMemory
	device *driver.Memory // only where the library needs them there
	next   int
}

func (r *argRing) allocate(d *device) (err error) {
	if r.host.Bytes == nil {
		if r.host, err = d.AllocHost(queueDepth * slotSize); err != nil {
			return err
		}
	}
	if r.device == nil && !d.acl.takesHostArgs() {
		r.device, err = d.Alloc(queueDepth * slotSize)
	}
	return err
}

func (r *argRing) free(d *device) (err error) {
	if r.host.Bytes != nil {
		err = r.host.Free()
	}
	if r.device != nil {
		err = errors.Join(err, d.Free(r.device))
	}
	return err
}

func (q *queue) launch(op *driver.Op) error {
	blocks := op.Grid.Groups(0) * op.Grid.Groups(1) * op.Grid.Groups(2)
	if blocks > maxBlocks {
		return fmt.Errorf("the grid has %d groups, but Ascend runs at most %d blocks: use a larger Group", blocks, maxBlocks)
	}
	r := &q.args
	if err := r.allocate(q.dev); err != nil {
		return err
	}
	offset := r.next * slotSize
	size, err := pack(r.host.Bytes[offset:][:slotSize], op.Args)
	if err != nil {
		return err
	}
	r.next = (r.next + 1) % queueDepth

	function, args := op.Kernel.(*kernel).function, uintptr(unsafe.Pointer(&r.host.Bytes[offset]))
	if r.device == nil {
		return q.call(q.acl.launchHostArgs, function, uintptr(blocks), q.stream, 0, args, size, 0, 0)
	}
	onDevice := r.device.Handle + uintptr(offset)
	if err := q.copy(onDevice, args, size, hostToDevice); err != nil {
		return err
	}
	return q.call(q.acl.launch, function, uintptr(blocks), onDevice, size, q.stream)
}

// pack lays args out as the fields of a C struct, and returns its size.
func pack(slot []byte, args []driver.Arg) (uintptr, error) {
	used := 0
	for i := range args {
		var address [8]byte
		bytes, align := address[:], len(address)
		if arg := &args[i]; arg.Kind == driver.BufferArg {
			binary.LittleEndian.PutUint64(bytes, uint64(arg.Address()))
		} else {
			bytes, align = arg.Value(), int(arg.Align)
		}
		if used = (used + align - 1) &^ (align - 1); used+len(bytes) > len(slot) {
			return 0, fmt.Errorf("the arguments take more than %d bytes: pass large ones in a buffer", len(slot))
		}
		used += copy(slot[used:], bytes)
	}
	return uintptr(max(8, (used+7)&^7)), nil
}
