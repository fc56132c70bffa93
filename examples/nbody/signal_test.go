//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tidemark/tidemark/examples/internal/exampletest"
	"github.com/tidemark/tidemark/internal/testenv"
)

// actAsCommand is the variable that makes the test binary act as nbody.
const actAsCommand = "NBODY_TEST_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(actAsCommand) != "" {
		main()
	}
	m.Run()
}

// signalAfter runs nbody until it has saved a step beyond the given one, sends
// it the signal, and returns how it ended.
func signalAfter(t *testing.T, step int, signal syscall.Signal, path string, args ...string) syscall.WaitStatus {
	t.Helper()
	child := exec.CommandContext(t.Context(), os.Args[0], append(args, "--checkpoint", path, "--checkpoint-every", "1ms")...)
	child.Env, child.Stderr = append(os.Environ(), actAsCommand+"=1"), t.Output()
	testenv.Must(t, child.Start())
	testenv.Eventually(t, "a later checkpoint", func() bool {
		_, err := os.Stat(path)
		return err == nil && saved(t, path).reached.steps > step // the file must be whole at every moment
	})
	testenv.Must(t, child.Process.Signal(signal))
	if err := child.Wait(); !errors.As(err, new(*exec.ExitError)) {
		t.Fatalf("nbody ended with %v", err)
	}
	return child.ProcessState.Sys().(syscall.WaitStatus)
}

func TestASIGTERMSavesTheRunAndStillEndsTheProcess(t *testing.T) {
	exampletest.EachDevice(t, func(t *testing.T, device string) {
		path := unusedPath(t)
		child := exec.CommandContext(t.Context(), os.Args[0], "--device", device, "--steps", endless, "--checkpoint", path, "--checkpoint-every", "24h")
		var stderr strings.Builder
		child.Env, child.Stderr = append(os.Environ(), actAsCommand+"=1"), &stderr
		testenv.Must(t, child.Start())
		testenv.Eventually(t, "the first checkpoint", func() bool {
			_, err := os.Stat(path)
			return err == nil
		})
		testenv.Must(t, child.Process.Signal(syscall.SIGTERM))
		err := child.Wait()
		if child.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM {
			t.Errorf("nbody ended with %v", err)
		}
		if want := fmt.Sprintf("interrupted after %d of", saved(t, path).reached.steps); !strings.Contains(stderr.String(), want) {
			t.Errorf("it printed %q, want %q", &stderr, want)
		}
	})
}

func TestASignalledRunResumesToTheSameBits(t *testing.T) {
	exampletest.EachDevice(t, func(t *testing.T, device string) {
		path, step := unusedPath(t), 0
		args := []string{"--device", device, "--system", "pleiades", "--steps", endless}
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGKILL} {
			status := signalAfter(t, step, signal, path, args...)
			if signal == syscall.SIGKILL && status.Signal() != signal || signal == syscall.SIGINT && status.ExitStatus() != 130 {
				t.Fatalf("%v gave the wait status %#x", signal, status)
			}
			step, args = saved(t, path).reached.steps, []string{"--device", device, "--resume"}
		}

		total := fmt.Sprint(step + 100)
		got := outcomeOf(t, "--device", device, "--steps", total, "--checkpoint", path, "--resume")
		want := outcomeOf(t, "--device", device, "--steps", total, "--system", "pleiades")
		if got.summary != want.summary { // the plot of a run cut this short has fewer points
			t.Errorf("from step %d:\ngot  %s\nwant %s", step, got.summary, want.summary)
		}
	})
}
