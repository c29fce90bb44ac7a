package stablehlo

import (
	"math"
	"math/bits"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// An infoRule gives LAPACK's info for each matrix, from a routine's other results. The IR's ops report failure with NaN alone.
type infoRule func(c *call, results []*ir.Value) lower.Array

// masksOnly reports whether a value only decides where NaN replaces results, which is all that JAX does with
// info. A factorization that fails is NaN already, so such an info may as well be 0, which costs nothing.
func (c *call) masksOnly(v *mlir.Value, depth int) bool {
	for _, user := range c.graph().Uses[v] {
		switch shortName(user) {
		case "select":
			if len(user.Operands) != 3 || user.Operands[0] != v || !c.isNaN(user.Operands[2]) {
				return false
			}
		default:
			passesOn := slices.Contains([]string{"compare", "broadcast_in_dim", "dynamic_broadcast_in_dim"}, shortName(user))
			canFollow := passesOn && len(user.Results) == 1 && depth < maxMaskDepth
			if !canFollow || !c.masksOnly(user.Results[0], depth+1) {
				return false
			}
		}
	}
	return true
}

// maxMaskDepth is the length of JAX's chain from info to a select: a compare and two broadcasts.
const maxMaskDepth = 3

// isNaN reports whether v is a constant NaN, or a broadcast of one.
func (c *call) isNaN(v *mlir.Value) bool {
	def := c.graph().Def[v]
	if def != nil && len(def.Operands) > 0 && slices.Contains([]string{"broadcast_in_dim", "dynamic_broadcast_in_dim"}, shortName(def)) {
		def = c.graph().Def[def.Operands[0]]
	}
	if def == nil {
		return false
	}
	dense, ok := def.Attrs.Get("value").(*mlir.Dense)
	if !ok || !dense.Splat {
		return false
	}
	part := scalar.Part(mlir.Storage(dense.Type.Elem))
	return part.IsFloat() && math.IsNaN(scalar.Float(part, scalar.Get(part, dense.Data, 0)))
}

// wantsInfo reports whether the program looks at result i.
func (c *call) wantsInfo(i int) bool {
	if len(c.op.Results) != len(c.results) { // they are in a tuple
		return i < len(c.results)
	}
	return i < len(c.results) && !c.masksOnly(c.op.Results[i], 0)
}

// failsWith is the rule of an iteration, which has failed if the vectors that are one of its results hold NaN.
func failsWith(code, result int) infoRule {
	return func(c *call, results []*ir.Value) lower.Array {
		return c.Array(results[result]).IsNaN().Reduce(ir.OpOr, -1).To(tensor.I32).Mul(code)
	}
}

// firstZeroPivot is the rule of getrf.
func firstZeroPivot(c *call, results []*ir.Value) lower.Array {
	lu := c.Array(results[0])
	isZeroPivot := c.Array(c.triangle(lu.Value, ir.EQ, 0)).And(lu.Eq(0))
	const none = math.MaxInt32
	first := isZeroPivot.Where(lu.Positions(-1).To(tensor.I32).Add(1), none).Reduce(ir.OpMin, -2, -1)
	return first.Eq(none).Where(0, first)
}

// whereNaN returns 0 for each of the matrices unless one holds NaN, and else what search finds.
func (c *call) whereNaN(matrices lower.Array, search func() lower.Array) lower.Array {
	failed := matrices.IsNaN().Reduce(ir.OpOr, -2, -1)
	return c.Array(c.If(failed.ReduceAll(ir.OpOr).Value,
		func([]*ir.Value) []*ir.Value { return []*ir.Value{failed.Where(search().To(tensor.I32), 0).Value} },
		func([]*ir.Value) []*ir.Value { return []*ir.Value{failed.To(tensor.I32).Value} })[0])
}

// firstIndefiniteMinor is the rule of potrf. It finds the order of the largest leading minor that has a factor, bit by bit.
func firstIndefiniteMinor(c *call, results []*ir.Value) lower.Array {
	a := c.Array(c.lowerTriangle(c.args[0]))
	return c.whereNaN(c.Array(c.diagonal(results[0], 0)).Unsqueeze(-1), func() lower.Array {
		identity := c.Array(c.triangle(a.Value, ir.EQ, 0)).To(a.DType)
		ring := a.Positions(-1).Max(a.Positions(-2))
		highest := int64(1) << 20 // no larger matrix fits in memory
		if n := a.Shape[a.Rank()-1]; n != ir.Dynamic {
			highest = int64(1) << bits.Len(uint(n))
		}
		bit := lower.Scalar(c.Builder, tensor.I64, highest)
		order := bit.Like(0).Expand(a.Sizes()[:a.Rank()-2]...)
		final := c.While([]*ir.Value{bit.Value, order.Value},
			func(state []*ir.Value) *ir.Value { return c.Array(state[0]).Gt(0).Value },
			func(state []*ir.Value) []*ir.Value {
				bit, order := c.Array(state[0]), c.Array(state[1])
				trial := order.Add(bit)
				minor := ring.Lt(trial.Across(a, -2, -1)).Where(a, identity)
				fails := c.Array(c.Op(ir.OpCholesky, minor.Value)).IsNaN().Reduce(ir.OpOr, -2, -1)
				return []*ir.Value{bit.Div(2).Value, fails.Where(order, trial).Value}
			})
		return c.Array(final[1]).Add(1)
	})
}

// firstZeroInElimination is the rule of gtsv. It repeats the elimination, of which it keeps the current row alone.
func firstZeroInElimination(c *call, results []*ir.Value) lower.Array {
	return c.whereNaN(c.Array(results[3]), func() lower.Array {
		// With a row of zeros after the last, every row is treated alike.
		var bands [3]lower.Array
		for i := range bands {
			bands[i] = c.Array(c.args[i]).Pad(-1, ir.Static(0), ir.Static(1), 0)
		}
		size := func(x lower.Array) lower.Array { return x.Real().Abs().Add(x.Imag().Abs()) }
		row := lower.Scalar(c.Builder, tensor.I64, 1)
		diagonal, upper := bands[1].At(-1, 0), bands[2].At(-1, 0)
		initial := lower.Values([]lower.Array{row, diagonal, upper, row.Like(0).Expand(diagonal.Sizes()...)})
		final := c.While(initial,
			func(state []*ir.Value) *ir.Value { return c.Array(state[0]).Lt(bands[0].Dim(-1)).Value },
			func(state []*ir.Value) []*ir.Value {
				row, diagonal, upper, info := c.Array(state[0]), c.Array(state[1]), c.Array(state[2]), c.Array(state[3])
				next := func(band int) lower.Array { return bands[band].Block(-1, row, ir.Static(1)).Squeeze(-1) }
				swapped := size(next(0)).Gt(size(diagonal))
				info = info.Eq(0).And(diagonal.Eq(0)).And(swapped.Not()).Where(row, info)
				factor := swapped.Where(diagonal.Div(next(0)), next(0).Div(diagonal))
				diagonal = swapped.Where(upper.Sub(factor.Mul(next(1))), next(1).Sub(factor.Mul(upper)))
				upper = swapped.Where(factor.Mul(next(2)).Neg(), next(2))
				return lower.Values([]lower.Array{row.Add(1), diagonal, upper, info})
			})
		return c.Array(final[3])
	})
}
