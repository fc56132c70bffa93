package cost

import (
	"encoding/binary"
	"math"
	"math/bits"
	"reflect"
)

// Magnitudes holds the rough size of each value of a launch, in a byte each. A
// kernel's duration often follows a count or a limit among its values, so a
// measurement holds only for values of about the same size.
type Magnitudes uint64

const (
	maxMagnitude            = 0x7f
	topBits      Magnitudes = 0x8080808080808080 // which stay clear, for within
)

// With returns m with one more value, of the given kind. After eight values,
// each shares a byte with an earlier one.
func (m Magnitudes) With(kind reflect.Kind, value []byte) Magnitudes {
	size := 0
	switch order := binary.NativeEndian; {
	case kind == reflect.Float32:
		size = exponent(int(order.Uint32(value)>>23&math.MaxUint8) - 127)
	case kind == reflect.Float64:
		size = exponent(int(order.Uint64(value)>>52&0x7ff) - 1023)
	case len(value) == 4:
		size = length(int64(int32(order.Uint32(value))))
	case len(value) == 8 && kind != reflect.Struct && kind != reflect.Array:
		size = length(int64(order.Uint64(value)))
	default: // fields of unknown kinds: a number that grows has more bytes that are not zero
		for _, b := range value {
			size += min(int(b), 1) * 4
		}
	}
	return (Magnitudes(bits.RotateLeft64(uint64(m), 8)) + Magnitudes(size&maxMagnitude)) &^ topBits
}

// exponent puts all that is tiny in one class, and likewise all that is huge.
func exponent(e int) int { return min(max(e, -32), 64) + 32 }

func length(n int64) int { return bits.Len64(uint64(n ^ n>>63)) }

// A span holds the least and the greatest magnitude of each value.
type span struct{ low, high Magnitudes }

// covers compares all eight bytes at once: a top bit survives a subtraction
// that does not borrow.
func (s span) covers(m Magnitudes) bool {
	return ((m|topBits)-s.low)&((s.high|topBits)-m)&topBits == topBits
}

// around returns the span of the magnitudes within margin of m.
func around(m Magnitudes, margin int) (s span) {
	for shift := 0; shift < 64; shift += 8 {
		size := int(m >> shift & maxMagnitude)
		s.low |= Magnitudes(max(size-margin, 0)) << shift
		s.high |= Magnitudes(min(size+margin, maxMagnitude)) << shift
	}
	return s
}

func (s span) union(other span) (both span) {
	for mask := Magnitudes(maxMagnitude); mask != 0; mask <<= 8 {
		both.low |= min(s.low&mask, other.low&mask)
		both.high |= max(s.high&mask, other.high&mask)
	}
	return both
}
