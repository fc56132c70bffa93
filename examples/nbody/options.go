package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"
)

type options struct {
	device, method, plot string
	steps                int
	json                 bool
	system               system

	checkpoint      string // the file, or "" for none
	checkpointEvery time.Duration
	resumed         *checkpoint                           // nil for a new run
	writeCheckpoint func(path string, c checkpoint) error // tests put a slow or full disk here
	sigterm         sigterm                               // stops the run as Ctrl-C does
}

// maxBodies keeps 3n² within what an index can hold. Memory runs out long before.
const maxBodies = 1 << 20

const maxSteps = 1e15

// errUsage means that the problem has been printed already, with the usage.
var errUsage = errors.New("bad usage")

func parseOptions(args []string, stderr io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("nbody", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprintln(stderr, "Usage: nbody [flags] [bodies.csv]\n\nSimulates gravity between point masses. The CSV file has the columns name, mass, x, y, z, vx, vy and vz.")
		flags.PrintDefaults()
	}
	flags.StringVar(&o.device, "device", "", "device `ID`, such as cpu or cuda:0 (default $TIDEMARK_DEVICE, or a GPU if there is one)")
	flags.IntVar(&o.steps, "steps", 300_000, "number of steps; with --resume, the total, which is the checkpoint's unless given")
	flags.StringVar(&o.method, "method", "rk4", "rk4, or euler for the symplectic Euler method")
	flags.StringVar(&o.plot, "plot", "", "draw the orbits to this SVG `file`")
	flags.BoolVar(&o.json, "json", false, "print the summary and the final state as JSON")
	flags.StringVar(&o.checkpoint, "checkpoint", "", "save the run to this `file` as it goes, on Ctrl-C or SIGTERM and at the end; without --resume, it must not exist")
	flags.DurationVar(&o.checkpointEvery, "checkpoint-every", time.Minute, "`time` between checkpoints, such as 30s or 2h")
	resume := flags.Bool("resume", false, "continue the run in the --checkpoint file, with its bodies, settings and device")
	dt := flags.Float64("dt", 0, "time step (default: one that suits the system)")
	g := flags.Float64("g", 0, "gravitational constant (default: the system's, or 1)")
	name := flags.String("system", "jovian", "jovian, figure8, pleiades or outer")
	bodies := flags.String("bodies", "", "a random cluster of `N` bodies, or a CSV file of bodies")

	var files []string
	for ; ; args = flags.Args()[1:] { // flags may follow the file
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			return o, err
		} else if err != nil {
			return o, errUsage
		}
		if flags.NArg() == 0 {
			break
		}
		files = append(files, flags.Arg(0))
	}
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })

	switch {
	case o.steps < 0 || o.steps > maxSteps:
		return o, fmt.Errorf("--steps %d is out of range: give a number from 0 to 10^15", o.steps)
	case launchesPerStep[o.method] == 0:
		return o, fmt.Errorf("there is no --method %q: choose rk4 or euler", o.method)
	case given["dt"] && (*dt == 0 || !isFinite(*dt)):
		return o, fmt.Errorf("--dt %v is no time step: give a finite number other than 0", *dt)
	case given["g"] && (*g <= 0 || !isFinite(*g)):
		return o, fmt.Errorf("--g %v is no gravitational constant: give a positive number", *g)
	case given["checkpoint"] && o.checkpoint == "":
		return o, errors.New("--checkpoint is empty: give a file name")
	case o.checkpoint == "" && (*resume || given["checkpoint-every"]):
		return o, errors.New("--resume and --checkpoint-every need a file: add --checkpoint FILE")
	case o.checkpointEvery <= 0:
		return o, fmt.Errorf("--checkpoint-every %v is too short: give a positive time, such as 30s", o.checkpointEvery)
	case o.checkpoint != "" && o.plot != "" && isSameFile(o.checkpoint, o.plot):
		return o, fmt.Errorf("--plot would overwrite the checkpoint %s: give them different files", o.checkpoint)
	case len(files) > 1 || len(files) == 1 && given["bodies"] || given["system"] && (given["bodies"] || len(files) > 0):
		return o, errors.New("give only one of --system, --bodies and a CSV file")
	case len(files) == 1:
		o.system, err = readSystem(files[0])
		given["bodies"] = true // the file stands for that flag
	case given["bodies"]:
		o.system, err = clusterOrFile(*bodies)
	case systems[*name] == nil:
		return o, fmt.Errorf("there is no --system %q: choose jovian, figure8, pleiades or outer", *name)
	default:
		o.system = systems[*name]()
	}
	o.system.dt, o.system.g = cmp.Or(*dt, o.system.dt), cmp.Or(*g, o.system.g)
	if err != nil || o.checkpoint == "" {
		return o, err
	}

	o.writeCheckpoint = writeCheckpoint
	if !*resume {
		return o, checkUnused(o.checkpoint)
	}
	c, err := readCheckpoint(o.checkpoint)
	if err == nil {
		err = o.resumeFrom(c, given)
	}
	return o, err
}

func clusterOrFile(text string) (system, error) {
	n, err := strconv.Atoi(text)
	if errors.Is(err, strconv.ErrSyntax) {
		return readSystem(text)
	}
	if n < 2 || n > maxBodies {
		return system{}, fmt.Errorf("--bodies %s is out of range: give a number from 2 to %d", text, maxBodies)
	}
	return cluster(n), nil
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
