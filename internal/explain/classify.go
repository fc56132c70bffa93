package explain

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/internal/finding"
)

// Public codes.
const (
	noContext    = 107002
	otherContext = 107003
	noResource   = 207005
	noEvent      = 207007
	noStream     = 207008
)

// innerCodes gives the public code of each inner one that is known.
var innerCodes = map[int]int{0x7020016: 207001, 0x7020019: noEvent, 0x702001a: noStream, 0x702001b: 207009, 0x702001c: 207010, 0x7020023: noResource}

var kinds = map[int]finding.Kind{
	noEvent: finding.EventExhaustion, noStream: finding.StreamExhaustion, noResource: finding.StreamExhaustion,
	noContext: finding.WrongContext, otherContext: finding.WrongContext,
}

// codeLabels end the text before a number that is an error code, once case,
// spaces and punctuation are taken away. Any other number merely looks like one.
var codeLabels = []string{"code", "codeis", "result", "ret", "error", "err", "return", "returned"}

// codesIn returns the first inner and the first public code that message labels as such.
func codesIn(message string) (inner, public int) {
	isWord := func(b byte) bool { return isDigit(rune(b)) || b|0x20 >= 'a' && b|0x20 <= 'z' || b == '_' }
	for start, end := 0, 0; start < len(message); start = end + 1 {
		for end = start; end < len(message) && isWord(message[end]); {
			end++
		}
		if end-start < 6 || !isDigit(rune(message[start])) {
			continue
		}
		code := number(message[start:end])
		isInner, isPublic := code>>24 == 7, end-start == 6 && code >= 100000 && code < 600000
		if !isInner && !isPublic || !isLabelled(message[max(0, start-24):start]) {
			continue
		}
		if isInner {
			inner = cmp.Or(inner, code)
		} else {
			public = cmp.Or(public, code)
		}
	}
	return inner, public
}

func isLabelled(before string) bool {
	label := strings.ToLower(strings.TrimRight(before, " =:[("))
	label = strings.Replace(label, "code is", "codeis", 1)
	return slices.ContainsFunc(codeLabels, func(ending string) bool { return strings.HasSuffix(label, ending) })
}

// phrases are the wordings that name a cause by themselves.
var phrases = []struct {
	text string
	code int
}{
	{"driver error:no event resource", noEvent},
	{"driver error:no stream resource", noStream},
	{"driver error:out of memory", 207001},
	{"driver error:resource alloc fail", noResource},
	{"EL0008", noEvent},
	{"EL0009", noStream},
	{"Failed to allocate event id", noEvent},
}

var oldDriver = regexp.MustCompile(`drvEventIdAlloc.*error ?code ?= ?7\b`)

// classify returns the public code of what message reports, or 0 if it names
// none. An inner code decides where there is one, and one that is unknown gives -1.
func classify(message string) (code int, decisive bool) {
	inner, public := codesIn(message)
	switch {
	case innerCodes[inner] != 0:
		return innerCodes[inner], true
	case kinds[public] == finding.WrongContext: // their inner codes are not published
		return public, true
	case inner != 0:
		return -1, true
	case public != 0:
		return public, false
	case strings.Contains(message, "drvEventIdAlloc") && oldDriver.MatchString(message):
		return noEvent, false
	}
	for _, phrase := range phrases {
		if strings.Contains(message, phrase.text) {
			return phrase.code, false
		}
	}
	return 0, false
}

// A Release is a family of CANN releases that treat event IDs alike.
type Release int

// The families.
const (
	UnknownRelease Release = iota
	Before8
	Before85
	From85
)

var (
	version          = regexp.MustCompile(`^[vV]?(\d{1,2})(?:\.(\d))?(?:$|\.|[rR][cC])`)
	mentionsCANN     = regexp.MustCompile(`(?i)(?:\bcann(?: version)?[ :=-]+v?|ascend-toolkit/)(\d{1,2}\.\d)`)
	errNoSuchRelease = errors.New("give a CANN version such as 7.0, 8.1.RC1 or 8.5")
)

// ParseRelease reads a version of CANN.
func ParseRelease(text string) (Release, error) {
	match := version.FindStringSubmatch(text)
	if match == nil {
		return UnknownRelease, errNoSuchRelease
	}
	switch tenths := 10*number(match[1]) + number(match[2]); {
	case tenths < 80:
		return Before8, nil
	case tenths < 85:
		return Before85, nil
	default:
		return From85, nil
	}
}

// releaseOfWording returns the family that alone uses a wording in message.
func releaseOfWording(message string) Release {
	switch {
	case strings.Contains(message, "Failed to allocate event id") || strings.Contains(message, "EE1023"):
		return From85
	case strings.Contains(message, "drvEventIdAlloc"):
		return Before8
	}
	return UnknownRelease
}

// releaseNamed returns the family of a version that line gives outright.
func releaseNamed(line []byte) Release {
	if !bytes.Contains(line, []byte("CANN")) && !bytes.Contains(line, []byte("cann-")) && !bytes.Contains(line, []byte("-toolkit/")) {
		return UnknownRelease
	}
	match := mentionsCANN.FindSubmatch(line[:min(len(line), maxMessage)])
	if match == nil {
		return UnknownRelease
	}
	release, _ := ParseRelease(string(match[1])) // the pattern admits only what it reads
	return release
}
