package tidemark_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/internal/testenv"
)

func TestTheREADMEsProgramPrintsWhatItSays(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	testenv.Must(t, err)
	_, program, _ := strings.Cut(string(readme), "```go")
	program, _, _ = strings.Cut(program, "```")
	path := filepath.Join(t.TempDir(), "main.go")
	testenv.Must(t, os.WriteFile(path, []byte(program), 0o600))

	run := exec.CommandContext(t.Context(), "go", "run", path)
	run.Env = append(os.Environ(), "TIDEMARK_DEVICE=cpu")
	out, err := run.CombinedOutput()
	if printed := strings.TrimSpace(string(out)); err != nil || printed == "" || !strings.Contains(program, "// "+printed) {
		t.Errorf("it printed %q: %v", out, err)
	}
}
