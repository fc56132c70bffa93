package cuda

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/tidemark/tidemark/internal/dl"
)

// nvrtc is the part of NVIDIA's run-time compiler that is used.
type nvrtc struct {
	errorString dl.Func `c:"nvrtcGetErrorString"`
	archCount   dl.Func `c:"nvrtcGetNumSupportedArchs"`
	archList    dl.Func `c:"nvrtcGetSupportedArchs"`
	create      dl.Func `c:"nvrtcCreateProgram"`
	destroy     dl.Func `c:"nvrtcDestroyProgram"`
	build       dl.Func `c:"nvrtcCompileProgram"`
	logSize     dl.Func `c:"nvrtcGetProgramLogSize"`
	log         dl.Func `c:"nvrtcGetProgramLog"`
	cubinSize   dl.Func `c:"nvrtcGetCUBINSize"`
	cubin       dl.Func `c:"nvrtcGetCUBIN"`
	ptxSize     dl.Func `c:"nvrtcGetPTXSize"`
	ptx         dl.Func `c:"nvrtcGetPTX"`
}

var compilers dl.Cache[nvrtc]

func nvrtcCandidates() []string {
	names := []string{"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"}
	folders := []string{"lib64", "lib"}
	if runtime.GOOS == "windows" {
		names = []string{"nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"}
		folders = []string{`bin\x64`, "bin"}
	}
	versioned, _ := filepath.Glob("/usr/local/cuda-*") // the pattern is valid
	slices.Reverse(versioned)
	roots := []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), os.Getenv("CONDA_PREFIX"), "/usr/local/cuda", "/opt/cuda"}

	candidates := slices.Clone(names)
	for _, root := range slices.DeleteFunc(append(roots, versioned...), func(root string) bool { return root == "" }) {
		for _, folder := range folders {
			for _, name := range names {
				candidates = append(candidates, filepath.Join(root, folder, name))
			}
		}
	}
	return candidates
}

func loadNVRTC(path string) (*nvrtc, error) {
	candidates := []string{path}
	if path == "" {
		candidates = nvrtcCandidates()
	}
	library, err := dl.Open(candidates...)
	if err != nil {
		return nil, fmt.Errorf("CUDA C needs NVRTC, which does not load (%w): install the CUDA toolkit or its cuda-nvrtc package, set TIDEMARK_NVRTC to the library, or give Source.PTX", err)
	}
	// NVRTC opens its built-ins by name, which fails outside the library path
	// unless they are loaded already.
	if filepath.IsAbs(library.Path) {
		builtins, _ := filepath.Glob(filepath.Join(filepath.Dir(library.Path), "libnvrtc-builtins.so.*"))
		_, _ = dl.Open(builtins...) // if they are needed, compiling says so
	}
	compiler := new(nvrtc)
	return compiler, dl.Bind(library, compiler)
}

//go:uintptrescapes
func (rtc *nvrtc) call(f dl.Func, args ...uintptr) error {
	if result := f.Call(args...); int32(result) != 0 {
		return fmt.Errorf("%s: %s", f.Name, dl.GoString(rtc.errorString.Call(result)))
	}
	return nil
}

// compile returns a cubin for arch, or PTX if the compiler is older than the GPU.
func (rtc *nvrtc) compile(source string, flags []string, arch int) ([]byte, error) {
	if !slices.ContainsFunc(flags, func(flag string) bool {
		return strings.HasPrefix(flag, "-arch") || strings.HasPrefix(flag, "--gpu-architecture")
	}) {
		flags = append(slices.Clip(flags), rtc.target(arch))
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	options := make([]*byte, len(flags))
	for i, flag := range flags {
		options[i] = dl.CString(flag)
		pinner.Pin(options[i])
	}

	var program uintptr
	if err := rtc.call(rtc.create, uintptr(unsafe.Pointer(&program)), uintptr(unsafe.Pointer(dl.CString(source))),
		uintptr(unsafe.Pointer(dl.CString("source.cu"))), 0, 0, 0); err != nil {
		return nil, err
	}
	defer func() { rtc.destroy.Call(uintptr(unsafe.Pointer(&program))) }()

	if err := rtc.call(rtc.build, program, uintptr(len(options)), uintptr(unsafe.Pointer(&options[0]))); err != nil {
		log, _ := rtc.fetch(program, rtc.logSize, rtc.log) // the error stands without it
		return nil, fmt.Errorf("%w\n%s", err, dl.Text(log))
	}
	if image, err := rtc.fetch(program, rtc.cubinSize, rtc.cubin); len(image) > 0 || err != nil {
		return image, err
	}
	image, err := rtc.fetch(program, rtc.ptxSize, rtc.ptx)
	return append(image, 0), err
}

// target returns the flag for the newest architecture that both sides know.
func (rtc *nvrtc) target(arch int) string {
	var count int32
	var known [256]int32
	if rtc.call(rtc.archCount, uintptr(unsafe.Pointer(&count))) == nil && int(count) <= len(known) {
		_ = rtc.call(rtc.archList, uintptr(unsafe.Pointer(&known))) // without the list, the GPU's own is tried
	}
	best := 0
	for _, candidate := range known {
		if int(candidate) <= arch {
			best = max(best, int(candidate))
		}
	}
	if best = cmp.Or(best, arch); best < arch {
		return fmt.Sprintf("--gpu-architecture=compute_%d", best)
	}
	return fmt.Sprintf("--gpu-architecture=sm_%d", arch)
}

func (rtc *nvrtc) fetch(program uintptr, sizeOf, get dl.Func) ([]byte, error) {
	var size uintptr
	if err := rtc.call(sizeOf, program, uintptr(unsafe.Pointer(&size))); err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	return data, rtc.call(get, program, uintptr(unsafe.Pointer(&data[0])))
}
