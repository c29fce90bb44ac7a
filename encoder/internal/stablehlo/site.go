package stablehlo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
)

// site is one source op on its way into the IR: what a lowering works with.
type site struct {
	*translator
	attrs
	op      *mlir.Op
	args    []*ir.Value // the leaves of the operands
	results []ir.Type   // the declared types of the results' leaves
}

// onlyBlock returns a region's one block, which ends in a return.
func (im *translator) onlyBlock(r *mlir.Region) *mlir.Block {
	im.Need(len(r.Blocks) == 1, "expected a region of one block, found %d", len(r.Blocks))
	block := r.Blocks[0]
	im.Need(len(block.Ops) > 0 && isReturn(terminator(block)), "expected a region that ends in a return")
	return block
}

func terminator(block *mlir.Block) *mlir.Op { return block.Ops[len(block.Ops)-1] }

func isReturn(op *mlir.Op) bool { return strings.HasSuffix(op.Name, ".return") || standard.IsYield(op) }

// shortName returns op's name without its dialect.
func shortName(op *mlir.Op) string {
	_, name, _ := strings.Cut(op.Name, ".")
	return name
}

func returnedTypes(block *mlir.Block) []mlir.Type { return mlir.TypesOf(terminator(block).Operands) }

// lowerBlock appends a block's ops, given the leaves of its arguments, and returns the leaves that it returns.
func (im *translator) lowerBlock(block *mlir.Block, args []*ir.Value) (results []*ir.Value) {
	outer := im.values
	im.values = outer.Inner()
	im.Nested(func() {
		im.needLeaves("region arguments", args, im.leafTypes(mlir.TypesOf(block.Args)...))
		im.bind(block.Args, args)
		for _, op := range block.Ops[:len(block.Ops)-1] {
			im.lower(op)
		}
		im.at(terminator(block))
		results = im.leaves(terminator(block).Operands...)
	})
	im.values = outer
	return results
}

func (im *translator) bind(values []*mlir.Value, leaves []*ir.Value) {
	for _, v := range values {
		n := len(im.leafTypes(v.Type))
		im.values.Define(v, leaves[:n:n])
		leaves = leaves[n:]
	}
}

// leaves returns the tensors that stand for the source values.
func (im *translator) leaves(values ...*mlir.Value) []*ir.Value {
	var all []*ir.Value
	for i, v := range values {
		leaves, ok := im.values.Lookup(v)
		im.Need(ok, "operand %d is used before it is defined", i)
		all = append(all, leaves...)
	}
	return all
}

// lower checks one op against its row of the table and appends its instructions.
func (im *translator) lower(op *mlir.Op) {
	im.at(op)
	im.Need(!isReturn(op), "a return must be the last op of its region")
	def := im.table.find(op.Name)
	im.Need(def != nil, "unknown op")
	if strings.HasPrefix(op.Name, "mhlo.") {
		im.Module.Dialect = "mhlo"
	}
	im.Need(def.operands == variadic || len(op.Operands) == def.operands, "expected %d operands, found %d", def.operands, len(op.Operands))
	im.Need(def.regions == variadic || len(op.Regions) == def.regions, "expected %d regions, found %d", def.regions, len(op.Regions))
	declared := im.leafTypes(mlir.TypesOf(op.Results)...)
	c := &site{im, im.attrsOf(op), op, im.leaves(op.Operands...), declared}
	results := slices.Clone(c.apply(def))
	im.Need(len(results) == len(declared), "expected %d results, found %d", len(results), len(declared))
	for i, v := range results {
		im.Need(v.Compatible(declared[i]), "expected a result of type %s, found %s", v.Type, declared[i])
		results[i] = im.Refine(v, declared[i])
	}
	im.bind(op.Results, results)
}

// apply runs a lowering in the way that its row's type rule asks.
func (c *site) apply(def *opDef) []*ir.Value {
	if def.types == anyValues {
		return def.lower(c)
	}
	for _, v := range slices.Concat(c.op.Operands, c.op.Results) {
		t, ok := v.Type.(*mlir.Tensor)
		c.Need(ok, "expected a tensor, found %s", v.Type)
		if c.tensorType(t).DType == ir.Opaque {
			c.Need(t.Unranked, "%s is not an element type of StableHLO", t.Elem)
			return c.Unreachable(fmt.Sprintf("Amber cannot compute with %s", t), c.results)
		}
	}
	for i := range c.op.Regions {
		for _, t := range slices.Concat(mlir.TypesOf(c.block(i).Args), returnedTypes(c.block(i))) {
			_, ok := t.(*mlir.Tensor)
			c.Need(ok, "expected a region that takes and returns tensors, found %s", t)
		}
	}
	if c.hasHeld(false) {
		held := *def
		held.lower = holding(def.lower)
		def = &held
	}
	if def.types == storedTensors || !c.isQuantized() {
		return def.lower(c)
	}
	return c.applyQuantized(def)
}

// result returns the declared type of an op's only result.
func (c *site) result() ir.Type {
	c.Need(len(c.results) == 1, "expected 1 result, found %d", len(c.results))
	return c.results[0]
}

// needOperands checks the least number of leaves of a variadic op.
func (c *site) needOperands(least int) {
	c.Need(len(c.args) >= least, "expected at least %d operands, found %d", least, len(c.args))
}

// block returns the one block of region i.
func (c *site) block(i int) *mlir.Block { return c.onlyBlock(c.op.Regions[i]) }

// region lowers region i, with the parameters that it declares.
func (c *site) region(i int) *ir.Region { return c.regionOf(c.computationOf(i)) }

// A computation is a region of the op, or a function that it names.
type computation struct {
	source *mlir.Block
	run    ir.Body
}

func (c *site) computationOf(region int) computation {
	return computation{c.block(region), func(args []*ir.Value) []*ir.Value { return c.inline(region, args) }}
}

func (c *site) regionOf(f computation) *ir.Region {
	return c.Region(c.leafTypes(mlir.TypesOf(f.source.Args)...), f.run)
}

// inline appends the ops of region i where the builder stands.
func (c *site) inline(i int, args []*ir.Value) []*ir.Value { return c.lowerBlock(c.block(i), args) }
