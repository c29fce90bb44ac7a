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
	"sync"

	"github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
)

// translator is the state of one import.
type translator struct {
	*importer.Frame
	table   opTable
	module  *mlir.Op
	symbols map[string]*mlir.Op
	funcs   map[*mlir.Op]*ir.Func
	values  *importer.Scope[*mlir.Value, []*ir.Value]

	standard *standard.Lowerer
	// graph links the module's values to their ops. Few programs need it.
	graph func() *mlir.Graph
	// inCombiner is set while a region is lowered several times over.
	inCombiner bool

	devices    int               // that the whole program runs on; see gspmd.go
	inGrid     map[*mlir.Op]bool // the manual computations that are within another
	textMeshes mlir.Dict
	shards     int // see maxShards
}

// Import lowers a module. Each warning is about source that is valid but traps if it runs.
// An error is an *importer.Error.
func Import(module *mlir.Op) (*ir.Module, []string, error) {
	im := &translator{
		Frame:   importer.New(module.Pos.File, "stablehlo"),
		table:   allOps(),
		module:  module,
		symbols: map[string]*mlir.Op{},
		funcs:   map[*mlir.Op]*ir.Func{},
		graph:   sync.OnceValue(func() *mlir.Graph { return mlir.GraphOf(module) }),
	}
	im.standard = standard.New(im.Frame, module, standard.Outer{
		Type:   im.leafType,
		Inline: func(r *mlir.Region, args []*ir.Value) []*ir.Value { return im.lowerBlock(im.onlyBlock(r), args) },
	})
	return im.Run(im.translate)
}

func (im *translator) translate() {
	im.at(im.module)
	im.Need(len(im.module.Regions) == 1 && len(im.module.Regions[0].Blocks) <= 1, "expected a module of one block")
	var functions []*mlir.Op
	for _, block := range im.module.Regions[0].Blocks {
		for _, op := range block.Ops {
			im.at(op)
			name := im.attrsOf(op).stringOr("sym_name", "")
			im.Need(name != "" && op.Name != "builtin.module", "expected a function at the top level of the module")
			im.Need(im.symbols[name] == nil, "@%s is defined twice", name)
			im.symbols[name] = op
			if op.Name == "func.func" {
				im.declare(op)
				functions = append(functions, op)
			} else if standard.IsGlobal(op) {
				im.standard.Lower(op, nil)
			}
		}
	}
	mlir.RefuseUnknown(im.Frame, im.module, im.knows)
	im.devices = im.wholeProgramDevices()
	if im.devices > 1 {
		im.hideCalledFunctions()
	}
	im.inGrid = im.nestedComputations()
	for _, op := range functions {
		im.define(op)
	}
	lower.Tidy(im.Module)
}

// at makes op the subject of messages, and the origin of the instructions that follow.
func (im *translator) at(op *mlir.Op) { im.AtInput(op, op.Origin()) }

func (im *translator) knows(op *mlir.Op) bool {
	isSymbol := op.Attrs.Get("sym_name") != nil
	return isSymbol || isReturn(op) || im.table.find(op.Name) != nil
}
