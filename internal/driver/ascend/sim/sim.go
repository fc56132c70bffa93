// Package sim builds a simulator of AscendCL for tests: a shared object with
// the library's C interface, and its documented rules for events, streams and
// threads. It aborts on misuse. It is never offered as a device.
package sim

import (
	"embed"
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/tidemark/tidemark/internal/dl"
	"github.com/tidemark/tidemark/internal/testenv"
)

//go:embed csrc
var sources embed.FS

// Binary is the only kernel binary that the simulator loads. It has the kernels
// of the conformance suite.
const Binary = "simulated kernels"

// A Profile is a release of CANN on a product.
type Profile struct {
	Name string
	// ResetFrees says that resetting a default event gives its ID back.
	ResetFrees bool
	Ex         bool
	// Recent adds the calls that came after CANN 8.1.
	Recent bool
	// IDs is the size of the device's table. ACLSIM_IDS overrides it, and
	// ACLSIM_STOLEN says how many of them another process holds.
	IDs int
}

// The profiles that tests use.
var (
	CANN7      = Profile{Name: "cann7", ResetFrees: true, IDs: 1023}
	CANN80     = Profile{Name: "cann80", ResetFrees: true, Ex: true, IDs: 65536}
	CANN85     = Profile{Name: "cann85", Ex: true, Recent: true, IDs: 1023}
	CANN85NoEx = Profile{Name: "cann85-without-ex", Recent: true, IDs: 65536}

	Profiles = []Profile{CANN7, CANN80, CANN85, CANN85NoEx}
)

// Library returns the path of the simulator, beside which acl.h lies.
func (p Profile) Library(t testing.TB) string {
	t.Helper()
	files, err := fs.Sub(sources, "csrc")
	testenv.Must(t, err)
	flags := []string{"-shared", "-fPIC", "-Wl,-Bsymbolic", fmt.Sprint("-DIDS=", p.IDs)}
	for _, option := range []struct {
		on   bool
		flag string
	}{{p.ResetFrees, "-DRESET_FREES"}, {p.Ex, "-DWITH_EX"}, {p.Recent, "-DRECENT"}} {
		if option.on {
			flags = append(flags, option.flag)
		}
	}
	return testenv.BuildC(t, files, "libascendcl.so", flags...)
}

// Program builds a C program that uses the simulator.
func (p Profile) Program(t testing.TB, sources fs.FS) string {
	t.Helper()
	dir := filepath.Dir(p.Library(t))
	return testenv.BuildC(t, sources, "program", "-I"+dir, "-L"+dir, "-Wl,-rpath,"+dir, "-lascendcl")
}

// A Device controls a simulator that is loaded in this process.
type Device struct {
	limit   dl.Func `c:"aclsimLimit"`
	counter dl.Func `c:"aclsimCounter"`
}

// Use makes the simulator the Ascend library of this test. When the test ends,
// everything must have been freed, and no call may have met a full stream.
func (p Profile) Use(t testing.TB) *Device {
	t.Helper()
	path, d := p.Library(t), new(Device)
	t.Setenv("TIDEMARK_LIBASCEND", path)
	library, err := dl.Open(path)
	testenv.Must(t, err)
	testenv.Must(t, dl.Bind(library, d))
	d.Limit(p.IDs, 0, 1024)
	t.Cleanup(func() {
		if live, blocked := d.Count(LiveObjects), d.Count(FullStreams); live+blocked != 0 {
			t.Errorf("%d objects were not freed, and %d calls met a full stream", live, blocked)
		}
	})
	return d
}

// Limit sets how many event IDs there are, how many of them another process
// holds, and how many streams there are.
func (d *Device) Limit(ids, stolen, streams int) {
	d.limit.Call(uintptr(ids), uintptr(stolen), uintptr(streams))
}

// A Counter is one of the simulator's tallies.
type Counter uintptr

// The tallies, in the order of sim.h.
const (
	LiveObjects Counter = iota
	FullStreams
	Refusals // of an event ID
	QueuedWaits
)

// Count returns a tally.
func (d *Device) Count(c Counter) int { return int(int32(d.counter.Call(uintptr(c)))) }
