package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/tidemark/tidemark/internal/driver"
)

// Upload adds a write of a copy of src to dst. Both have the same length, here
// and in the other copies.
func (s *Stream) Upload(dst View, src []byte) Event {
	return s.transfer("upload", driver.Op{Kind: driver.Upload, Host: bytes.Clone(src)}, len(src), false, dst.Arg(Write))
}

// UploadDeferred adds a write of src, as it is then, to dst.
func (s *Stream) UploadDeferred(dst View, src []byte) Event {
	return s.transfer("upload", driver.Op{Kind: driver.Upload, Host: src}, 0, true, dst.Arg(Write))
}

// Download adds a read of src into dst.
func (s *Stream) Download(dst []byte, src View) Event {
	return s.transfer("download", driver.Op{Kind: driver.Download, Host: dst}, 0, len(dst) > stagingSize, src.Arg(Read))
}

// fillSeed is how many bytes of a pattern that the driver cannot fill are
// uploaded. Copies on the device then double them.
const fillSeed = 4096

// Fill adds a write of value, repeated, to dst.
func (s *Stream) Fill(dst View, value []byte) Event {
	var pattern Arg
	width := period(value)
	if s.dev.onHost || width&(width-1) == 0 && width <= s.dev.traits.MaxFill && dst.Offset%width == 0 {
		pattern.SetValue(value[:width], reflect.Array, 1)
		return s.transfer("fill", driver.Op{Kind: driver.Fill}, 0, false, dst.Arg(Write), pattern)
	}
	unit := len(value) // grows until the copies are as aligned as dst
	for unit%max(1, s.dev.traits.CopyAlign) != 0 {
		unit *= 2
	}
	seed := make([]byte, min(dst.Size, max(1, fillSeed/unit)*unit))
	driver.Repeat(seed, value)
	return s.transfer("fill", driver.Op{Kind: driver.Upload, Host: seed}, len(seed), false, dst.Arg(Write))
}

// period returns the smallest power of two at which value repeats, or its length.
func period(value []byte) int {
	for width := 1; width < len(value) && len(value)%width == 0; width *= 2 {
		if bytes.Equal(value[width:], value[:len(value)-width]) {
			return width
		}
	}
	return len(value)
}

// Copy adds a copy from src, which may be on another device, to dst.
func (s *Stream) Copy(dst, src View) Event {
	switch {
	case src.Handle != nil && src.Handle.buffer.dev != s.dev:
		return s.copyAcross(dst, src)
	case src.Handle == dst.Handle && src.Offset < dst.Offset+dst.Size && dst.Offset < src.Offset+src.Size:
		return s.Reject("copy", errors.New("the source and the destination overlap: copy through another buffer"), dst.Arg(Write))
	}
	return s.transfer("copy", driver.Op{Kind: driver.Copy}, 0, false, dst.Arg(Write), src.Arg(Read))
}

// copyAcross downloads src on a stream of its own device, which waits for all
// that the copy's place in s does, and uploads the result.
func (s *Stream) copyAcross(dst, src View) Event {
	d := s.dev
	d.mu.Lock()
	for s.fullLocked(src.Size) {
		d.blocked.wait(&s.room)
	}
	hopeless := s.doomed || s.closed || d.closing
	before := append(slices.Clone(s.after), dep{Event: Event{&s.timeline, s.tail}})
	d.mu.Unlock()
	if hopeless {
		return s.Reject("copy", errors.New("the stream takes no more work"), dst.Arg(Write))
	}

	helper := src.Handle.buffer.dev.NewStream(s.ctx, fmt.Sprintf("%s's copy from this device", s.name), false)
	helper.helper = true
	defer helper.Close()
	for _, dep := range before {
		helper.After(dep.Event)
	}
	through := make([]byte, src.Size)
	s.After(helper.Download(through, src))
	return s.transfer("copy", driver.Op{Kind: driver.Upload, Host: through}, len(through), true, dst.Arg(Write))
}

func (s *Stream) transfer(verb string, op driver.Op, staged int, direct bool, args ...Arg) Event {
	c, problem := s.begin(deviceCommand, args, staged, nil)
	c.verb, c.op.Kind, c.op.Host = verb, op.Kind, op.Host
	// A misaligned download is not staged.
	direct = direct || problem == nil && op.Kind == driver.Download && s.dev.misaligned(&c.op)
	c.direct = direct && !s.dev.onHost
	if args[0].bytes() == 0 {
		c.kind = emptyCommand
	}
	c.endsGroup = op.Kind == driver.Download
	return c.commit(problem)
}

// misaligned reports whether op is a copy with a device address that a queue does not take.
func (d *Device) misaligned(op *driver.Op) bool {
	align := uintptr(d.traits.CopyAlign)
	if align == 0 || op.Kind == driver.Launch || op.Kind == driver.Fill {
		return false
	}
	return op.Args[0].Address()%align != 0 || op.Kind == driver.Copy && op.Args[1].Address()%align != 0
}

// Native has the fields of tidemark.Native, which describes them.
type Native struct {
	Backend                string
	Device, Context, Queue uintptr
	Buffers                []NativeBuffer
}

// NativeBuffer has the fields of tidemark.NativeBuffer.
type NativeBuffer struct {
	Handle       uintptr
	Offset, Size int
}

// Native adds a call of f, which queues work on a native queue. On the host
// there is no queue, so f runs as a step.
func (s *Stream) Native(f func(Native) error, uses []Arg) Event {
	c, problem := s.begin(nativeCommand, uses, 0, checkStep(f == nil, uses))
	c.verb, c.native = "native call", f
	if s.dev.onHost {
		c.kind, c.step = hostCommand, func(context.Context) error { return f(c.handles(0)) }
	}
	return c.commit(problem)
}

func (c *command) handles(queue uintptr) Native {
	d := c.stream.dev
	n := Native{Backend: d.backend, Queue: queue}
	n.Device, n.Context = d.driver.Handles()
	for _, arg := range c.op.Args {
		buffer := NativeBuffer{Handle: arg.Address(), Size: arg.Size}
		if arg.Memory.Opaque {
			buffer.Handle, buffer.Offset = arg.Memory.Handle, arg.Offset()
		}
		n.Buffers = append(n.Buffers, buffer)
	}
	return n
}
