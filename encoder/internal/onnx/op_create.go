package onnx

import (
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/symbolic"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// The random operators follow the session's seed. They have ONNX's distributions, but no runtime's sequence.
var creationOps = table{
	"Constant": constant,
	"ConstantOfShape": func(c *call) any {
		element := lower.Scalar(c.Builder, tensor.F32, 0)
		if c.has("value") {
			element = c.tensorAttribute("value").Reshape()
		}
		return c.full(element, c.integers(c.in(0))...)
	},
	"Range": numberRange,
	"EyeLike": func(c *call) any {
		x := c.ranked(0, 2)
		return x.Positions(1).Sub(x.Positions(0)).Eq(c.int("k", 0)).To(c.element("dtype", x.DType))
	},
	"OneHot": oneHot,

	"RandomUniform RandomUniformLike": func(c *call) any {
		dtype, sizes := c.drawnType()
		low, high := c.float("low", 0), c.float("high", 1)
		return lower.Uniform(c.Builder, dtype, sizes).Mul(high - low).Add(low).To(dtype)
	},
	"RandomNormal RandomNormalLike": func(c *call) any {
		dtype, sizes := c.drawnType()
		return lower.Normal(c.Builder, dtype, sizes).Mul(c.float("scale", 1)).Add(c.float("mean", 0)).To(dtype)
	},
	"Bernoulli": func(c *call) any {
		dtype, sizes := c.drawnType()
		p := inexact(c.in(0))
		return lower.Uniform(c.Builder, p.DType, sizes).Lt(p).To(dtype)
	},
	"Multinomial": multinomial,
	"Dropout":     dropout,
}

func constant(c *call) any {
	for _, name := range []string{"value_int", "value_ints", "value_float", "value_floats"} {
		if !c.has(name) {
			continue
		}
		x := lower.Vector(c.Builder, tensor.I64, c.int64s(name))
		if strings.Contains(name, "float") {
			x = lower.Vector(c.Builder, tensor.F32, c.floats(name))
		}
		if strings.HasSuffix(name, "s") {
			return x
		}
		return x.Reshape()
	}
	c.Need(!c.has("value_string") && !c.has("value_strings"), noStrings)
	if c.has("sparse_value") {
		c.Need(c.attribute("sparse_value").Sparse != nil, "expected the attribute sparse_value to be a sparse tensor")
		return c.sparse(c.attribute("sparse_value").Sparse)
	}
	// Some exporters keep their weights in nodes.
	const smallestWeight = 1024
	if t := c.attribute("value").Tensor; t != nil && (len(t.Data) >= smallestWeight || t.External != nil) {
		return c.stored(t, ir.At(c.node.Outputs, 0))
	}
	return c.tensorAttribute("value")
}

func numberRange(c *call) any {
	start, limit, delta := c.in(0).Reshape(), c.in(1).Reshape(), c.in(2).Reshape()
	c.Need(start.DType == limit.DType && start.DType == delta.DType,
		"expected inputs of one type, found %s, %s and %s", start.DType, limit.DType, delta.DType)
	var count term
	if start.DType.IsFloat() {
		first := func(x array) term { return c.elements(x.Wide())[0] }
		span := first(limit).Sub(first(start)).To(tensor.F64)
		count = span.Div(first(delta).To(tensor.F64)).Ceil().To(tensor.I64).Max(0)
	} else {
		span, step := c.integer(limit).Sub(c.integer(start)), c.integer(delta)
		backward := step.Lt(0)
		c.check(step.Eq(0).Not(), "the step of a range is 0")
		count = backward.Where(span.Neg(), span).Max(0).CeilDiv(backward.Where(step.Neg(), step))
	}
	x := c.iota(start.Wide().DType, count)
	if !c.filledWith(c.in(2), 1) {
		x = x.Mul(delta.Wide())
	}
	if !c.filledWith(c.in(0), 0) {
		x = x.Add(start.Wide())
	}
	return x.To(start.DType)
}

func oneHot(c *call) any {
	indices, depth, values := c.in(0).To(tensor.I64), c.integer(c.in(1)), c.in(2).Reshape(ir.Static(2))
	indices = indices.Lt(0).Where(indices.Add(depth.Scalar()), indices)
	axis := c.int("axis", -1)
	repeated := indices.Unsqueeze(axis).Repeat(axis, depth.Size())
	return repeated.Eq(repeated.Positions(axis)).Where(values.At(0, 1), values.At(0, 0))
}

// drawnType returns the type of a random result, from the attributes or from the input.
func (c *call) drawnType() (tensor.DType, []ir.Size) {
	if c.given(0) {
		return c.element("dtype", c.in(0).DType), symbolic.Sizes(c.dims(c.in(0)))
	}
	c.attribute("shape")
	return c.element("dtype", tensor.F32), ir.Statics(c.ints("shape")...)
}

// multinomial adds Gumbel noise to the log probabilities, and takes the greatest.
func multinomial(c *call) any {
	logits := inexact(c.ranked(0, 2)).Unsqueeze(1).Tile(1, ir.Static(c.positive("sample_size", 1)))
	noise := lower.Uniform(c.Builder, logits.DType, logits.Sizes()).Log().Neg().Log()
	_, winners := logits.Sub(noise).Extreme(ir.OpMax, -1)
	return winners.To(c.element("dtype", tensor.I32))
}

// dropout changes nothing unless it is told that this is training.
func dropout(c *call) any {
	x, training := c.in(0), c.scalar(2)
	maskType := either(c.version < 10, x.DType, tensor.Bool)
	if !training.Present() || c.filledWith(c.in(2), 0) {
		return []array{x, c.full(lower.Scalar(c.Builder, maskType, 1), c.dims(x)...)}
	}
	wide := inexact(x)
	ratio := training.Where(wide.Like(either[lower.Operand](c.given(1), c.scalar(1), 0.5)), 0)
	kept := lower.Uniform(c.Builder, wide.DType, x.Sizes()).Ge(ratio)
	return []array{kept.Where(wide.Div(ratio.From(1)), 0).To(x.DType), kept}
}
