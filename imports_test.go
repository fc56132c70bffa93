package tidemark_test

import (
	"errors"
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/internal/testenv"
)

const (
	modulePath     = "github.com/tidemark/tidemark"
	internalPrefix = modulePath + "/internal/"
)

// engineImports lists the engine's packages, lowest first, and what each may
// import from this project. All names are relative to internal/.
var engineImports = map[string][]string{
	"minheap":   {},
	"invariant": {},
	"cost":      {},
	"timeline":  {"minheap"},
	"hazard":    {"timeline"},
	"memory":    {"driver", "hazard", "minheap", "timeline"},
	"generated": {"driver"},
	"batch":     {"cost", "driver", "generated", "plain", "timeline"},
	"fence":     {"driver", "timeline"},
	"plan":      {"batch", "driver", "generated", "plain", "timeline"},
	"fuse":      {"batch", "driver", "generated", "invariant", "plain"},
	"exec":      {"batch", "driver", "fuse", "generated", "guard", "plain", "plan", "timeline"},
	"sched":     {"batch", "cost", "driver", "exec", "fence", "guard", "invariant", "minheap", "plan", "timeline", "trace"},
	"engine":    {"batch", "cost", "dl", "driver", "exec", "fuse", "generated", "hazard", "hostmem", "invariant", "memory", "plain", "sched", "timeline", "trace"},
}

func TestEnginePackagesImportOnlyWhatIsListed(t *testing.T) {
	for name, allowed := range engineImports {
		for _, imported := range importsOf(t, internalPrefix+name) {
			if isWithin(imported, modulePath) && !slices.Contains(allowed, strings.TrimPrefix(imported, internalPrefix)) {
				t.Errorf("internal/%s imports %s, but may import only %v", name, imported, allowed)
			}
		}
	}
}

func TestDriversImportNothingOfTheEngine(t *testing.T) {
	testenv.Must(t, filepath.WalkDir("internal/driver", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		for _, imported := range importsOf(t, modulePath+"/"+filepath.ToSlash(dir)) {
			if _, inEngine := engineImports[strings.TrimPrefix(imported, internalPrefix)]; inEngine {
				t.Errorf("%s imports %s, which is part of the engine", dir, imported)
			}
		}
		return nil
	}))
}

// Every user's program links all that the root package reaches.
func TestTheLibraryReachesOnlyWhatUsersNeed(t *testing.T) {
	forTestsOrCommands := []string{"conformance", "soak", "testenv", "gen", "check", "explain", "finding", "symbols", "watch"}
	modules := []string{modulePath, "github.com/ebitengine/purego", "golang.org/x/sys"}
	for reached, i := []string{modulePath}, 0; i < len(reached); i++ {
		importer := reached[i]
		for _, imported := range importsOf(t, importer) {
			switch first, _, _ := strings.Cut(imported, "/"); {
			case !strings.Contains(first, "."): // the standard library
			case slices.ContainsFunc(forTestsOrCommands, func(name string) bool { return isWithin(imported, internalPrefix+name) }):
				t.Errorf("%s imports %s, which is only for tests or commands", importer, imported)
			case !slices.ContainsFunc(modules, func(module string) bool { return isWithin(imported, module) }):
				t.Errorf("%s imports %s, but the library may use only %v", importer, imported, modules)
			case !slices.Contains(reached, imported):
				reached = append(reached, imported)
			}
		}
	}
}

func isWithin(path, parent string) bool { return strings.HasPrefix(path+"/", parent+"/") }

// importsOf returns what a package's non-test files import. In this project, that
// includes the files for other systems.
func importsOf(t *testing.T, path string) []string {
	t.Helper()
	config := build.Default
	if isWithin(path, modulePath) {
		config.UseAllFiles, path = true, "./"+strings.TrimPrefix(path, modulePath)
	}
	pkg, err := config.Import(path, ".", 0)
	// A directory of C files, or another module's package for another system, has no Go files.
	if _, empty := errors.AsType[*build.NoGoError](err); !empty {
		testenv.Must(t, err)
	}
	return pkg.Imports
}
