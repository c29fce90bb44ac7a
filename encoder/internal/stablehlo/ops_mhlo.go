package stablehlo

import (
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// mhloOps are those that StableHLO lacks.
var mhloOps = opTable{
	"mhlo.add_dependency": {operands: 2, types: anyValues, lower: addDependency, doc: "nothing"},
	"mhlo.copy":           {operands: 1, types: anyValues, lower: identity, doc: "nothing: values never change"},
	"mhlo.dequantize":     {operands: 1, lower: single(mhloDequantize), doc: "repack and pointwise ops"},
	"mhlo.domain":         {operands: 1, types: anyValues, lower: domain, doc: "nothing"},
	"mhlo.fusion":         {operands: variadic, regions: 1, types: anyValues, lower: fusion, doc: "its region; the planner chooses what to fuse"},
	"mhlo.topk":           {operands: 1, lower: func(c *site) []*ir.Value { return c.topK(ir.Static(c.int("k"))) }, doc: "top_k"},
}

func addDependency(c *site) []*ir.Value {
	c.Need(isToken(c.op.Operands[1].Type), "expected a token, found %s", c.op.Operands[1].Type)
	c.needTypes("a result", c.resultTypes(), c.operandTypes()[:1])
	return c.args
}

func domain(c *site) []*ir.Value {
	c.enum("kind", "sharding")
	return identity(c)
}

func fusion(c *site) []*ir.Value {
	if c.has("fusion_kind") {
		c.enum("fusion_kind", "kLoop", "kInput", "kOutput", "kCustom")
	}
	c.checkAliases()
	c.needTypes("region parameters", mlir.TypesOf(c.block(0).Args), c.operandTypes())
	c.needTypes("region results", returnedTypes(c.block(0)), c.resultTypes())
	return c.inline(0, c.args)
}

// mhloDequantize unpacks 32-bit words, high piece first, and maps the pieces' range onto [min_range, max_range] in bf16.
func mhloDequantize(c *site) *ir.Value {
	c.enum("mode", "MIN_COMBINED")
	x, piece := c.args[0], tensor.U8
	c.Need(x.DType.IsInteger() && x.DType.Bits() == 32 && x.Rank() > 0, "expected at least a vector of 32-bit integers, found %s", x.Type)
	if c.bool("is_16bits") {
		piece = tensor.U16
	}
	shape := c.Shape(x)
	shape[x.Rank()-1] = c.MulSize(shape[x.Rank()-1], ir.Static(32/piece.Bits()))
	pieces := c.Reshape(c.Reverse(c.Bitcast(x, piece), x.Rank()), shape)
	low, high := c.float("min_range"), c.float("max_range")
	step := c.Float(tensor.BF16, (high-low)/float64(int(1)<<piece.Bits()-1))
	result := c.Op(ir.OpAdd, c.Op(ir.OpMul, c.Convert(pieces, tensor.BF16), step), c.Float(tensor.BF16, low))
	axes := ir.Axes(x.Rank())
	if c.bool("transpose_output") {
		slices.Reverse(axes)
	}
	return c.Transpose(result, axes...)
}
