package shim

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ForDriver returns a copy of the library for CUDA that wraps the driver in a file. library is the result
// of Path. The copy stays in the user's cache, since a program's children may outlive the watcher.
func ForDriver(library, driver string, has func(function string) bool) (string, error) {
	image, err := os.ReadFile(filepath.Join(filepath.Dir(library), CUDAName))
	if err != nil {
		return "", fmt.Errorf("%w: copy it from the archive that %s came in", err, Name)
	}
	if err := hideWrappers(image, has); err != nil {
		return "", fmt.Errorf("%s is damaged (%w): replace it", CUDAName, err)
	}
	if driver, err = filepath.Abs(driver); err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w: set XDG_CACHE_HOME", err)
	}
	sum := sha256.Sum256(slices.Concat(image, []byte(driver)))
	folder := filepath.Join(cache, "tidemark", fmt.Sprintf("cuda-%x", sum[:8]))
	path := filepath.Join(folder, CUDAName)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := install(folder, image, driver); err != nil {
		return "", fmt.Errorf("%w: set XDG_CACHE_HOME to a writable folder", err)
	}
	return path, nil
}

// hideWrappers undefines those whose function the driver lacks. Programs look for a new function, and fall back on an old one.
func hideWrappers(image []byte, has func(string) bool) error {
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return err
	}
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return err
	}
	const sectionField, valueEnd = 6, 16 // in an elf.Sym64
	table := image[file.SectionByType(elf.SHT_DYNSYM).Offset:]
	for i, s := range symbols {
		if strings.HasPrefix(s.Name, "cu") && !has(s.Name) {
			clear(table[(i+1)*elf.Sym64Size:][sectionField:valueEnd]) // symbols lacks the table's first entry
		}
	}
	return nil
}

// install fills the folder, with the library last. Other watchers may be doing the same.
func install(folder string, image []byte, driver string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	for name, target := range map[string]string{"libcuda.so": CUDAName, driverName: driver} {
		if err := os.Symlink(target, filepath.Join(folder, name)); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	draft, err := os.CreateTemp(folder, "draft")
	if err != nil {
		return err
	}
	_, err = draft.Write(image)
	if err = errors.Join(err, draft.Close()); err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return os.Rename(draft.Name(), filepath.Join(folder, CUDAName))
}
