// Package stablehlo imports StableHLO, MHLO and CHLO programs.
//
// It reads the generic op tree of package mlir, whether that came from text or
// from a portable artifact, checks each op against the specification, and lowers
// it through the table in table.go.
//
// A source value becomes a list of tensors, its leaves: one for a tensor, those
// of its elements for a tuple, and none for a token, since ordered instructions
// keep their order anyway. A quantized tensor is its stored integers.
package stablehlo

import (
	"errors"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
)

// importer is the state of one import.
type importer struct {
	*ir.Builder
	table    opTable
	module   *mlir.Op
	symbols  map[string]*mlir.Op
	funcs    map[*mlir.Op]*ir.Func
	values   map[*mlir.Value][]*ir.Value
	current  *mlir.Op // the op that errors and warnings are about
	depth    int      // of regions
	shards   int      // see maxShards
	warnings []string
	warned   map[string]bool
}

// Import lowers a module. Each warning is about source that is valid but traps if it runs.
// An error is an *mlir.Error.
func Import(module *mlir.Op) (*ir.Module, []string, error) {
	im := &importer{
		Builder: ir.NewBuilder(),
		table:   allOps(),
		module:  module,
		symbols: map[string]*mlir.Op{},
		funcs:   map[*mlir.Op]*ir.Func{},
		values:  map[*mlir.Value][]*ir.Value{},
		warned:  map[string]bool{},
	}
	im.Module.Dialect = "stablehlo"
	var fault *ir.Error
	if errors.As(im.run(), &fault) {
		return nil, nil, im.located(fault.Message)
	}
	lower.Tidy(im.Module)
	return im.Module, im.warnings, nil
}

func (im *importer) run() (err error) {
	defer ir.Catch(&err)
	im.at(im.module)
	im.need(len(im.module.Regions) == 1 && len(im.module.Regions[0].Blocks) <= 1, "expected a module of one block")
	var functions []*mlir.Op
	for _, block := range im.module.Regions[0].Blocks {
		for _, op := range block.Ops {
			im.at(op)
			name := im.attrsOf(op).stringOr("sym_name", "")
			im.need(name != "" && op.Name != "builtin.module", "expected a function at the top level of the module")
			im.need(im.symbols[name] == nil, "@%s is defined twice", name)
			im.symbols[name] = op
			if op.Name == "func.func" {
				im.declare(op)
				functions = append(functions, op)
			}
		}
	}
	for _, op := range functions {
		im.define(op)
	}
	return nil
}

// at makes op the subject of messages, and the origin of the instructions that follow.
func (im *importer) at(op *mlir.Op) {
	im.current, im.Loc = op, op.Origin()
}

// located places a message in the input. It drops the name that the IR's rules
// put before a message when it only repeats the source op's.
func (im *importer) located(message string) *mlir.Error {
	name := im.current.Name
	if op, rest, ok := strings.Cut(message, ": "); ok && strings.Contains(name, op) {
		message = rest
	}
	return mlir.Errorf(im.current.Pos, "%s: %s", name, message)
}

// need abandons the import unless a constraint holds.
func (im *importer) need(ok bool, format string, args ...any) {
	if !ok {
		im.Failf(format, args...)
	}
}

// warn records a warning at the first place that gives cause for it.
func (im *importer) warn(message string) {
	if !im.warned[message] {
		im.warned[message] = true
		im.warnings = append(im.warnings, im.located(message).Error())
	}
}

// unreachable stands in, with a warning, for valid source that has no meaning here.
func (im *importer) unreachable(reason string, results []ir.Type) []*ir.Value {
	im.warn(reason + "; it traps if it is reached")
	return im.Add(&ir.Instr{Op: ir.OpUnreachable, Attrs: &ir.Unreachable{Message: reason, Results: results}})
}
