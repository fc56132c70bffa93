package main

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

const peersDir = "bench/peers"

// scratch holds what is built.
var scratch string

// output runs a program and returns what it prints.
func output(program string, args ...string) ([]byte, error) {
	command := exec.Command(program, args...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	out, err := command.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%w: there is no %s", errAbsent, program)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	return out, nil
}

// An artefact is a file that is built when it is first needed.
type artefact func() (path string, err error)

// built returns the artefact that a command makes, given "-o" and a path as its
// first arguments after any subcommand.
func built(name string, command ...string) artefact {
	return sync.OnceValues(func() (string, error) {
		path, words := filepath.Join(scratch, name), strings.Fields(command[0])
		_, err := output(words[0], append(append(words[1:], "-o", path), command[1:]...)...)
		return path, err
	})
}

// peer returns a contender that runs a program which prints samples. An
// argument may be an artefact.
func peer(name string, program artefact, args ...any) contender {
	return contender{name, func() ([]sample, error) {
		words := make([]string, 1+len(args))
		for i, arg := range append([]any{program}, args...) {
			var err error
			if build, ok := arg.(artefact); !ok {
				words[i] = fmt.Sprint(arg)
			} else if words[i], err = build(); err != nil {
				return nil, err
			}
		}
		out, err := output(words[0], words[1:]...)
		if err != nil {
			return nil, err
		}
		var runs []sample
		for line := range strings.Lines(string(out)) {
			var s sample
			if _, err := fmt.Sscan(line, &s.cost, &s.result); err != nil {
				return nil, fmt.Errorf("the line %q: %w", line, err)
			}
			runs = append(runs, s)
		}
		if len(runs) < 2 {
			return nil, errors.New("it printed no samples")
		}
		return runs[1:], nil // the first is the warm-up
	}}
}

func cudaPeer(name string) artefact {
	return built(name, "nvcc", "-O2", filepath.Join(peersDir, name+".c"), "-lcuda")
}

func cubin(name, source string, flags ...string) artefact {
	return built(name+".cubin", append([]string{"nvcc", "-cubin", "-arch=native", source}, flags...)...)
}
