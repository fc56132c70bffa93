package gen

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/internal/testenv"
)

// marked returns what follows the marker on each line of a file that has it, by the file's name and the line.
func marked(t *testing.T, dir, file, marker string) map[string]string {
	text, err := os.ReadFile(dir + "/" + file)
	testenv.Must(t, err)
	marks := map[string]string{}
	for i, line := range strings.Split(string(text), "\n") {
		if _, mark, ok := strings.Cut(line, marker); ok {
			marks[fmt.Sprint(file, ":", i+1)] = mark
		}
	}
	return marks
}

func TestAllThatCannotBeTranslatedIsRefusedAtOnce(t *testing.T) {
	const dir = "testdata/refused"
	_, err := Generate(dir, ".")
	refusals, ok := errors.AsType[Refusals](err)
	if !ok {
		t.Fatalf("got %v, want refusals", err)
	}
	wanted, met := marked(t, dir, "refused.go", "// want "), map[string]bool{}
	for _, refusal := range refusals {
		parts := regexp.MustCompile(`^(refused.go:\d+):\d+: (.*)`).FindStringSubmatch(refusal)
		if parts == nil || wanted[parts[1]] == "" || !strings.Contains(parts[2], wanted[parts[1]]) {
			t.Errorf("not wanted: %s", refusal)
		} else {
			met[parts[1]] = true
		}
	}
	for _, at := range slices.Sorted(maps.Keys(wanted)) {
		if !met[at] {
			t.Errorf("%s: want a refusal with %q", at, wanted[at])
		}
	}
}

func TestOnlyChecksThatCannotFailAreLeftOut(t *testing.T) {
	const dir = "testdata/proved"
	files, err := Generate(dir, ".")
	testenv.Must(t, err)
	counts := map[string]int{}
	for _, k := range files[0].Kernels {
		for _, fault := range k.Faults {
			counts[fault.At]++
		}
	}
	got := map[string]string{}
	for at, count := range counts {
		got[at] = fmt.Sprint(count)
	}
	if want := marked(t, dir, "proved.go", "// checks "); !maps.Equal(got, want) {
		t.Errorf("the kinds of check by line:\n got %v\nwant %v", got, want)
	}
}
