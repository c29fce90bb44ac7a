// Package vhlo reads StableHLO programs stored as MLIR bytecode: portable
// artifacts, whose ops are those of the versioned dialect VHLO, and plain
// StableHLO. Either becomes the op tree that the same program has as text.
package vhlo

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/bytecode"
)

// newest is the last version of StableHLO whose ops are all known.
var newest = []int{1, 27, 0}

// Read decodes bytecode and upgrades its ops. An artifact from a later StableHLO
// is read if it uses nothing new; if it does, the error names its version.
func Read(name string, data []byte) (*mlir.Op, error) {
	module, err := bytecode.Read(name, data, dialects...)
	if located := new(*mlir.Error); errors.As(err, located) {
		if v := version(data); slices.Compare(v, newest) > 0 {
			(*located).Msg += fmt.Sprintf("; the artifact is from StableHLO %s, so export it for %s or earlier", dotted(v), dotted(newest))
		}
	}
	if err != nil {
		return nil, err
	}
	Upgrade(module)
	return module, nil
}

// version returns the version that an artifact was written for, or zeros.
func version(data []byte) []int {
	v := make([]int, 3)
	_, _ = fmt.Sscanf(bytecode.Producer(data), "StableHLO_v%d.%d.%d", &v[0], &v[1], &v[2]) // other producers leave zeros
	return v
}

func dotted(v []int) string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(v), "[]"), " ", ".") }
