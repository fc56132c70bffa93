package cuda

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	cubinMagic     = []byte("\x7fELF")
	fatBinaryMagic = []byte{0x50, 0xed, 0x55, 0xba}
)

// checkImage catches a wrong or cut-off file. The driver is told no length, and
// would read past its end.
func checkImage(image []byte) error {
	word := func(offset int) uint64 { return binary.LittleEndian.Uint64(image[offset:]) }
	half := func(offset int) uint64 { return uint64(binary.LittleEndian.Uint16(image[offset:])) }
	var needed uint64
	switch {
	case len(image) < 64:
		needed = 64
	case bytes.HasPrefix(image, cubinMagic): // where its two header tables end
		needed = max(word(32)+half(54)*half(56), word(40)+half(58)*half(60))
	case bytes.HasPrefix(image, fatBinaryMagic): // its header and contents
		needed = half(6) + word(8)
	default:
		return errors.New("is neither a cubin nor a fat binary: build one with nvcc -cubin, or put PTX in Source.PTX")
	}
	if needed > uint64(len(image)) {
		return fmt.Errorf("is cut short: it has %d bytes of at least %d", len(image), needed)
	}
	return nil
}

// mayPrint reports whether an image's kernels can call printf. The parts of a
// fat binary may be compressed, so it is taken to.
func mayPrint(image []byte) bool {
	return bytes.HasPrefix(image, fatBinaryMagic) || bytes.Contains(image, []byte("vprintf"))
}

// An entry is what an image says of a kernel, and no call of the driver reveals.
type entry struct {
	group          [3]int // the size that it demands, or zeros
	countsClusters bool   // the driver takes its grid in clusters, not in groups
}

// entries holds an image's kernels by name.
type entries map[string]entry

// entriesOf finds none in a fat binary.
func entriesOf(image []byte) entries {
	switch {
	case bytes.HasPrefix(image, fatBinaryMagic):
		return nil
	case bytes.HasPrefix(image, cubinMagic):
		return cubinEntries(image)
	}
	return ptxEntries(image)
}

var (
	// A pragma may stand in an entry's head, where its semicolon would look like the end of a declaration.
	ptxIgnored = regexp.MustCompile(`//[^\n]*|/\*(?s:.*?)\*/|\.pragma\b[^;]*;|"[^"\n]*"`)
	ptxEntry   = regexp.MustCompile(`\.entry\s+([\w$%]+)([^{;]*)\{`)
	ptxGroup   = regexp.MustCompile(`\.reqntid\s+(\w+)(?:\s*,\s*(\w+))?(?:\s*,\s*(\w+))?`)
)

func ptxEntries(ptx []byte) entries {
	found := entries{}
	for _, match := range ptxEntry.FindAllSubmatch(ptxIgnored.ReplaceAllLiteral(ptx, []byte(" ")), -1) {
		e := entry{countsClusters: bytes.Contains(match[2], []byte(".blocksareclusters"))}
		if sizes := ptxGroup.FindSubmatch(match[2]); sizes != nil {
			for axis, text := range sizes[1:] {
				size, _ := strconv.ParseInt(strings.TrimSuffix(string(text), "U"), 0, 32) // an axis may be left out
				e.group[axis] = max(int(size), 1)
			}
		}
		found[string(match[1])] = e
	}
	return found
}

// cubinEntries may also list functions that are not kernels. It does without
// debug/elf, which refuses the cubins of CUDA 12.
func cubinEntries(cubin []byte) entries {
	const headerSize = 64 // of the file, and of each section
	if len(cubin) < headerSize {
		return nil
	}
	le := binary.LittleEndian
	count, namesAt := uint64(le.Uint16(cubin[60:])), uint64(le.Uint16(cubin[62:]))
	table := part(cubin, le.Uint64(cubin[40:]), count*headerSize)
	if table == nil || namesAt >= count {
		return nil // the driver judges whether it is valid
	}
	contents := func(header []byte) []byte { return part(cubin, le.Uint64(header[24:]), le.Uint64(header[32:])) }
	names, found := contents(table[namesAt*headerSize:]), entries{}
	for header := range slices.Chunk(table, headerSize) {
		name, _, _ := bytes.Cut(names[min(uint64(le.Uint32(header)), uint64(len(names))):], []byte{0})
		if function, ok := bytes.CutPrefix(name, []byte(".nv.info.")); ok {
			found[string(function)] = cubinEntry(contents(header))
		}
	}
	return found
}

// part returns size bytes from offset on, or nil if image does not have them.
func part(image []byte, offset, size uint64) []byte {
	if length := uint64(len(image)); offset > length || size > length-offset {
		return nil
	}
	return image[offset:][:size]
}

// cubinEntry reads a function's attributes. Each has a byte for its format,
// one for its meaning, and two for a value or for the length of what follows.
func cubinEntry(attributes []byte) (e entry) {
	const header, withLength = 4, 4
	const demandedGroup, blocksAreClusters = 0x10, 0x5b
	for len(attributes) >= header {
		format, meaning, length := attributes[0], attributes[1], int(binary.LittleEndian.Uint16(attributes[2:]))
		attributes = attributes[header:]
		e.countsClusters = e.countsClusters || meaning == blocksAreClusters
		if format != withLength {
			continue
		}
		if length > len(attributes) {
			break
		}
		if meaning == demandedGroup && length == 4*len(e.group) {
			for axis := range e.group {
				e.group[axis] = int(binary.LittleEndian.Uint32(attributes[4*axis:]))
			}
		}
		attributes = attributes[length:]
	}
	return e
}
