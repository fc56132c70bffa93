package engine

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"

	"github.com/tidemark/tidemark/internal/driver"
)

// Launch adds a run of k over grid, which is as the user gave it until Launch completes it.
func (s *Stream) Launch(k *Kernel, grid *driver.Grid, args []Arg) Event {
	d := s.dev
	switch {
	case k == nil:
		return s.Reject("launch", errors.New("the kernel is nil: get one from Program.Kernel"), args...)
	case k.program.dev != d:
		return s.Reject("launch "+k.name, errors.New("the kernel belongs to another device: compile its source on this one"), args...)
	}
	problem := d.completeGrid(grid, &k.signature)
	if problem == nil {
		problem = d.checkArgs(args, &k.signature)
	}

	c, problem := s.begin(deviceCommand, args, 0, problem)
	if k.program.closed {
		c.verb = "launch " + k.name
		return c.commit(fmt.Errorf("the kernel's program is %w", ErrClosed))
	}
	if grid.Size[0] == 0 {
		c.kind = emptyCommand
	}
	c.kernel, c.op.Kernel, c.op.Grid = k, k.native, *grid
	return c.commit(problem)
}

// defaultGroup fills a GPU's multiprocessors well for most kernels.
const defaultGroup = 256

// completeGrid fills in the zeros of g and checks it against the limits.
func (d *Device) completeGrid(g *driver.Grid, signature *driver.Signature) error {
	size, group := &g.Size, &g.Group
	if size[0]|size[1]|size[2]|group[0]|group[1]|group[2] < 0 {
		return fmt.Errorf("the grid %v with groups of %v has a negative size", *size, *group)
	}
	size[1], size[2] = max(size[1], 1), max(size[2], 1)
	if product(size) > math.MaxInt>>1 {
		return fmt.Errorf("the grid %v has too many work-items: split it over several launches", *size)
	}
	if size[0] == 0 || d.onHost && *group == [3]int{} {
		return nil
	}

	switch demanded := signature.Group; {
	case *group != [3]int{}:
		group[0], group[1], group[2] = max(group[0], 1), max(group[1], 1), max(group[2], 1)
		if demanded != [3]int{} && *group != demanded {
			return fmt.Errorf("the kernel demands groups of %v, not %v: leave Group zero", demanded, *group)
		}
	case demanded != [3]int{}:
		*group = demanded
	default:
		room := 1 << (bits.Len(uint(min(defaultGroup, signature.MaxGroup))) - 1)
		for axis, n := range size {
			group[axis] = min(1<<bits.Len(uint(n-1)), room, d.traits.MaxGroup[axis])
			room /= group[axis]
		}
	}
	if product(group) > uint64(signature.MaxGroup) {
		return fmt.Errorf("a group of %v is more than the kernel's limit of %d work-items: use a smaller Group", *group, signature.MaxGroup)
	}
	for axis, n := range size {
		if limit := d.traits.MaxGroup[axis]; group[axis] > limit {
			return fmt.Errorf("a group of %v is more than the device's limit of %d along %c: use a smaller Group", *group, limit, "XYZ"[axis])
		}
		if limit := d.traits.MaxGroups[axis]; n > limit && g.Groups(axis) > limit {
			return fmt.Errorf("the grid %v needs more than the device's %d groups along %c: split it over several launches", *size, limit, "XYZ"[axis])
		}
	}
	return nil
}

// product multiplies three sizes, and saturates.
func product(size *[3]int) uint64 {
	over, area := bits.Mul64(uint64(size[0]), uint64(size[1]))
	overAgain, volume := bits.Mul64(area, uint64(size[2]))
	if over|overAgain != 0 {
		return math.MaxUint64
	}
	return volume
}

const pointerSize = 8

// checkArgs holds args against what the driver reveals of the kernel.
func (d *Device) checkArgs(args []Arg, signature *driver.Signature) error {
	params, local := 0, 0
	for i := range args {
		arg := &args[i]
		size := int(arg.size)
		switch arg.kind {
		case driver.BufferArg:
			if size = pointerSize; int(arg.words[0])&(d.info.ViewAlign-1) != 0 {
				return fmt.Errorf("argument %d: the view starts at byte %d, which is no multiple of DeviceInfo.ViewAlign (%d)", i, arg.words[0], d.info.ViewAlign)
			}
		case driver.LocalArg:
			if local += size; size > signature.MaxLocal || local > signature.MaxLocal {
				return fmt.Errorf("argument %d: the kernel has room for only %d bytes of local memory", i, signature.MaxLocal)
			}
			if !signature.LocalIsParam {
				continue
			}
		case driver.ValueArg:
		default:
			return fmt.Errorf("argument %d: %w", i, arg.problem())
		}
		if params < len(signature.Params) {
			switch param := &signature.Params[params]; {
			case param.Kind != 0 && param.Kind != arg.kind:
				return fmt.Errorf("argument %d is %v, but the kernel takes %v", i, arg.kind, param.Kind)
			case param.Number != reflect.Invalid && arg.misreadAs(param.Number):
				return fmt.Errorf("argument %d is %s, but the kernel takes %s: make the two agree", i, arg.describe(), param.Type)
			case param.Size != 0 && param.Size != size:
				return fmt.Errorf("argument %d is %v of %d bytes, but the kernel takes %d bytes", i, arg.kind, size, param.Size)
			}
		}
		params++
	}
	if signature.Params != nil && params != len(signature.Params) {
		return fmt.Errorf("the launch has %d arguments, but the kernel takes %d", params, len(signature.Params))
	}
	return nil
}
