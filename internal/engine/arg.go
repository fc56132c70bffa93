package engine

import (
	"errors"

	"github.com/tidemark/tidemark/internal/driver"
)

// Access says how a command uses a buffer. The zero Access orders nothing.
type Access uint8

// The bits of an Access.
const (
	Read Access = 1 << iota
	Write
)

// An Arg is an argument as a user gives it. One whose Kind is zero is invalid.
type Arg struct {
	driver.Arg
	handle *Handle
	access Access
}

// Invalid returns an Arg that fails its command for the given reason.
func Invalid(why error) Arg { return Arg{handle: &Handle{problem: why}} }

func (a *Arg) problem() error {
	if a.handle == nil {
		return errors.New("it is the zero Arg: make one with In, Out, InOut, Unordered, Value or Local")
	}
	return a.handle.problem
}

// A View is a range of a buffer's bytes.
type View struct {
	Handle       *Handle
	Offset, Size int
}

var errNilBuffer = errors.New("the buffer is nil: make one with NewBuffer")

// Arg returns the argument that uses v.
func (v View) Arg(access Access) Arg {
	if v.Handle == nil {
		return Invalid(errNilBuffer)
	}
	return Arg{driver.Range(v.Handle.memory, v.Offset, v.Size), v.Handle, access}
}
