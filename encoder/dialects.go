package encoder

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/aten"
	"github.com/amber/amber/encoder/internal/onnx"
	"github.com/amber/amber/encoder/internal/stablehlo"
	"github.com/amber/amber/encoder/internal/tosa"
	"github.com/amber/amber/internal/format/ir"
)

// dialects gives each importer's list of ops.
var dialects = map[string]func() []ir.SourceOp{
	"aten":      aten.Ops,
	"chlo":      func() []ir.SourceOp { return stablehlo.Ops("chlo") },
	"mhlo":      func() []ir.SourceOp { return stablehlo.Ops("mhlo") },
	"onnx":      onnx.Ops,
	"stablehlo": func() []ir.SourceOp { return stablehlo.Ops("stablehlo") },
	"tosa":      tosa.Ops,
}

// SourceOp is an op of a source dialect that Compile takes.
type SourceOp struct {
	Name string `json:"name"`
	// Lowering says what the op becomes.
	Lowering string `json:"lowering,omitempty"`
	// Tags are named as in ATen, such as "pointwise".
	Tags []string `json:"tags,omitempty"`
}

// Dialects lists the names that SourceOps takes.
func Dialects() []string { return slices.Sorted(maps.Keys(dialects)) }

// SourceOps lists, by name, the ops that Compile takes in a dialect such as "stablehlo" or "aten".
func SourceOps(dialect string) ([]SourceOp, error) {
	list := dialects[dialect]
	if list == nil {
		return nil, fmt.Errorf("expected a dialect among %v, found %q", Dialects(), dialect)
	}
	var ops []SourceOp
	for _, op := range list() {
		ops = append(ops, SourceOp{op.Name, op.Lowering, op.Tags.Names()})
	}
	slices.SortFunc(ops, func(a, b SourceOp) int { return strings.Compare(a.Name, b.Name) })
	return ops, nil
}
