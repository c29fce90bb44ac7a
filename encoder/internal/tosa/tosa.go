// Package tosa imports TOSA 1.0 programs, earlier ones (legacy.go), and some operators of the 1.1 draft.
//
// It reads the generic op tree of package mlir, and lowers each op through the
// table in table.go, following the specification's pseudocode. An ERROR_IF
// becomes a located error. A REQUIRE becomes a check that traps (require.go),
// unless an interval analysis (interval.go) proves that it holds.
//
// An i48 tensor is held as i64, a quantized one as its stored integers, and a
// shape as a vector of i64.
package tosa

import (
	"strings"

	"github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
)

// Owns reports whether a module holds a TOSA op.
func Owns(module *mlir.Op) bool {
	for op := range module.Nested() {
		if strings.HasPrefix(op.Name, "tosa.") {
			return true
		}
	}
	return false
}

// translator is the state of one import.
type translator struct {
	*importer.Frame
	table     opTable
	funcs     map[string]*ir.Func
	variables map[string]*ir.Variable
	values    *importer.Scope[*mlir.Value, *ir.Value]
	intervals map[*ir.Value]interval
	standard  *standard.Lowerer
	// legacy says that the program is from before TOSA 1.0, when MLIR checked less.
	legacy bool
}

// Import lowers a module. Each warning is about source that is valid but may trap if it runs.
// An error is an *importer.Error.
func Import(module *mlir.Op) (*ir.Module, []string, error) {
	im := &translator{
		Frame:     importer.New(module.Pos.File, "tosa"),
		table:     allOps(),
		funcs:     map[string]*ir.Func{},
		variables: map[string]*ir.Variable{},
		intervals: map[*ir.Value]interval{},
		legacy:    isLegacy(module),
	}
	im.standard = standard.New(im.Frame, module, standard.Outer{
		Type:   func(t mlir.Type) ir.Type { return im.declaredType(t, ir.Type{}) },
		Inline: im.inline,
	})
	return im.Run(func() { im.translate(module) })
}

func (im *translator) translate(module *mlir.Op) {
	mlir.RefuseUnknown(im.Frame, module, im.knows)
	im.at(module)
	im.Need(len(module.Regions) == 1, "expected 1 region, found %d", len(module.Regions))
	functions := map[*mlir.Op]*ir.Func{}
	ops := im.onlyBlock(module.Regions[0]).Ops
	for _, op := range ops {
		if op.Name == "func.func" {
			functions[op] = im.at(op).declare()
		} else {
			im.at(op).Need(op.Name == "tosa.variable" || standard.IsGlobal(op), "expected a function or a variable at the top level of the module")
			im.lower(op)
		}
	}
	for _, op := range ops {
		if f := functions[op]; f != nil {
			im.at(op).define(f)
		}
	}
	lower.Tidy(im.Module)
}

func (im *translator) knows(op *mlir.Op) bool {
	return isTerminator(op) || standard.Knows(op) || im.table[currentName(op)] != nil
}

// at makes op the subject of messages, and the origin of the instructions that follow.
func (im *translator) at(op *mlir.Op) *site {
	im.AtInput(op, op.Origin())
	return &site{translator: im, op: op}
}

func (im *translator) onlyBlock(r *mlir.Region) *mlir.Block {
	im.Need(len(r.Blocks) == 1, "expected a region of one block, found %d", len(r.Blocks))
	return r.Blocks[0]
}

// inline appends the ops of a region, given its arguments, and returns what it yields.
func (im *translator) inline(r *mlir.Region, args []*ir.Value) (results []*ir.Value) {
	block := im.onlyBlock(r)
	last := len(block.Ops) - 1
	im.Need(last >= 0 && isTerminator(block.Ops[last]), "expected a region that ends in tosa.yield or return")
	outer := im.values
	im.values = outer.Inner()
	im.Nested(func() {
		im.bind("region argument", block.Args, args)
		for _, op := range block.Ops[:last] {
			im.lower(op)
		}
		results = im.at(block.Ops[last]).operands()
	})
	im.values = outer
	return results
}

func isTerminator(op *mlir.Op) bool {
	return op.Name == "tosa.yield" || op.Name == "func.return" || standard.IsYield(op)
}

// bind checks lowered values against the source values that they stand for, and records them.
func (im *translator) bind(what string, declared []*mlir.Value, lowered []*ir.Value) {
	im.Need(len(declared) == len(lowered), "expected %d %ss, found %d", len(lowered), what, len(declared))
	for i, v := range lowered {
		t := im.declaredType(declared[i].Type, v.Type)
		im.Need(v.Compatible(t), "expected a %s of type %s, found %s", what, v.Type, declared[i].Type)
		if v.DType.IsInteger() {
			im.bounded(v, im.elementOf(declared[i].Type).limits())
		}
		im.values.Define(declared[i], im.Refine(v, t))
	}
}

// lower checks one op against its row of the table and appends its instructions.
func (im *translator) lower(op *mlir.Op) {
	c := im.at(op)
	im.Need(!isTerminator(op), "expected it as the last op of its region")
	if standard.Knows(op) {
		im.bind("result", op.Results, im.standard.Lower(op, c.operands()))
		return
	}
	c.upgrade()
	op = c.op
	def, known := im.table[currentName(op)]
	im.Need(known && strings.Contains(op.Name, "."), "unknown op in a TOSA program")
	least, variadic := ir.Arity(def.operands)
	im.Need(len(op.Operands) == least || variadic && len(op.Operands) > least, "expected operands (%s), found %d", def.operands, len(op.Operands))
	im.Need(len(op.Regions) == def.regions, "expected %d regions, found %d", def.regions, len(op.Regions))
	c.def, c.args = def, lower.Arrays(im.Builder, c.operands())
	if def.takes != 0 {
		c.operand(0, def.takes)
	}
	im.bind("result", op.Results, def.lower(c))
}
