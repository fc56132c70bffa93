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

// Name is the library's file name.
const Name = "libtidemark-shim.so"

//go:embed csrc
var embedded embed.FS

// The library is never unloaded, since a driver may hold its callbacks.
var flags = []string{"-O2", "-g", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread", "-Wl,-z,nodelete", "-Wl,-Bsymbolic", "-ldl"}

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
	fmt.Fprintln(hash, runtime.GOARCH, flags)
	names, _ := fs.Glob(embedded, "csrc/*") // embedded files cannot fail to be read
	for _, name := range names {
		text, _ := embedded.ReadFile(name)
		fmt.Fprintf(hash, "%s %d %s", name, len(text), text)
	}
	return fmt.Sprintf("shim-%x", hash.Sum(nil)[:8])
}

// Build compiles the library to path, which appears whole or not at all.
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

	sources, _ := fs.Glob(embedded, "csrc/*.c")
	words := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc"))
	compiler := exec.Command(words[0], slices.Concat(words[1:], []string{"-o", Name}, sources, flags)...)
	compiler.Dir = scratch
	if out, err := compiler.CombinedOutput(); err != nil {
		return fmt.Errorf("the shim must be built once with a C compiler (%w): install one or set CC, or put a built %s beside tidemark\n%s", err, Name, out)
	}
	return os.Rename(filepath.Join(scratch, Name), path)
}
