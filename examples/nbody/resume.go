package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
)

// resumeFrom takes the run's settings from c. The flags that were given may
// repeat them, but only --steps and --device may differ.
func (o *options) resumeFrom(c checkpoint, given map[string]bool) error {
	contradiction := func(flag string, value, saved any) error {
		return fmt.Errorf("%[1]s %[2]v contradicts %[3]s, which was run with %[1]s %[4]v: leave it out, or start a new run with another --checkpoint", flag, value, o.checkpoint, saved)
	}
	switch {
	case given["method"] && o.method != c.method:
		return contradiction("--method", o.method, c.method)
	case given["dt"] && o.system.dt != c.start.dt:
		return contradiction("--dt", o.system.dt, c.start.dt)
	case given["g"] && o.system.g != c.start.g:
		return contradiction("--g", o.system.g, c.start.g)
	case (given["system"] || given["bodies"]) && !slices.Equal(o.system.bodies, c.start.bodies):
		return fmt.Errorf("the bodies given contradict %s, which started from other ones: leave out --system, --bodies and the CSV file, or start a new run with another --checkpoint", o.checkpoint)
	case given["steps"] && o.steps < c.reached.steps:
		return fmt.Errorf("--steps %d contradicts %s, which has done %d: leave it out, or give a total of at least that", o.steps, o.checkpoint, c.reached.steps)
	case !given["steps"]:
		o.steps = c.steps
	}
	o.device = cmp.Or(o.device, os.Getenv("TIDEMARK_DEVICE"), c.device)
	o.method, o.system, o.resumed = c.method, c.start, &c
	return nil
}

// startingPoint returns the state before the first step that is still to run.
func (o options) startingPoint(rows int) (p progress) {
	if o.resumed != nil {
		p = o.resumed.reached
		p.history = o.resumed.historyFor(o.steps, rows)
		return p
	}
	for _, b := range o.system.bodies {
		p.positions, p.velocities = append(p.positions, b.Position), append(p.velocities, b.Velocity)
	}
	return p
}
