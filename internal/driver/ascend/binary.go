package ascend

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"strings"
)

// binaryContents is what the driver must know about a kernel binary.
type binaryContents struct {
	// lacksMeta says that no section tells which core runs a kernel.
	lacksMeta bool
	// cooperating names the mixed and cross-core kernels.
	cooperating []string
}

// inspect finds nothing in what is not an ELF file, which the library will refuse.
func inspect(image []byte) (contents binaryContents) {
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return contents
	}
	contents.lacksMeta = true
	for _, section := range file.Sections {
		if name, isMeta := strings.CutPrefix(section.Name, ".ascend.meta."); isMeta {
			contents.lacksMeta = false
			if records, err := section.Data(); err == nil && isCrossCore(records) {
				contents.cooperating = append(contents.cooperating, name)
			}
		}
	}
	symbols, _ := file.Symbols() // without them there is no kernel to find
	for _, symbol := range symbols {
		for _, part := range []string{"_mix_aic", "_mix_aiv"} {
			if name, mixed := strings.CutSuffix(symbol.Name, part); mixed {
				contents.cooperating = append(contents.cooperating, name)
			}
		}
	}
	return contents
}

// isCrossCore reads a kernel's meta section, in which each record is a 16-bit
// type, a 16-bit length and a value.
func isCrossCore(records []byte) bool {
	const headerSize, crossCoreType = 4, 2
	order := binary.LittleEndian
	for len(records) >= headerSize {
		kind, length, rest := order.Uint16(records), int(order.Uint16(records[2:])), records[headerSize:]
		if length > len(rest) {
			break
		}
		if kind == crossCoreType && length >= 4 {
			return order.Uint32(rest) == 1
		}
		records = rest[length:]
	}
	return false
}
