// Package tosa imports TOSA 1.0 programs, and some operators of the 1.1 draft.
//
// It reads the generic op tree of package mlir, and lowers each op through the
// table in table.go, following the specification's pseudocode. An ERROR_IF
// becomes a located error. A REQUIRE becomes a check that traps (require.go),
// unless an interval analysis (interval.go) proves that it holds.
//
// An i48 tensor is held as i64, a quantized one as its stored integers, and a
// shape as a constant vector.
package tosa

import (
	"errors"
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
)

// Owns reports whether op is a TOSA op or holds one.
func Owns(op *mlir.Op) bool {
	for _, r := range op.Regions {
		for _, block := range r.Blocks {
			if slices.ContainsFunc(block.Ops, Owns) {
				return true
			}
		}
	}
	return strings.HasPrefix(op.Name, "tosa.")
}

// importer is the state of one import.
type importer struct {
	*ir.Builder
	table     opTable
	funcs     map[string]*ir.Func
	variables map[string]*ir.Variable
	values    map[*mlir.Value]*ir.Value
	intervals map[*ir.Value]interval
	current   *mlir.Op // the op that errors and warnings are about
	depth     int      // of regions
	warnings  []string
	warned    map[string]bool
}

// Import lowers a module. Each warning is about source that is valid but may trap if it runs.
// An error is an *mlir.Error.
func Import(module *mlir.Op) (*ir.Module, []string, error) {
	im := &importer{
		Builder:   ir.NewBuilder(),
		table:     allOps(),
		funcs:     map[string]*ir.Func{},
		variables: map[string]*ir.Variable{},
		values:    map[*mlir.Value]*ir.Value{},
		intervals: map[*ir.Value]interval{},
		warned:    map[string]bool{},
	}
	im.Module.Dialect = "tosa"
	var fault *ir.Error
	if errors.As(im.module(module), &fault) {
		return nil, nil, im.located(fault.Message)
	}
	lower.Tidy(im.Module)
	return im.Module, im.warnings, nil
}

func (im *importer) module(module *mlir.Op) (err error) {
	defer ir.Catch(&err)
	im.at(module)
	im.need(len(module.Regions) == 1, "expected 1 region, found %d", len(module.Regions))
	functions := map[*mlir.Op]*ir.Func{}
	ops := im.onlyBlock(module.Regions[0]).Ops
	for _, op := range ops {
		if op.Name == "func.func" {
			functions[op] = im.at(op).declare()
		} else {
			im.at(op).need(op.Name == "tosa.variable", "expected a function or a variable at the top level of the module")
			im.lower(op)
		}
	}
	for _, op := range ops {
		if f := functions[op]; f != nil {
			im.at(op).define(f)
		}
	}
	return nil
}

// at makes op the subject of messages, and the origin of the instructions that follow.
func (im *importer) at(op *mlir.Op) *site {
	im.current, im.Loc = op, op.Origin()
	return &site{importer: im, op: op}
}

func (im *importer) located(message string) *mlir.Error {
	return mlir.Errorf(im.current.Pos, "%s: %s", im.current.Name, message)
}

// need abandons the import unless a constraint holds.
func (im *importer) need(ok bool, format string, args ...any) {
	if !ok {
		im.Failf(format, args...)
	}
}

func (im *importer) onlyBlock(r *mlir.Region) *mlir.Block {
	im.need(len(r.Blocks) == 1, "expected a region of one block, found %d", len(r.Blocks))
	return r.Blocks[0]
}

// inline appends the ops of a region, given its arguments, and returns what it yields.
func (im *importer) inline(r *mlir.Region, args []*ir.Value) []*ir.Value {
	owner, block := im.current, im.onlyBlock(r)
	im.depth++
	im.need(im.depth < ir.MaxNesting-maxLoweredNesting, "regions are nested beyond the limit of %d", ir.MaxNesting-maxLoweredNesting)
	last := len(block.Ops) - 1
	im.need(last >= 0 && isTerminator(block.Ops[last]), "expected a region that ends in tosa.yield or return")
	im.bind("region argument", block.Args, args)
	for _, op := range block.Ops[:last] {
		im.lower(op)
	}
	results := im.at(block.Ops[last]).operands()
	im.depth--
	im.at(owner)
	return results
}

// maxLoweredNesting is the depth of the regions that a lowering may add.
const maxLoweredNesting = 4

func isTerminator(op *mlir.Op) bool { return op.Name == "tosa.yield" || op.Name == "func.return" }

// bind checks lowered values against the source values that they stand for, and records them.
func (im *importer) bind(what string, declared []*mlir.Value, lowered []*ir.Value) {
	im.need(len(declared) == len(lowered), "expected %d %ss, found %d", len(lowered), what, len(declared))
	for i, v := range lowered {
		t := im.declaredType(declared[i].Type, v.Type)
		im.need(v.Compatible(t), "expected a %s of type %s, found %s", what, v.Type, declared[i].Type)
		if v.DType.IsInteger() {
			im.bounded(v, im.elementOf(declared[i].Type).limits())
		}
		im.values[declared[i]] = im.Refine(v, t)
	}
}

// lower checks one op against its row of the table and appends its instructions.
func (im *importer) lower(op *mlir.Op) {
	c := im.at(op)
	im.need(!isTerminator(op), "expected it as the last op of its region")
	c.refuseLegacy()
	def, known := im.table[strings.TrimPrefix(op.Name, "tosa.")]
	im.need(known && strings.Contains(op.Name, "."), "unknown op in a TOSA program")
	least, variadic := ir.Arity(def.operands)
	im.need(len(op.Operands) == least || variadic && len(op.Operands) > least, "expected operands (%s), found %d", def.operands, len(op.Operands))
	im.need(len(op.Regions) == def.regions, "expected %d regions, found %d", def.regions, len(op.Regions))
	c.def, c.args = def, lower.Arrays(im.Builder, c.operands())
	if def.takes != 0 {
		c.operand(0, def.takes)
	}
	im.bind("result", op.Results, def.lower(c))
}
