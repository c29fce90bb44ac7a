package stablehlo

import (
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
)

func (im *translator) checkQuantized(t *mlir.Tensor, q *mlir.Quantized) {
	storage, expressed := q.Storage.DType(), q.Expressed.DType()
	im.Need(storage.IsInteger() && storage.Bits() <= 32, "expected a storage type of 2, 4, 8, 16 or 32 bits, found %s", q.Storage)
	im.Need(expressed.IsFloat(), "expected a floating-point expressed type, found %s", q.Expressed)
	low, high := scalar.Range(storage)
	im.Need(low <= q.Min && q.Min < q.Max && q.Max <= int64(high), "%s cannot store the range from %d to %d", q.Storage, q.Min, q.Max)
	least := scalar.Float(expressed, 1)
	for i, scale := range q.Scales {
		im.Need(scale >= least && !math.IsInf(scalar.Float(expressed, scalar.FromFloat(expressed, scale)), 0),
			"expected a scale that is positive and finite in %s, found %g", expressed, scale)
		im.Need(q.Min <= q.ZeroPoints[i] && q.ZeroPoints[i] <= q.Max, "expected a zero point from %d to %d, found %d", q.Min, q.Max, q.ZeroPoints[i])
	}
	if q.Axis >= 0 && !t.Unranked {
		im.Need(q.Axis < len(t.Shape), "quantized axis %d is out of range for rank %d", q.Axis, len(t.Shape))
		size := t.Shape[q.Axis]
		im.Need(size == mlir.Dynamic || size == int64(len(q.Scales)), "expected %d scales for axis %d, found %d", size, q.Axis, len(q.Scales))
	}
}

// quantizations returns the quantized element types among the operands and the results.
func (c *site) quantizations() []*mlir.Quantized {
	var all []*mlir.Quantized
	for _, v := range slices.Concat(c.op.Operands, c.op.Results) {
		if q := standard.Quantization(v.Type); q != nil {
			all = append(all, q)
		}
	}
	return all
}

func (c *site) isQuantized() bool { return len(c.quantizations()) > 0 }

// needQuantizedAlike checks that the quantized types differ at most in their scales and zero points.
func (c *site) needQuantizedAlike() {
	all := c.quantizations()
	for _, q := range all {
		c.Need(q.Storage == all[0].Storage && q.Expressed == all[0].Expressed,
			"expected one storage type and one expressed type, found %s and %s", all[0], q)
	}
}

func (c *site) needQuantizedPerTensor() {
	for _, q := range c.quantizations() {
		c.Need(q.Axis < 0, "expected quantization per tensor, found %s", q)
	}
}

// applyQuantized runs a lowering that knows nothing of quantization.
func (c *site) applyQuantized(def *opDef) []*ir.Value {
	all := c.quantizations()
	c.Need(def.types != plainTensors, "expected tensors that are not quantized, found elements of type %s", all[0])
	c.needQuantizedPerTensor()
	alike := !slices.ContainsFunc(all, func(q *mlir.Quantized) bool { return !mlir.SameType(q, all[0]) })
	if def.types == reducedTensors || def.types == movedTensors && alike {
		return def.lower(c)
	}
	return c.throughFloats(def.lower)
}

// throughFloats gives an op the specification's meaning for quantized tensors:
// dequantize the operands, compute, and quantize the results.
func (c *site) throughFloats(lower lowering) []*ir.Value {
	inner := *c
	inner.args, inner.results = slices.Clone(c.args), slices.Clone(c.results)
	for i, v := range c.op.Operands {
		inner.args[i] = standard.Dequantize(c.Builder, c.args[i], standard.Quantization(v.Type))
	}
	for i, v := range c.op.Results {
		if q := standard.Quantization(v.Type); q != nil {
			inner.results[i].DType = q.Expressed.DType()
		}
	}
	results := slices.Clone(lower(&inner))
	c.needLeaves("results", results, inner.results)
	for i, v := range c.op.Results {
		results[i] = standard.Quantize(c.Builder, results[i], standard.Quantization(v.Type))
	}
	return results
}
