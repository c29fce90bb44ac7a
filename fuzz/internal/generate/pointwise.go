package generate

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

func pointwiseMakers() []maker {
	return []maker{
		{weight: 50, make: single((*generator).pointwise)},
		{weight: 24, make: single((*generator).arithmetic)},
		{weight: 8, make: single((*generator).selection)},
		{weight: 8, make: single(func(g *generator, x *ir.Value) *ir.Value { return g.Convert(x, g.dtype()) })},
		{weight: 3, make: single((*generator).bitcast)},
		{weight: 1, make: single((*generator).reducePrecision)},
		{weight: 2, make: single((*generator).mapped)},
	}
}

// plainPointwise lists the pointwise ops without attributes whose operands are alike, so a new row of the table joins by itself.
var plainPointwise = slices.DeleteFunc(ir.Ops(), func(op ir.Op) bool {
	return !op.Has(ir.Pointwise) || op.Info().Attrs != nil || op == ir.OpSelect
})

// exactPointwise lists ops that no rewrite rounds differently.
var exactPointwise = []ir.Op{ir.OpMax, ir.OpMin, ir.OpNeg, ir.OpFloor, ir.OpSign}

func (g *generator) pointwise(x *ir.Value) *ir.Value { return g.anyOf(plainPointwise, x) }

func (g *generator) arithmetic(x *ir.Value) *ir.Value {
	return g.anyOf([]ir.Op{ir.OpAdd, ir.OpAdd, ir.OpMul, ir.OpMul, ir.OpSub, ir.OpDiv, ir.OpMax, ir.OpNeg}, x)
}

// anyOf applies one of the ops that takes x, or returns x if it finds none.
func (g *generator) anyOf(ops []ir.Op, x *ir.Value) *ir.Value {
	for range 10 {
		op := choose(g, ops...)
		arity, _ := ir.Arity(op.Info().Operands)
		args := slices.Repeat([]*ir.Value{x}, arity)
		if _, err := ir.Infer(&ir.Instr{Op: op, Args: args}); err != nil || g.StableHLO && (!inStableHLO(op, x.DType) || isMissimplified(op, x)) {
			continue
		}
		if arity == 2 {
			args[g.IntN(2)] = g.operand(x)
		}
		return g.apply(op, args...)
	}
	return x
}

// apply keeps a computed exponent from a negative base. The power would be NaN unless rounding made the exponent whole.
func (g *generator) apply(op ir.Op, args ...*ir.Value) *ir.Value {
	if op == ir.OpPow && args[0].DType.IsFloat() && args[1].Def != nil && !args[1].Is(ir.OpConstant) {
		args[0] = g.Op(ir.OpAbs, args[0])
	}
	return g.Op(op, args...)
}

func inStableHLO(op ir.Op, dtype tensor.DType) bool {
	switch op {
	case ir.OpAbs, ir.OpSign:
		return !dtype.IsUnsigned()
	case ir.OpAdd:
		return dtype != tensor.Bool // XLA folds true + true to false
	case ir.OpLeadingZeros:
		return dtype.IsUnsigned() || dtype == tensor.I64 // XLA miscounts those of a negative constant
	case ir.OpPow:
		return dtype.IsFloat() // XLA looks at the low bits of an integer exponent only
	}
	return op != ir.OpComplex
}

// isMissimplified reports whether XLA wrongly takes x to be positive: a square that wraps, or a power of a negative number.
func isMissimplified(op ir.Op, x *ir.Value) bool {
	return op == ir.OpAbs && x.Is(ir.OpMul) && x.DType.IsInteger() || op == ir.OpLog && x.Is(ir.OpPow)
}

// operand returns a partner for x: a tensor like it, a scalar, or a number that rewrites look for.
func (g *generator) operand(x *ir.Value) *ir.Value {
	switch g.IntN(6) {
	case 0:
		return g.Float(x.DType, choose(g, 0, 1, 1, -1, 2, 0.5, 3, 7, 8, 31))
	case 1:
		return g.like(x.DType)
	}
	return g.twin(x)
}

func (g *generator) comparison(x *ir.Value) *ir.Value {
	a, y := &ir.Compare{Direction: ir.Direction(g.IntN(6)), Total: x.DType.IsFloat() && g.oneIn(6)}, g.operand(x)
	if a.Total {
		x, y = g.withoutNaN(x), g.withoutNaN(y)
	}
	return g.Emit(ir.OpCompare, a, x, y)
}

func (g *generator) selection(x *ir.Value) *ir.Value {
	switch g.IntN(4) {
	case 0:
		return g.comparison(x)
	case 1:
		return g.Select(g.like(tensor.Bool), x, g.operand(x))
	}
	return g.Select(g.comparison(x), g.operand(x), x)
}

func (g *generator) bitcast(x *ir.Value) *ir.Value {
	to := g.dtype()
	if g.oneIn(2) {
		to = g.dtypeWhere(func(to tensor.DType) bool { return to.Bits() == x.DType.Bits() })
	}
	if g.StableHLO && (!to.IsInteger() || x.DType == tensor.Bool) { // XLA flushes the subnormals that small integers become
		return nil
	}
	if x.DType.IsFloat() && to.IsFloat() && to.Bits() < x.DType.Bits() { // rounding would decide which pieces are NaN
		return nil
	}
	if pieces := to.Bits() / x.DType.Bits(); pieces > 1 {
		x = g.like(x.DType, append(slices.Clone(x.Shape), pieces)...)
	}
	return g.Bitcast(g.withoutNaN(x), to)
}

func (g *generator) reducePrecision(x *ir.Value) *ir.Value {
	return g.Emit(ir.OpReducePrecision, &ir.ReducePrecision{ExponentBits: g.between(2, 11), MantissaBits: g.between(1, 24)}, x)
}

func (g *generator) mapped(x *ir.Value) *ir.Value {
	apply := g.scalarRegion([]tensor.DType{x.DType, x.DType})
	return g.Add(&ir.Instr{Op: ir.OpMap, Args: []*ir.Value{x, g.twin(x)}, Regions: []*ir.Region{apply}})[0]
}

// scalarRegion returns a region that computes one scalar like its first parameter. Floats get
// exact ops only, as a kernel runs the region out of sight of whoever estimates rounding.
func (g *generator) scalarRegion(params []tensor.DType) *ir.Region {
	types := make([]ir.Type, len(params))
	for i, dtype := range params {
		types[i].DType = dtype
	}
	ops := plainPointwise
	if params[0].IsFloat() || params[0].IsComplex() {
		ops = exactPointwise
	}
	var captured []*ir.Value
	if !g.StableHLO && g.oneIn(5) {
		captured = append(captured, g.like(params[0]))
	}
	return g.Region(types, func(params []*ir.Value) []*ir.Value {
		defer g.nest()()
		g.pool, g.closed = slices.Concat(captured, params), true
		result := choose(g, params...)
		for range g.IntN(4) {
			switch {
			case g.oneIn(4):
				result = g.Select(g.comparison(g.pick()), result, g.pick())
			case g.oneIn(8) && !g.StableHLO:
				result = g.If(g.comparison(result), returning(g.pick()), returning(result))[0]
			default:
				result = g.anyOf(ops, result)
			}
			g.pool = append(g.pool, result)
		}
		return []*ir.Value{result}
	})
}

func returning(values ...*ir.Value) ir.Body { return func([]*ir.Value) []*ir.Value { return values } }
