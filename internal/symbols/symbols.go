// Package symbols turns return addresses in ELF files into functions and lines.
package symbols

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// An Address is a return address, as the file's own headers count.
type Address struct {
	Module string
	Offset uint64
}

// A Place is as much as is known of an Address.
type Place struct {
	Address
	Function, File string
	Line           int
	Library        string // the module's file name, if it is a shared library
}

func (p Place) String() string {
	at := fmt.Sprintf("%s+%#x", filepath.Base(p.Module), p.Offset)
	if p.File != "" {
		at = fmt.Sprintf("%s:%d", filepath.Base(p.File), p.Line)
	}
	switch {
	case p.Module == "":
		return "an unknown place"
	case p.Function == "":
		return at
	}
	return fmt.Sprintf("%s (%s)", p.Function, at)
}

// A Cache remembers the places that it has looked up. The zero Cache is empty.
type Cache struct{ places map[Address][]Place }

// wrapper matches the loader and the C++ bindings, which only pass calls on.
var wrapper = regexp.MustCompile(`libOpenCL\.so|/CL/(cl2?|opencl)\.hpp|^cl::`)

// Locate returns the innermost of frames that is not a wrapper.
func (c *Cache) Locate(frames []Address) Place {
	const maxCached = 4096
	if c.places == nil || len(c.places) > maxCached {
		c.places = map[Address][]Place{}
	}
	for _, frame := range frames {
		if c.places[frame] == nil {
			c.places[frame] = lookUp(frame)
		}
		for _, p := range c.places[frame] {
			if !slices.ContainsFunc([]string{p.Module, p.File, p.Function}, wrapper.MatchString) {
				return p
			}
		}
	}
	if len(frames) == 0 {
		return Place{}
	}
	return c.places[frames[0]][0]
}

// lookUp returns the place of a, and then those of the calls that were inlined there.
func lookUp(a Address) []Place {
	place := Place{Address: a}
	if name := filepath.Base(a.Module); strings.Contains(name, ".so") {
		place.Library = name
	}
	file, err := elf.Open(a.Module)
	if err != nil {
		return []Place{place}
	}
	defer func() { _ = file.Close() }() // it was only read

	call := a.Offset - 1 // a return address may already belong to the next line
	for _, table := range []func() ([]elf.Symbol, error){file.Symbols, file.DynamicSymbols} {
		all, _ := table() // a stripped file has none
		if i := slices.IndexFunc(all, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) == elf.STT_FUNC && call-s.Value < s.Size }); i >= 0 {
			name, _, _ := strings.Cut(all[i].Name, ".") // the compiler's clones have suffixes
			place.Function = cmp.Or(place.Function, demangle.Filter(name, demangle.NoParams, demangle.NoTemplateParams))
		}
	}
	if debug, err := file.DWARF(); err == nil {
		return withLines(debug, call, place)
	}
	return []Place{place}
}

func withLines(debug *dwarf.Data, call uint64, outer Place) []Place {
	entries := debug.Reader()
	unit, err := entries.SeekPC(call)
	if err != nil {
		return []Place{outer}
	}
	lines, _ := debug.LineReader(unit)
	if lines == nil {
		return []Place{outer}
	}
	var line dwarf.LineEntry
	found := seekLine(lines, call, &line)

	// Each inlined call that contains the address gives its caller's line.
	places := []Place{outer}
	for entry, _ := entries.Next(); entry != nil && entry.Tag != dwarf.TagCompileUnit; entry, _ = entries.Next() {
		if entry.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, _ := debug.Ranges(entry)
		if !slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= call && call < r[1] }) {
			entries.SkipChildren()
			continue
		}
		file, _ := entry.Val(dwarf.AttrCallFile).(int64)
		number, _ := entry.Val(dwarf.AttrCallLine).(int64)
		if files := lines.Files(); uint64(file) < uint64(len(files)) && files[file] != nil {
			places[0].File, places[0].Line = files[file].Name, int(number)
		}
		inner := outer
		inner.Function = nameOf(debug, entry)
		places = slices.Insert(places, 0, inner)
	}
	if found {
		places[0].File, places[0].Line = line.File.Name, line.Line
	}
	return places
}

// seekLine is LineReader.SeekPC for tables whose sequences are out of order.
func seekLine(lines *dwarf.LineReader, address uint64, found *dwarf.LineEntry) (ok bool) {
	previous, next := dwarf.LineEntry{EndSequence: true}, dwarf.LineEntry{}
	for ; lines.Next(&next) == nil; previous = next {
		if !previous.EndSequence && previous.File != nil && previous.Address <= address && address < next.Address {
			*found, ok = previous, true
		}
	}
	return ok
}

// nameOf follows an entry to the declaration that has its name.
func nameOf(debug *dwarf.Data, entry *dwarf.Entry) string {
	for range 4 {
		if name, ok := entry.Val(dwarf.AttrName).(string); ok {
			return name
		}
		origin, ok := cmp.Or(entry.Val(dwarf.AttrAbstractOrigin), entry.Val(dwarf.AttrSpecification)).(dwarf.Offset)
		entries := debug.Reader()
		entries.Seek(origin)
		if entry, _ = entries.Next(); !ok || entry == nil {
			break
		}
	}
	return ""
}
