package engine

import (
	"errors"
	"reflect"
	"unsafe"

	"github.com/tidemark/tidemark/internal/cost"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/hazard"
	"github.com/tidemark/tidemark/internal/plain"
)

// An Arg is an argument as a user gives it. The zero Arg is invalid.
//
// Making Args is much of what a launch costs its caller, so one fits in the four
// words that Go keeps in registers, and all checking is left to admission.
type Arg struct {
	// what is a *Handle, a localMemory, a *badArg, or for a value of type T a *T,
	// which is nil if the value is in the words.
	what  any
	words argWords
}

// For a buffer, first is the view's offset, and second its size and its access.
// For local memory, first is the size.
type argWords struct{ first, second uint64 }

const accessShift = 62

type (
	localMemory struct{}
	badArg      struct{ why error }
)

// A View is a range of a buffer's bytes.
type View struct {
	Handle       *Handle
	Offset, Size int
}

// Arg returns the argument that uses v.
func (v View) Arg(access hazard.Access) Arg {
	return Arg{v.Handle, argWords{uint64(v.Offset), uint64(v.Size) | uint64(access)<<accessShift}}
}

// ValueArg returns an argument that holds a copy of v. It must stay small enough
// to inline: the copy of a large value then lies on the caller's stack.
func ValueArg[T any](v T) Arg {
	if unsafe.Sizeof(v) > unsafe.Sizeof(argWords{}) {
		large := v
		return Arg{what: &large}
	}
	var words argWords
	*(*T)(unsafe.Pointer(&words)) = v
	return Arg{(*T)(nil), words}
}

// LocalArg returns an argument for so many bytes of local memory.
func LocalArg(bytes int) Arg { return Arg{localMemory{}, argWords{first: uint64(bytes)}} }

// BadArg returns an argument that fails its command for the given reason.
func BadArg(why error) Arg { return Arg{what: &badArg{why}} }

func (a *Arg) offset() int           { return int(a.words.first) }
func (a *Arg) size() int             { return int(a.words.second & (1<<accessShift - 1)) }
func (a *Arg) access() hazard.Access { return hazard.Access(a.words.second >> accessShift) }

var (
	errZeroArg   = errors.New("it is the zero Arg: make one with In, Out, InOut, Unordered, Value or Local")
	errNilBuffer = errors.New("the buffer is nil: make one with NewBuffer")
)

// storeLocked writes an argument that is no buffer to the zero Arg to, and returns its magnitude.
func (d *Device) storeLocked(to *driver.Arg, arg *Arg) (magnitude int, err error) {
	word := unsafe.Pointer(&arg.words)
	switch what := arg.what.(type) {
	case *int32: // the usual numbers need no reflection
		to.SetNumber(reflect.Int32, 4, arg.words.first)
		return cost.OfInteger(int64(*(*int32)(word))), nil
	case *uint32:
		to.SetNumber(reflect.Uint32, 4, arg.words.first)
		return cost.OfInteger(int64(*(*uint32)(word))), nil
	case *float32:
		to.SetNumber(reflect.Float32, 4, arg.words.first)
		return cost.OfFloat(float64(*(*float32)(word))), nil
	case localMemory:
		to.Kind, to.Size, d.hasLocal = driver.LocalArg, int(arg.words.first), true
		return 0, nil
	case *badArg:
		return 0, what.why
	case nil:
		return 0, errZeroArg
	}
	return d.storeAnyValueLocked(to, arg)
}

func (d *Device) storeAnyValueLocked(to *driver.Arg, arg *Arg) (magnitude int, err error) {
	t, address := reflect.TypeOf(arg.what).Elem(), unsafe.Pointer(&arg.words)
	kind, size := t.Kind(), t.Size()
	if !plain.IsNumber(kind) {
		if err := plain.CheckValue(t); err != nil {
			return 0, err
		}
	}
	if size > unsafe.Sizeof(arg.words) {
		address = reflect.ValueOf(arg.what).UnsafePointer()
	}
	value := unsafe.Slice((*byte)(address), size)
	*to = d.valueLocked(value, kind, t.Align())
	switch kind {
	case reflect.Float64:
		return cost.OfFloat(*(*float64)(address)), nil
	case reflect.Int64, reflect.Uint64:
		return cost.OfInteger(*(*int64)(address)), nil
	default:
		return cost.OfBytes(value), nil
	}
}

// valueLocked returns the argument for a value. A wide one goes to d.wideValues.
func (d *Device) valueLocked(value []byte, kind reflect.Kind, align int) driver.Arg {
	arg := driver.Arg{Kind: driver.ValueArg, Size: len(value), Scalar: uint8(kind), Align: uint8(align)}
	if !arg.IsWide() {
		copy(plain.BytesOf(&arg.Word), value)
		return arg
	}
	arg.Word = uint64(len(d.wideValues))
	d.wideValues = append(d.wideValues, value...)
	d.wideValues = append(d.wideValues, make([]byte, -len(value)&(driver.WordSize-1))...) // aligns the next
	return arg
}
