package amber_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/amber/amber/"

// floors lists the folders from the ground up. A package may import from its own
// folder and from lower floors, but not from another folder on its floor.
var floors = [][]string{
	{"internal/base"},
	{"tensor"},
	{"internal/format", "format"},
	{"internal/kernel", "internal/vm"},
	{"decoder", "kernels", "tokenizer"},
	{"encoder"},
	{"vm"},
	{"fuzz"},
	{"internal/app"},
	{"cmd", "examples", "bench", "tools"},
}

// place returns the floor and the folder that a package is in, or a floor of -1.
func place(pkg string) (floor int, folder string) {
	for floor, folders := range floors {
		for _, folder := range folders {
			if pkg == folder || strings.HasPrefix(pkg, folder+"/") {
				// The public handle and its internals are one folder.
				return floor, strings.TrimPrefix(folder, "internal/")
			}
		}
	}
	return -1, ""
}

func isTestHelper(pkg string) bool { return strings.HasSuffix(pkg, "test") }

func TestImportsRunDownwards(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(out)) {
		paths := slices.DeleteFunc(strings.Fields(line), func(path string) bool { return !strings.HasPrefix(path, module) })
		if len(paths) == 0 {
			continue // the root, which holds only tests
		}
		pkg := strings.TrimPrefix(paths[0], module)
		floor, folder := place(pkg)
		assert.NotEqual(t, -1, floor, "%s is on no floor", pkg)
		for _, path := range paths[1:] {
			imported := strings.TrimPrefix(path, module)
			itsFloor, itsFolder := place(imported)
			allowed := itsFloor < floor || itsFloor == floor && itsFolder == folder
			// A helper for tests may import what tests may, so only another such helper may import it.
			allowed = isTestHelper(pkg) || allowed && !isTestHelper(imported)
			assert.True(t, allowed, "%s imports %s", pkg, imported)
		}
	}
}
