package aten

import (
	"github.com/amber/amber/tensor"
)

// Quantized exports hold plain integers, and convert them with the operators of the namespace quantized_decomposed.
var quantizationOps = table{
	"quantize_per_tensor quantize_per_channel":     func(c *call) any { return c.quantize(c.self().Wide()) },
	"dequantize_per_tensor dequantize_per_channel": func(c *call) any { return c.dequantize(c.self().To(tensor.F32)) },

	"fake_quantize_per_tensor_affine fake_quantize_per_channel_affine": func(c *call) any { return c.dequantize(c.quantize(c.inexact())) },
}

// grid returns the scale and the zero point for each element of x.
func (c *call) grid(x array) (scale, zeroPoint array) {
	scale, zeroPoint = c.like(x, "scale", "scales"), x.Like(0)
	if c.arg("zero_point", "zero_points") != nil {
		zeroPoint = c.like(x, "zero_point", "zero_points")
	}
	spread := func(y array) array {
		if c.takes("axis") && y.Rank() == 1 {
			return y.Along(x, c.int("axis"))
		}
		return y.Reshape()
	}
	return spread(scale), spread(zeroPoint)
}

func (c *call) quantize(x array) array {
	scale, zeroPoint := c.grid(x)
	return x.Mul(scale.Reciprocal()).Round().Add(zeroPoint).Clamp(c.like(x, "quant_min"), c.like(x, "quant_max"))
}

func (c *call) dequantize(x array) array {
	scale, zeroPoint := c.grid(x)
	return x.Sub(zeroPoint).Mul(scale)
}
