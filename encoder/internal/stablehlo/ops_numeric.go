package stablehlo

import (
	"github.com/amber/amber/internal/format/ir"
)

var numericOps = opTable{
	"fft":              {operands: 1, lower: single(fft), doc: "fft"},
	"cholesky":         {operands: 1, types: computedTensors, lower: single(cholesky), doc: "cholesky, between transposes for the upper factor"},
	"triangular_solve": {operands: 2, types: computedTensors, lower: single(triangularSolve), doc: "triangular_solve"},

	"batch_norm_inference": {operands: 5, types: computedTensors, lower: single(batchNormInference), doc: "pointwise ops"},
	"batch_norm_training":  {operands: 3, types: computedTensors, lower: batchNormTraining, doc: "reduce and pointwise ops"},
	"batch_norm_grad":      {operands: 5, types: computedTensors, lower: batchNormGrad, doc: "reduce and pointwise ops"},
}

func fft(c *site) *ir.Value {
	a := &ir.FFT{Kind: ir.FFTKind(c.enum("fft_type", "FFT", "IFFT", "RFFT", "IRFFT")), Lengths: c.ints("fft_length")}
	c.Need(len(a.Lengths) <= 3, "expected at most 3 lengths, found %d", len(a.Lengths))
	return c.Emit(ir.OpFFT, a, c.args[0])
}

func cholesky(c *site) *ir.Value {
	a := c.args[0]
	if c.bool("lower") || a.Rank() < 2 {
		return c.Op(ir.OpCholesky, a)
	}
	// The transpose of a Hermitian matrix is its conjugate, whose lower factor is the transpose of the upper one.
	swap := append(ir.Axes(a.Rank()-2), a.Rank()-1, a.Rank()-2)
	return c.Transpose(c.Op(ir.OpCholesky, c.Transpose(a, swap...)), swap...)
}

func triangularSolve(c *site) *ir.Value {
	mode := c.enum("transpose_a", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT")
	return c.Emit(ir.OpTriangularSolve, &ir.TriangularSolve{
		Left: c.bool("left_side"), Lower: c.bool("lower"), UnitDiagonal: c.bool("unit_diagonal"),
		Transpose: mode > 0, Conjugate: mode == 2 && c.args[0].DType.IsComplex(),
	}, c.args...)
}

// batchNorm is what the three batch norms share: a tensor, and vectors along one of its axes.
type batchNorm struct {
	*site
	x    *ir.Value
	axis int
}

func (c *site) batchNorm(vectors []*ir.Value) batchNorm {
	x, axis := c.args[0], c.int("feature_index")
	c.Need(x.DType.IsFloat(), "expected an operand of floats, found %s", x.Type)
	c.needAxes("feature_index", x.Rank(), []int{axis})
	for _, v := range vectors {
		feature := ir.TensorOf(x.DType, x.Shape[axis])
		c.Need(v.Compatible(feature), "expected a value for each feature, %s, found %s", feature, v.Type)
	}
	return batchNorm{c, x, axis}
}

func (n batchNorm) spread(vector *ir.Value) *ir.Value {
	return n.Broadcast(vector, n.Shape(n.x), []int{n.axis})
}

func (n batchNorm) sum(x *ir.Value) *ir.Value {
	return n.Reduce(ir.OpAdd, x, n.Int(x.DType, 0), ir.Axes(x.Rank(), []int{n.axis})...)
}

func (n batchNorm) mean(x *ir.Value) *ir.Value {
	samples := n.MulSize(ir.Pick(n.Shape(x), ir.Axes(x.Rank(), []int{n.axis}))...)
	return n.Op(ir.OpDiv, n.sum(x), n.Convert(n.SizeValue(samples), x.DType))
}

func (n batchNorm) centered(mean *ir.Value) *ir.Value { return n.Op(ir.OpSub, n.x, n.spread(mean)) }

func (n batchNorm) deviation(variance *ir.Value) *ir.Value {
	return n.Op(ir.OpSqrt, n.Op(ir.OpAdd, variance, n.Float(n.x.DType, n.float("epsilon"))))
}

func (n batchNorm) normalized(centered, variance *ir.Value) *ir.Value {
	return n.Op(ir.OpDiv, centered, n.spread(n.deviation(variance)))
}

func (n batchNorm) output(centered, variance *ir.Value) *ir.Value {
	scale, offset := n.args[1], n.args[2]
	return n.Op(ir.OpAdd, n.Op(ir.OpMul, n.normalized(centered, variance), n.spread(scale)), n.spread(offset))
}

func batchNormInference(c *site) *ir.Value {
	n := c.batchNorm(c.args[1:])
	return n.output(n.centered(c.args[3]), c.args[4])
}

func batchNormTraining(c *site) []*ir.Value {
	n := c.batchNorm(c.args[1:])
	mean := n.mean(n.x)
	centered := n.centered(mean)
	variance := n.mean(c.Op(ir.OpMul, centered, centered))
	return []*ir.Value{n.output(centered, variance), mean, variance}
}

func batchNormGrad(c *site) []*ir.Value {
	n := c.batchNorm(c.args[1:4])
	scale, mean, variance, gradient := c.args[1], c.args[2], c.args[3], c.args[4]
	c.needOneShape(n.x, gradient)
	normalized := n.normalized(n.centered(mean), variance)
	weighted := c.Op(ir.OpMul, gradient, normalized)
	residual := c.Op(ir.OpSub, c.Op(ir.OpSub, gradient, n.spread(n.mean(gradient))), c.Op(ir.OpMul, normalized, n.spread(n.mean(weighted))))
	gain := c.Op(ir.OpDiv, scale, n.deviation(variance))
	return []*ir.Value{c.Op(ir.OpMul, residual, n.spread(gain)), n.sum(weighted), n.sum(gradient)}
}
