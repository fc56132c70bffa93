package tidemark_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/internal/testenv"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testenv.Must(t, err)
	return string(text)
}

// goCode returns all the Go blocks of a page.
func goCode(t *testing.T, page string) string {
	t.Helper()
	var code strings.Builder
	for _, block := range regexp.MustCompile("(?s)```go(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
		code.WriteString(block[1])
	}
	return code.String()
}

// output runs a program on the CPU, and returns what it prints.
func output(t *testing.T, program string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "main.go")
	testenv.Must(t, os.WriteFile(path, []byte(program), 0o600))
	run := exec.CommandContext(t.Context(), "go", "run", path)
	run.Env = append(os.Environ(), "TIDEMARK_DEVICE=cpu")
	out, err := run.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestTheREADMEsProgramPrintsWhatItSays(t *testing.T) {
	program := goCode(t, "README.md")
	if printed := output(t, program); printed == "" || !strings.Contains(program, "// "+printed) {
		t.Errorf("it printed %q", printed)
	}
}

func TestTheGuidesCodeWorks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the guide uses SIGUSR1")
	}
	// Halving falls below 1e-6 in round 20. As many doublings undo that.
	const expected = "20 rounds <nil>\nthe residual is NaN\nno convergence in 3 rounds\n[5] <nil>\n20 steps <nil> <nil> [1]"
	if printed := output(t, read(t, "testdata/guide.go")+goCode(t, "docs/guide.md")); printed != expected {
		t.Errorf("it printed %q", printed)
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	testenv.Must(t, err)
	for _, page := range append(pages, "README.md") {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllStringSubmatch(read(t, page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
