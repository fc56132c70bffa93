package watch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tidemark/tidemark/internal/finding"
	"github.com/tidemark/tidemark/internal/trace"
	"github.com/tidemark/tidemark/internal/watch/analysis"
	"github.com/tidemark/tidemark/internal/watch/ring"
	"github.com/tidemark/tidemark/internal/watch/shim"
)

const (
	// The ring holds about 30 ms of the busiest program's records.
	drainPeriod = 5 * time.Millisecond
	tickPeriod  = 250 * time.Millisecond
)

// Run runs the program to its end. If it returns a report with an error, the
// program ran but the trace is incomplete.
func Run(o Options) (_ *Report, err error) {
	library, err := shim.Path()
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(library, " :") { // which would split it in LD_PRELOAD
		file, err := os.Open(library)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		library = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())
	}
	records, err := ring.New(o.Guard, o.Trace != nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, records.Close()) }()

	program := exec.Command(o.Command[0], o.Command[1:]...)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	program.Env = append(os.Environ(), records.Env(), appended("LD_PRELOAD", library), appended("OPENCL_LAYERS", library),
		appended("ASAN_OPTIONS", "verify_asan_link_order=0"))
	signals := catchSignals()
	defer signal.Stop(signals)
	if err := program.Start(); err != nil {
		return nil, err
	}

	a := analysis.New(o.Guard, o.Warn)
	if o.Trace != nil {
		a.Trace = &analysis.Trace{Writer: trace.NewWriter(o.Trace)}
	}
	follow(program, records, a, signals)
	report := conclude(o, program.ProcessState, records, a)
	if records.Mismatched() {
		report.Notes = append(report.Notes, library+" belongs to another version of tidemark: replace or remove it")
	}
	if a.Trace != nil {
		err = a.Trace.Close()
	}
	return report, err
}

// appended returns a variable that is a list, with one more item after the user's own.
func appended(name, item string) string {
	return name + "=" + strings.TrimPrefix(os.Getenv(name)+":"+item, ":")
}

// catchSignals leaves alone those that are ignored, so that the program ignores them too.
func catchSignals() chan os.Signal {
	caught := make(chan os.Signal, 16)
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGPIPE} {
		if !signal.Ignored(s) {
			signal.Notify(caught, s)
		}
	}
	return caught
}

// isForProgram reports whether a signal that the watcher got should be passed on.
// A terminal sends its own to the whole foreground group, and once is enough.
func isForProgram(s os.Signal) bool {
	if s != unix.SIGINT && s != unix.SIGQUIT {
		return s != unix.SIGPIPE
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return true
	}
	defer terminal.Close()
	group, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err != nil || int(group) != unix.Getpgrp()
}

// follow analyses records until the program has ended.
func follow(program *exec.Cmd, records *ring.Ring, a *analysis.Analysis, signals <-chan os.Signal) {
	ended := make(chan struct{})
	go func() {
		_ = program.Wait() // ProcessState has the result
		close(ended)
	}()
	drain := func(final bool) {
		if records.Dropped() > 0 {
			a.Lost()
		}
		records.Drain(final, a.Handle)
	}
	drains, ticks := time.NewTicker(drainPeriod), time.NewTicker(tickPeriod)
	defer drains.Stop()
	defer ticks.Stop()
	system := &procFS{main: program.Process.Pid}
	for {
		select {
		case s := <-signals:
			if isForProgram(s) {
				_ = program.Process.Signal(s) // it may have just ended
			}
		case <-drains.C:
			drain(false)
		case <-ticks.C:
			// Whatever a process that is found dead wrote is read before it is ended.
			now := ring.Now()
			system.survey(a.ProcessIDs())
			drain(false)
			a.Tick(now, system)
		case <-ended:
			drain(true)
			return
		}
	}
}

func conclude(o Options, state *os.ProcessState, records *ring.Ring, a *analysis.Analysis) *Report {
	r := &Report{Command: o.Command, ExitCode: state.ExitCode(), Calls: a.Calls, Processes: a.Processes, Dropped: records.Dropped()}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		r.ExitCode, r.Signal = 128+int(status.Signal()), unix.SignalName(status.Signal())
	}
	a.End(state.Pid(), ring.Now(), r.Signal)
	r.Findings = a.Finish(ring.Now())
	if o.Guard {
		did := a.Actions
		r.Guard = &Guard{did[ring.Flushed], did[ring.DroppedWait], did[ring.CutChain], did[ring.HeldBack], did[ring.Retried]}
	}

	if r.Calls == 0 {
		r.Notes = append(r.Notes, "saw no call that uses OpenCL or AscendCL events or queues, so nothing was checked: the program may make none, "+
			"be linked statically, clear its environment, or look the functions up with dlsym")
	}
	if r.Dropped > 0 {
		r.Notes = append(r.Notes, finding.Grouped(r.Dropped)+" records were dropped, so counts may be off and findings missing")
	}
	if a.Trace != nil && a.Trace.Omitted > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("the trace has only the first %s calls", finding.Grouped(analysis.MaxTraced)))
	}
	return r
}
