// Package format defines what an artifact holds, a Module, and the versions of
// the format. Package encoder makes modules from source and writes them;
// package decoder reads them back; package vm runs them. SPEC.md gives the
// bytes and the meaning of each op.
//
// A module is a list of functions over tensors. A function is a list of
// instructions, each of which reads registers and defines new ones that never
// change. Loops, branches and the combiners of reductions are regions nested in
// their instruction. The only state is the module's variables. Nothing in a
// module names a processor, a layout or a fusion: a runner chooses those at load.
package format

import "github.com/amber/amber/internal/format/ir"

//go:generate go test -run TestSpecIsCurrent|TestFrozenVersionsHaveNotChanged -update .

// Module is a verified program. It never changes, and is safe for concurrent use.
type Module ir.Sealed

// Oldest returns the oldest version of the format that can express the module.
func (m *Module) Oldest() Version {
	if m == nil || (*ir.Sealed)(m).Module() == nil {
		return Version(ir.Version10)
	}
	version, _ := ir.Oldest((*ir.Sealed)(m).Module())
	return Version(version)
}

// Version is a version of the format. Later versions compare greater.
type Version uint32

// Current returns the newest version that this release reads and writes.
func Current() Version { return Version(ir.Current()) }

// Versions lists the versions that this release reads and writes, oldest first.
func Versions() []Version {
	versions := make([]Version, len(ir.Versions))
	for i, v := range ir.Versions {
		versions[i] = Version(v)
	}
	return versions
}

// ParseVersion reads a version such as "1.0". It may be newer than Current.
func ParseVersion(text string) (Version, error) {
	v, err := ir.ParseVersion(text)
	return Version(v), err
}

// String returns the version as in "1.0".
func (v Version) String() string { return ir.Version(v).String() }
