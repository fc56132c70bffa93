// Package shim finds or builds the C library that watch puts in a program.
package shim

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	// Name is the library's file name.
	Name = "libtidemark-shim.so"
	// CUDAName is that of the library which also wraps CUDA. It lies beside the other, and ForDriver fits it to a driver.
	CUDAName = "libtidemark-shim-cuda.so"
	// driverName is what that library calls the driver, whose usual name it has taken.
	driverName = "libtidemark-cuda-driver.so"
)

//go:embed csrc
var embedded embed.FS

// steps returns the arguments of each run of the compiler.
func steps() [][]string {
	// Compiled as one text, a launch's many small calls are inlined.
	asOne := func(pattern string) (args []string) {
		names, _ := fs.Glob(embedded, pattern) // embedded files cannot fail to be read
		for _, name := range names {
			args = append(args, "-include", name)
		}
		return args
	}
	empty := []string{"-shared", "-x", "c", os.DevNull, "-x", "none"}
	// The library is never unloaded, since a driver may hold its callbacks.
	common := slices.Concat(asOne("csrc/*.c"), empty, []string{"-O2", "-g", "-fPIC", "-fvisibility=hidden", "-pthread", "-Wl,-z,nodelete", "-Wl,-Bsymbolic", "-ldl"})
	return [][]string{
		slices.Concat(common, []string{"-o", Name}),
		slices.Concat(empty, []string{"-o", driverName}), // to link against
		slices.Concat(common, asOne("csrc/cuda/*.c"), []string{"-Wl,-soname,libcuda.so.1,-rpath,$ORIGIN,--disable-new-dtags,--no-as-needed", driverName, "-o", CUDAName}),
	}
}

// Path returns the copy beside the running program if there is one, and
// otherwise one in the user's cache, which it builds the first time.
func Path() (string, error) {
	if self, err := os.Executable(); err == nil {
		beside := filepath.Join(filepath.Dir(self), Name)
		if _, err := os.Stat(beside); err == nil {
			return beside, nil
		}
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is nowhere to build the shim (%w): set XDG_CACHE_HOME", err)
	}
	path := filepath.Join(cache, "tidemark", fingerprint(), Name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, Build(path)
}

func fingerprint() string {
	hash := sha256.New()
	fmt.Fprintln(hash, runtime.GOARCH, steps())
	common, _ := fs.Glob(embedded, "csrc/*.[ch]")
	cuda, _ := fs.Glob(embedded, "csrc/cuda/*")
	for _, name := range slices.Concat(common, cuda) {
		text, _ := embedded.ReadFile(name)
		fmt.Fprintf(hash, "%s %d %s", name, len(text), text)
	}
	return fmt.Sprintf("shim-%x", hash.Sum(nil)[:8])
}

// Build compiles the library to path, and the one for CUDA beside it. Each appears whole or not at all.
func Build(path string) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("the shim cannot be built (%w): set XDG_CACHE_HOME to a writable folder", err)
	}
	scratch, err := os.MkdirTemp(filepath.Dir(path), "building")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if err := os.CopyFS(scratch, embedded); err != nil {
		return err
	}

	words := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc"))
	for _, args := range steps() {
		compiler := exec.Command(words[0], slices.Concat(words[1:], args)...)
		compiler.Dir = scratch
		if out, err := compiler.CombinedOutput(); err != nil {
			return fmt.Errorf("the shim must be built once with a C compiler (%w): install one or set CC, or put a built %s and %s beside tidemark\n%s", err, Name, CUDAName, out)
		}
	}
	if err := os.Rename(filepath.Join(scratch, CUDAName), filepath.Join(filepath.Dir(path), CUDAName)); err != nil {
		return err
	}
	return os.Rename(filepath.Join(scratch, Name), path)
}
