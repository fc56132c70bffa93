package engine

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/tidemark/tidemark/internal/cost"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/hazard"
	"github.com/tidemark/tidemark/internal/plain"
)

var (
	errZeroArg   = errors.New("it is the zero Arg: make one with In, Out, InOut, Unordered, Value or Local")
	errNilBuffer = errors.New("the buffer is nil: make one with NewBuffer")
)

// takeArgLocked writes argument i of the command in hand to the zero Arg to.
func (s *Stream) takeArgLocked(to *driver.Arg, arg *Arg, i int) {
	d, word := s.dev, unsafe.Pointer(&arg.words)
	// The usual kinds come first, and need no reflection.
	if h, _ := arg.what.(*Handle); h != nil && h.buffer.dev == d {
		b, access := h.buffer, arg.access()
		whole := arg.size() == b.size
		if !b.ready && !s.prepareLocked(b, whole && access&hazard.Write != 0) {
			d.takeOtherArgLocked(to, arg, i)
			return
		}
		if d.isTyped { // a generated kernel takes its counts from its slices
			d.values = d.values.With(cost.OfInteger(int64(arg.size())))
		}
		d.offsets |= arg.offset()
		to.SetRange(b.memory, arg.offset(), arg.size(), h.elem, whole)
		switch to.InPart, to.ReadOnly = h.isPart && !whole, access == hazard.Read; {
		case access == 0 || h.isPart && h.bytes.Lo == h.bytes.Hi:
			d.hazards.Keep(&b.uses)
		case h.isPart:
			d.hazards.UsePart(h.part(), access, to.Size == h.bytes.Hi-h.bytes.Lo)
		case access == hazard.Read:
			d.hazards.Read(&b.uses)
		default:
			d.hazards.Write(&b.uses, access, whole)
		}
	} else if _, ok := arg.what.(*int32); ok {
		to.SetNumber(reflect.Int32, 4, arg.words.first)
		d.values = d.values.With(cost.OfInteger(int64(*(*int32)(word))))
	} else if _, ok := arg.what.(*uint32); ok {
		to.SetNumber(reflect.Uint32, 4, arg.words.first)
		d.values = d.values.With(cost.OfInteger(int64(*(*uint32)(word))))
	} else if _, ok := arg.what.(*int64); ok {
		to.SetNumber(reflect.Int64, 8, arg.words.first)
		d.values = d.values.With(cost.OfInteger(*(*int64)(word)))
	} else if _, ok := arg.what.(*float32); ok {
		to.SetNumber(reflect.Float32, 4, arg.words.first)
		d.values = d.values.With(cost.OfFloat(float64(*(*float32)(word))))
	} else {
		d.takeOtherArgLocked(to, arg, i)
	}
}

func (d *Device) takeOtherArgLocked(to *driver.Arg, arg *Arg, i int) {
	var err error
	switch what := arg.what.(type) {
	case localMemory:
		to.Kind, to.Size, d.hasLocal = driver.LocalArg, int(arg.words.first), true
	case *Handle:
		err = what.whyUnusable(d)
	case *badArg:
		err = what.why
	case nil:
		err = errZeroArg
	default:
		var magnitude int
		magnitude, err = d.storeAnyValueLocked(to, arg)
		d.values = d.values.With(magnitude)
	}
	if err != nil && d.problem == nil {
		d.problem = fmt.Errorf("argument %d: %w", i, err)
	}
}

func (d *Device) storeAnyValueLocked(to *driver.Arg, arg *Arg) (magnitude int, err error) {
	t, address := reflect.TypeOf(arg.what).Elem(), unsafe.Pointer(&arg.words)
	kind, size := t.Kind(), t.Size()
	if !plain.IsNumber(kind) && !d.isTyped {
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
	case reflect.Int, reflect.Uint, reflect.Int64, reflect.Uint64:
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
