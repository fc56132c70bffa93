package engine

import (
	"errors"
	"hash/maphash"
	"reflect"
	"unsafe"

	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/plain"
)

// Access says how a command uses a buffer. The zero Access orders nothing.
type Access uint8

// The bits of an Access.
const (
	Read Access = 1 << iota
	Write
)

// An Arg is an argument as a user gives it. The zero Arg is invalid.
//
// Making Args is much of what a launch costs its caller, so they are small, and
// are filled in place and not returned.
type Arg struct {
	// words holds what driver.Arg.Words does, and then for a buffer its size.
	words         [4]uint64
	handle        *Handle
	size          uint32 // of a value or local memory
	kind          driver.ArgKind
	access        Access
	scalar, align uint8
}

// A View is a range of a buffer's bytes.
type View struct {
	Handle       *Handle
	Offset, Size int
}

// Arg returns the argument that uses v.
func (v View) Arg(access Access) (arg Arg) {
	arg.SetBuffer(v, access)
	return arg
}

// SetBuffer makes a zero Arg use v.
func (a *Arg) SetBuffer(v View, access Access) {
	a.words[0], a.words[1], a.handle, a.kind, a.access = uint64(v.Offset), uint64(v.Size), v.Handle, driver.BufferArg, access
}

var valueSeed = maphash.MakeSeed()

// SetValue makes a zero Arg hold a copy of value, whose type has the given kind and alignment.
func (a *Arg) SetValue(value []byte, kind reflect.Kind, align int) {
	a.kind, a.size, a.scalar, a.align = driver.ValueArg, uint32(len(value)), uint8(kind), uint8(align)
	if len(value) <= int(unsafe.Sizeof(a.words)) {
		copy((*[unsafe.Sizeof(a.words)]byte)(unsafe.Pointer(&a.words))[:], value)
		return
	}
	copied := plain.Aligned(len(value))
	copy(copied, value)
	a.handle, a.words[0] = &Handle{large: &copied[0]}, maphash.Bytes(valueSeed, copied)
}

// SetLocal makes a zero Arg stand for so many bytes of local memory.
func (a *Arg) SetLocal(bytes int) { a.kind, a.size = driver.LocalArg, uint32(bytes) }

// SetInvalid makes a zero Arg fail its command for the given reason.
func (a *Arg) SetInvalid(why error) { a.handle = &Handle{problem: why} }

func (a *Arg) bytes() int {
	if a.kind == driver.BufferArg {
		return int(a.words[1])
	}
	return int(a.size)
}

var (
	errZeroArg   = errors.New("it is the zero Arg: make one with In, Out, InOut, Unordered, Value or Local")
	errNilBuffer = errors.New("the buffer is nil: make one with NewBuffer")
)

// problem returns what is wrong with a on any device, or nil.
func (a *Arg) problem() error {
	switch {
	case a.kind == driver.BufferArg && a.handle == nil:
		return errNilBuffer
	case a.kind != 0:
		return nil
	case a.handle == nil:
		return errZeroArg
	}
	return a.handle.problem
}

// number returns the kind of a value, or of a buffer's elements if they are floating-point.
func (a *Arg) number() reflect.Kind {
	if a.kind == driver.BufferArg && a.handle != nil && a.handle.memory != nil {
		switch a.handle.memory.Elem.(type) {
		case *float32:
			return reflect.Float32
		case *float64:
			return reflect.Float64
		}
	}
	return reflect.Kind(a.scalar)
}

// misreadAs reports whether taking a for the given kind of number must be a
// mistake. A kernel may well take a buffer's floats for integers, or the reverse.
func (a *Arg) misreadAs(taken reflect.Kind) bool {
	switch given := a.number(); given {
	case reflect.Float32, reflect.Float64:
		return given != taken && (a.kind == driver.ValueArg || taken != reflect.Int)
	default:
		return reflect.Int <= given && given <= reflect.Uint64 && taken != reflect.Int
	}
}

func (a *Arg) describe() string {
	if a.kind == driver.BufferArg {
		return "a buffer of " + a.number().String()
	}
	return "a value of type " + a.number().String()
}

// store overwrites to with what a driver needs of a.
func (a *Arg) store(to *driver.Arg) {
	to.Words, to.Size, to.Kind, to.Scalar, to.Align = a.words, a.bytes(), a.kind, a.scalar, a.align
	if to.Memory, to.Large = nil, nil; a.handle != nil {
		to.Memory, to.Large = a.handle.memory, a.handle.large
	}
}

// digest returns a number that nearly always differs between different values.
func (a *Arg) digest() uint64 { return a.words[0] + 3*a.words[1] + 5*a.words[2] + 7*a.words[3] }
