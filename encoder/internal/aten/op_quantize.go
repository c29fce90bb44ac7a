package aten

import (
	"cmp"
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// Quantized exports hold plain integers, and convert them with the operators of quantized_decomposed and torchao.
// A dequantized weight is spelled as its converted integers, less a zero point, times a scale, which the VM recognises.
var quantizationOps = table{
	"quantize_per_tensor":    func(c *call) any { return c.quantize(c.perTensor()) },
	"dequantize_per_tensor":  func(c *call) any { return c.dequantize(c.perTensor()) },
	"quantize_per_channel":   func(c *call) any { return c.quantize(c.perAxisGrid()) },
	"dequantize_per_channel": func(c *call) any { return c.dequantize(c.perAxisGrid()) },

	"quantize_per_token quantize_per_channel_group":     func(c *call) any { return c.quantizeShifted(c.perGroup()) },
	"dequantize_per_token dequantize_per_channel_group": func(c *call) any { return c.dequantize(c.perGroup()) },

	"quantize_affine":   func(c *call) any { return c.quantize(c.perBlock()) },
	"dequantize_affine": func(c *call) any { return c.dequantize(c.perBlock()) },

	"fake_quantize_per_tensor_affine fake_quantize_per_tensor_affine_cachemask": func(c *call) any { return c.fakeQuantize(c.perTensor()) },
	"fake_quantize_per_channel_affine fake_quantize_per_channel_affine_cachemask fake_quant_per_channel": func(c *call) any {
		return c.fakeQuantize(c.perAxisGrid())
	},

	"choose_qparams choose_qparams_symmetric": chooseTensorGrid,
	"choose_qparams_affine":                   chooseBlockGrid,
	"choose_qparams_per_token": func(c *call) any {
		scale := c.inexact().Abs().Reduce(ir.OpMax, -1).Unsqueeze(-1).Max(1e-5).Div(math.MaxInt8)
		return each([]array{scale, scale.Filled(0)}, func(x array) value {
			return unrecorded(x.To(either(c.self().DType == tensor.F16, tensor.F32, c.self().DType)))
		})
	},
	"choose_qparams_per_token_asymmetric _choose_qparams_per_token_asymmetric_impl": chooseTokenGrid,
}

// A grid is self, with its axes split so that a scale and a zero point broadcast over it. The zero point may be absent.
type grid struct {
	x, scale, zeroPoint array
	// float is the type that PyTorch's arithmetic on self and the scale is rounded to.
	float tensor.DType
}

// grid gives the scales and the zero points a shape.
func (c *call) grid(x array, sizes ...ir.Size) grid {
	g := grid{x: x, scale: c.tensor("scale", "scales").Reshape(sizes...)}
	g.float = c.promoted(floats, c.args[0], c.arg("scale", "scales"))
	zeroPoint := c.tensor("zero_point", "zero_points")
	if none := !zeroPoint.Present() || c.is("zero_point", 0) || slices.Contains(zeroPoint.Shape, 0); !none {
		g.zeroPoint = zeroPoint.Reshape(sizes...)
	}
	return g
}

func (c *call) perTensor() grid {
	g := c.grid(c.self())
	g.float = tensor.F32 // the scale is read as a Python number
	return g
}

func (c *call) perAxisGrid() grid {
	x := c.self()
	sizes := slices.Repeat([]ir.Size{one}, x.Rank())
	sizes[x.Axis(c.int("axis"))] = x.Dim(c.int("axis"))
	g := c.grid(x, sizes...)
	g.float = promote(tensor.F32, g.float)
	return g
}

// perGroup has a grid for each run of group_size elements on the last axis, or for each whole row.
func (c *call) perGroup() grid {
	x := c.self()
	length := x.Dim(-1)
	if c.has("group_size") {
		length = c.MinSize(length, c.size("group_size"))
		x = x.Unflatten(-1, c.DivSize(x.Dim(-1), length), length)
	}
	return c.grid(x, append(x.Sizes()[:x.Rank()-1], one)...)
}

// blocks returns self with each axis split into blocks of block_size, and the axes that run within a block.
func (c *call) blocks() (x array, within []int) {
	x = c.self()
	lengths := c.sizes("block_size")
	c.needRank(x, len(lengths))
	var sizes []ir.Size
	for axis, length := range lengths {
		switch size := x.Dim(axis); length {
		case one:
			sizes = append(sizes, size)
		case size:
			within = append(within, len(sizes))
			sizes = append(sizes, size)
		default:
			within = append(within, len(sizes)+1)
			sizes = append(sizes, c.DivSize(size, length), length)
		}
	}
	return x.Reshape(sizes...), within
}

func (c *call) perBlock() grid {
	x, within := c.blocks()
	sizes := x.Sizes()
	for _, axis := range within {
		sizes[axis] = one
	}
	g := c.grid(x, sizes...)
	g.float = promote(either(x.DType.IsFloat(), x.DType, g.scale.DType), g.scale.DType)
	return g
}

// steps returns x over the scale. The scale is inverted in its own type and only then rounded, which decides how ties go.
func (g grid) steps() array {
	inverse := g.scale.Wide().Reciprocal().To(g.scale.DType)
	return g.rounded(g.x.To(wide(g.float)).Mul(inverse.To(wide(g.float))))
}

func (g grid) rounded(x array) array { return x.To(g.float).Wide() }

// levelRange returns quant_min and quant_max, which default to the ends of an integer type.
func (c *call) levelRange(dtype tensor.DType) (low, high value) {
	low, high = c.arg("quant_min"), c.arg("quant_max")
	if low != nil && high != nil {
		return low, high
	}
	c.Need(dtype.IsInteger() && dtype.Bits() <= 32, "expected quant_min and quant_max for %s", dtype)
	least, greatest := scalar.Range(dtype)
	return cmp.Or(low, value(least)), cmp.Or(high, value(int64(greatest)))
}

func (c *call) clampLevels(levels array) array {
	low, high := c.levelRange(c.dtype())
	return levels.Clamp(c.typed(low, levels.DType), c.typed(high, levels.DType))
}

func (c *call) quantize(g grid) array {
	return c.clampLevels(g.steps().Round().Affine(array{}, g.zeroPoint)).Reshape(c.self().Sizes()...)
}

// quantizeShifted adds the zero point before it rounds.
func (c *call) quantizeShifted(g grid) array {
	return c.clampLevels(g.rounded(g.steps().Affine(array{}, g.zeroPoint)).Round()).Reshape(c.self().Sizes()...)
}

// restored returns the values that levels stand for.
func (g grid) restored(levels array) array {
	if g.zeroPoint.Present() {
		levels = levels.Sub(g.zeroPoint.To(levels.DType))
	}
	return levels.Mul(g.scale.To(levels.DType))
}

func (c *call) dequantize(g grid) array {
	return g.restored(g.x.To(wide(c.dtype()))).Reshape(c.self().Sizes()...)
}

// fakeQuantize rounds to the grid, and tells which elements were in its range.
func (c *call) fakeQuantize(g grid) []array {
	g.scale = g.scale.To(tensor.F32)
	levels := g.steps().Round().Affine(array{}, g.zeroPoint)
	clamped := c.clampLevels(levels)
	if g.zeroPoint.Present() && g.zeroPoint.DType.IsInteger() {
		c.require(c.clampLevels(g.zeroPoint).Eq(g.zeroPoint), "a zero point is not between quant_min and quant_max")
	}
	return []array{g.restored(clamped), clamped.Eq(levels)}
}

// A span is the range of some values, widened to include zero. Arithmetic on it is rounded to their type.
type span struct {
	least, greatest array
	dtype           tensor.DType
}

func spanOf(x array, axes ...int) span {
	return span{x.Wide().Reduce(ir.OpMin, axes...).Min(0), x.Wide().Reduce(ir.OpMax, axes...).Max(0), x.DType}
}

func (s span) over(x array, divisor lower.Operand) array { return x.Div(divisor).To(s.dtype).Wide() }

// asymmetricScale returns the scale with which that many steps cover the span.
func (s span) asymmetricScale(steps float64) array {
	return s.over(s.greatest.Sub(s.least).To(s.dtype).Wide(), steps)
}

func (s span) symmetricScale(steps float64) array {
	return s.over(s.greatest.Max(s.least.Neg()), steps/2)
}

func chooseTensorGrid(c *call) any {
	const uint8Code = 1
	s, low, high := spanOf(c.self().Flat(), 0), c.float("quant_min"), c.float("quant_max")
	c.needElements(c.self().Flat(), 0)
	c.require(s.least.Le(s.greatest), "the tensor has a NaN")
	scale := s.asymmetricScale(high - low).Max(c.float("eps"))
	zeroPoint := s.least.Div(scale).Round().From(low).Clamp(low, high)
	if c.operator.base == "choose_qparams_symmetric" {
		scale = s.symmetricScale(high - low).Max(c.float("eps"))
		zeroPoint = scale.Like(either(c.is("dtype", uint8Code), 128, 0))
	}
	return []array{scale.Unsqueeze(0), zeroPoint.Unsqueeze(0)}
}

// chooseTokenGrid puts the end of the span that is further from zero exactly on the grid of int8.
func chooseTokenGrid(c *call) any {
	const low, high = math.MinInt8, math.MaxInt8
	s := spanOf(c.self(), -1)
	scale := s.asymmetricScale(high - low).Max(0x1p-23)
	below, above := s.over(s.least, scale), s.over(s.greatest, scale)
	zeroPoint := below.Add(low).Add(above.Add(high)).Gt(0).Where(below.From(low), above.From(high))
	return []array{scale.Unsqueeze(-1), zeroPoint.To(s.dtype).Wide().Clamp(low, high).Round().Unsqueeze(-1)}
}

func chooseBlockGrid(c *call) any {
	const asymmetric, symmetric = 0, 1
	x, within := c.blocks()
	target, err := pt2.ScalarType(c.int("target_dtype")).DType()
	c.Need(err == nil, "target_dtype: %v", err)
	least, greatest := c.levelRange(target)
	s, low, high := spanOf(x, within...), c.floatOf(least), c.floatOf(greatest)
	eps := rounded(c.floatOr("eps", math.Ldexp(1, 1-lower.SignificantBits(x.DType))), x.DType)
	var scale array
	zeroPoint := s.least.Filled(math.Trunc((low + high + 1) / 2))
	switch c.choice("mapping_type", "ASYMMETRIC", "SYMMETRIC", "SYMMETRIC_NO_CLIPPING_ERR") {
	case asymmetric:
		scale = s.asymmetricScale(high - low).Max(eps)
		zeroPoint = s.over(s.least, scale).Round().From(low).Clamp(low, high)
	case symmetric:
		scale = s.symmetricScale(high - low).Max(eps)
	default:
		scale = s.over(s.least, low).Max(s.over(s.greatest, high)).Max(eps)
	}
	if !c.flag("keepdim") {
		return []array{scale, zeroPoint}
	}
	counts := c.self().Sizes()
	for axis, length := range c.sizes("block_size") {
		counts[axis] = c.DivSize(counts[axis], length)
	}
	return []array{scale.Reshape(counts...), zeroPoint.Reshape(counts...)}
}
