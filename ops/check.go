package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidemark/tidemark"
)

// fail adds a command that fails, so that the stream and the readers of out hear of err.
func fail[T any](s *tidemark.Stream, op string, out *tidemark.Buffer[T], err error) tidemark.Event {
	var uses []tidemark.Arg
	if out != nil {
		uses = append(uses, tidemark.Out(out))
	}
	return s.Do(func(context.Context) error { return fmt.Errorf("ops.%s: %w", op, err) }, uses...)
}

func checkExists[T any](name string, b *tidemark.Buffer[T]) error {
	if b == nil {
		return fmt.Errorf("%s is nil: make a buffer with NewBuffer", name)
	}
	return nil
}

func checkResult[T any](out *tidemark.Buffer[T]) error {
	if out != nil && out.Len() != 1 {
		return fmt.Errorf("out has length %d, but the result is one number: give a buffer or a Slice of length 1", out.Len())
	}
	return checkExists("out", out)
}

func checkNotEmpty[T any](x *tidemark.Buffer[T]) error {
	if x != nil && x.Len() == 0 {
		return errors.New("x is empty, so there is no result: give at least one element")
	}
	return checkExists("x", x)
}

func checkSameLength[T any](aName string, a *tidemark.Buffer[T], bName string, b *tidemark.Buffer[T]) error {
	switch {
	case a == nil:
		return checkExists(aName, a)
	case b != nil && a.Len() != b.Len():
		return fmt.Errorf("%s has length %d but %s has length %d: make the lengths equal, or use Slice", aName, a.Len(), bName, b.Len())
	}
	return checkExists(bName, b)
}
