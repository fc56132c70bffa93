package cuda

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/tidemark/tidemark/internal/dl"
	"github.com/tidemark/tidemark/internal/driver"
)

type program struct {
	dev    *device
	module uintptr
}

func (d *device) Compile(source driver.Source) (driver.Program, error) {
	var image []byte
	switch {
	case len(source.Cubin) > 0:
		image = source.Cubin
		if err := checkImage(image); err != nil {
			return nil, fmt.Errorf("Source.Cubin %w", err)
		}
	case source.PTX != "":
		image = append([]byte(source.PTX), 0)
	case source.CUDA != "":
		compiler, err := compilers.Get(d.nvrtcPath, loadNVRTC)
		if err != nil {
			return nil, err
		}
		if image, err = compiler.compile(source.CUDA, source.CUDAFlags, d.arch); err != nil {
			return nil, err
		}
	default:
		return nil, driver.MissingSource("Source.CUDA, Source.PTX or Source.Cubin")
	}
	return d.loadModule(image)
}

// checkImage catches a wrong or cut-off file. The driver is told no length, and
// would read past its end.
func checkImage(image []byte) error {
	word := func(offset int) uint64 { return binary.LittleEndian.Uint64(image[offset:]) }
	half := func(offset int) uint64 { return uint64(binary.LittleEndian.Uint16(image[offset:])) }
	var needed uint64
	switch {
	case len(image) < 64:
		needed = 64
	case bytes.HasPrefix(image, []byte("\x7fELF")): // where its two header tables end
		needed = max(word(32)+half(54)*half(56), word(40)+half(58)*half(60))
	case bytes.HasPrefix(image, []byte{0x50, 0xed, 0x55, 0xba}): // a fat binary's header and contents
		needed = half(6) + word(8)
	default:
		return errors.New("is neither a cubin nor a fat binary: build one with nvcc -cubin, or put PTX in Source.PTX")
	}
	if needed > uint64(len(image)) {
		return fmt.Errorf("is cut short: it has %d bytes of at least %d", len(image), needed)
	}
	return nil
}

func (d *device) loadModule(image []byte) (driver.Program, error) {
	log := make([]byte, 16<<10)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&log[0])
	options := [...]int32{jitErrorLog, jitErrorLogSize}
	values := [...]uintptr{uintptr(unsafe.Pointer(&log[0])), uintptr(len(log))}

	p := &program{dev: d}
	err := d.cu.call(d.cu.moduleLoad, uintptr(unsafe.Pointer(&p.module)), uintptr(unsafe.Pointer(&image[0])),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
	if err != nil {
		return nil, fmt.Errorf("loading the code for sm_%d: %w\n%s", d.arch, err, dl.Text(log))
	}
	return p, nil
}

func (p *program) Close() error { return p.dev.cu.call(p.dev.cu.moduleUnload, p.module) }

type kernel struct {
	function  uintptr
	signature driver.Signature
}

func (k *kernel) Signature() driver.Signature { return k.signature }

// Kernel also makes a lazy driver load the kernel, here and not at a launch.
func (p *program) Kernel(name string) (driver.Kernel, error) {
	cu, k := p.dev.cu, new(kernel)
	err := cu.call(cu.function, uintptr(unsafe.Pointer(&k.function)), p.module, uintptr(unsafe.Pointer(dl.CString(name))))
	if hasCode(err, errNotFound) {
		if names := p.names(); names != nil {
			err = driver.NoSuchKernel(names)
		}
		return nil, fmt.Errorf(`%w (declare kernels extern "C" to keep their names)`, err)
	} else if err != nil {
		return nil, err
	}

	var threads, static int32
	if err := cmp.Or(
		cu.call(cu.functionGet, uintptr(unsafe.Pointer(&threads)), functionMaxThreads, k.function),
		cu.call(cu.functionGet, uintptr(unsafe.Pointer(&static)), functionStaticShared, k.function),
	); err != nil {
		return nil, err
	}
	k.signature = driver.Signature{MaxGroup: int(threads), MaxLocal: p.dev.maxShared - int(static)}
	if err := cu.call(cu.functionSet, k.function, functionMaxDynamic, uintptr(k.signature.MaxLocal)); err != nil {
		return nil, err
	}
	k.signature.Params, err = p.params(k.function)
	return k, err
}

// params returns nil if the driver is older than CUDA 12.4.
func (p *program) params(function uintptr) ([]driver.Param, error) {
	cu := p.dev.cu
	if !cu.functionParam.Exists() {
		return nil, nil
	}
	params := []driver.Param{}
	for {
		var offset, size uintptr
		err := cu.call(cu.functionParam, function, uintptr(len(params)), uintptr(unsafe.Pointer(&offset)), uintptr(unsafe.Pointer(&size)))
		if hasCode(err, errInvalidValue) {
			return params, nil
		} else if err != nil {
			return nil, err
		}
		params = append(params, driver.Param{Size: int(size)})
	}
}

// names returns the program's kernels, or nil if the driver does not tell.
func (p *program) names() []string {
	cu := p.dev.cu
	var count uint32
	if !cu.functionCount.Exists() || !cu.functionList.Exists() || !cu.functionName.Exists() ||
		cu.call(cu.functionCount, uintptr(unsafe.Pointer(&count)), p.module) != nil || count == 0 {
		return nil
	}
	functions := make([]uintptr, count)
	if cu.call(cu.functionList, uintptr(unsafe.Pointer(&functions[0])), uintptr(count), p.module) != nil {
		return nil
	}
	var names []string
	for _, function := range functions {
		var name uintptr
		if cu.call(cu.functionName, uintptr(unsafe.Pointer(&name)), function) == nil {
			names = append(names, dl.GoString(name))
		}
	}
	return names
}
