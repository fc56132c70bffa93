package explain

import (
	"bytes"
	"regexp"
	"strings"
)

// A frame is a line of a gdb backtrace.
type frame struct {
	number   int
	at       place
	address  string
	function string
	source   string // file:line, if there are symbols
	library  string
}

var (
	frameStart = regexp.MustCompile(`(?:^|[\s>:\])])#(\d{1,9})\s+(?:(0x[0-9a-fA-F]+) in )?(\S.*)`)
	frameEnd   = regexp.MustCompile(`(?:^|[)\s])\s*(?:at (\S.*:\d+)|from (\S+))\s*$`)
)

func parseFrame(at place, line []byte) (frame, bool) {
	if i := bytes.IndexByte(line, '#'); i < 0 || i+1 == len(line) || !isDigit(rune(line[i+1])) {
		return frame{}, false
	}
	match := frameStart.FindStringSubmatch(string(line[:min(len(line), maxMessage)]))
	if match == nil {
		return frame{}, false
	}
	f := frame{number: number(match[1]), at: at, address: match[2]}
	name, _, hasArguments := strings.Cut(match[3], " (")
	// Prose may say "#3 is wrong (I think)". A frame has an address, or a name in one piece.
	isName := !strings.Contains(name, " ") || strings.ContainsAny(name, ":<(")
	if f.address == "" && (!hasArguments || !isName) && !strings.HasPrefix(name, "<signal") {
		return frame{}, false
	}
	if parameters := strings.LastIndex(name, "("); parameters > 0 && !strings.HasSuffix(name[:parameters], "::") {
		name = name[:parameters]
	}
	f.function = name
	f.locate(match[3])
	return f, true
}

// locate reads the end of the frame's line, which gdb may have wrapped.
func (f *frame) locate(text string) {
	if match := frameEnd.FindStringSubmatch(text[max(0, len(text)-512):]); match != nil {
		f.source, f.library = match[1], match[2]
		if _, after, nested := strings.Cut(f.source, ") at "); nested {
			f.source = after
		}
	}
}

// identity is the same for frames that repeat.
func (f *frame) identity() string {
	if f.function == "??" {
		return f.address
	}
	return f.function
}

var (
	apiFunction = regexp.MustCompile(`^(?:PO)?(?:cl|cu|cuda|aclrt|hip|ze)[A-Z]\w+$`)
	// systemSource matches the sources of libc, of language libraries, and of drivers and their wrappers.
	systemSource = regexp.MustCompile(`(?i)^/(usr/(include|lib|src|local/(include|cuda))|opt/(rocm|intel|cuda)|rustc)|sysdeps/|nptl/|csu/|stdlib/|/bits/|(^|/)CL/|(^|/)(cl2?|opencl)\.hpp|icd|rusticl|rocclr|pocl|gallium`)
	systemName   = regexp.MustCompile(`^(\?\?|_.*|<.*|start_thread|clone3?|(std|cl|core|alloc)::.*)$`)
)

// isUsers reports whether the frame looks like the program's own code.
func (f *frame) isUsers() bool {
	if f.library != "" || apiFunction.MatchString(f.function) || systemName.MatchString(f.function) {
		return false
	}
	return !systemSource.MatchString(f.source)
}
