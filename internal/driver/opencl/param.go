package opencl

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark/tidemark/internal/driver"
)

// checkParam refuses a parameter that takes a driver object other than a
// buffer. A driver would follow any bytes that it is given as a pointer.
func (p *program) checkParam(kernel, i uintptr) error {
	cl := p.dev.cl
	name := infoText(cl.argInfo, kernel, i, argTypeName)
	access, _ := info[uint32](cl.argInfo, kernel, i, argAccess) // zero if the driver does not tell
	switch {
	case access != 0 && access != accessNone: // only images and pipes have one
	case name == "sampler_t" || name == "queue_t" || p.hidesObject(name):
	default:
		return nil
	}
	return fmt.Errorf("parameter %d (%s %s) cannot be passed: Tidemark has no images, samplers, pipes or device queues, "+
		"so take a buffer instead, or launch the kernel through Stream.Native", i, name, infoText(cl.argInfo, kernel, i, argName))
}

var mayNameObject = regexp.MustCompile(`\b(sampler_t|queue_t|include)\b`)

// hidesObject reports whether a type's name is a typedef of a sampler or a queue.
// No query sees through a typedef, but the compiler does: unlike data, such a
// type cannot be a field of a struct.
func (p *program) hidesObject(name string) bool {
	if element, _ := builtInType(name); element.size > 0 || name == "" || strings.ContainsAny(name, "* ") || !mayNameObject.MatchString(p.text+" "+p.flags) {
		return false
	}
	probe, err := p.dev.build(fmt.Sprintf("%s\nstruct tidemark_probe { %s field; };", p.text, name), p.flags)
	if err == nil {
		_ = probe.Close() // it was only a question
	}
	return hasCode(err, errBuildFailure)
}

// param returns as much as the driver reveals of a parameter.
func (cl *api) param(kernel, i uintptr) driver.Param {
	name := infoText(cl.argInfo, kernel, i, argTypeName)
	element, lanes := builtInType(strings.TrimRight(name, "* "))
	switch space, _ := info[uint32](cl.argInfo, kernel, i, argAddressSpace); space {
	case addressGlobal, addressConstant:
		return driver.Param{Kind: driver.BufferArg, Type: name, Number: element.kind}
	case addressLocal:
		return driver.Param{Kind: driver.LocalArg}
	case addressPrivate:
		if lanes > 1 {
			element.kind = reflect.Invalid
		}
		return driver.Param{Kind: driver.ValueArg, Size: element.size * lanes, Type: name, Number: element.kind}
	default:
		return driver.Param{}
	}
}

// viewUse returns how a buffer parameter reaches its range. If the driver does not
// tell, it is taken to need the exact size.
func (cl *api) viewUse(kernel, i uintptr) viewUse {
	if space, _ := info[uint32](cl.argInfo, kernel, i, argAddressSpace); space == addressGlobal {
		return asGlobal
	}
	return asConstant
}

type scalar struct {
	size int
	kind reflect.Kind
}

var scalars = map[string]scalar{
	"char": {1, reflect.Int}, "short": {2, reflect.Int}, "int": {4, reflect.Int}, "long": {8, reflect.Int},
	"half": {2, reflect.Invalid}, "float": {4, reflect.Float32}, "double": {8, reflect.Float64},
}

// builtInType returns what a type is made of, and how many of those it has room
// for. For a type that is not built in, the scalar is zero.
func builtInType(name string) (element scalar, lanes int) {
	stem := strings.TrimRight(name, "0123456789")
	lanes, _ = strconv.Atoi(cmp.Or(name[len(stem):], "1"))
	if !slices.Contains([]int{1, 2, 3, 4, 8, 16}, lanes) {
		return scalar{}, 0
	}
	if lanes == 3 {
		lanes = 4
	}
	return scalars[strings.TrimPrefix(stem, "u")], lanes
}
