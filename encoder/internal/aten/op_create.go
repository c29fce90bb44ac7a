package aten

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var creationOps = table{
	// Amber leaves nothing undefined: an empty tensor holds zeros.
	"empty empty_like empty_strided empty_permuted new_empty new_empty_strided": filled(0),

	"zeros zeros_like new_zeros zero _efficientzerotensor": filled(0),
	"ones ones_like new_ones":                              filled(1),
	"full full_like new_full fill":                         func(c *call) any { return c.typed(c.arg("fill_value", "value"), c.dtype()).Expand(c.requested()...) },
	"scalar_tensor":                                        func(c *call) any { return c.typed(c.args[0], c.dtype()) },

	"arange":   arange,
	"linspace": func(c *call) any { return c.linspace() },
	"logspace": func(c *call) any { x := c.linspace(); return c.like(x, "base").Pow(x) },
	"eye":      func(c *call) any { return c.side(c.size("n"), c.size("m", "n"), ir.EQ, zero) },
	"one_hot":  oneHot,

	"tril_indices": triangleIndices(ir.LE),
	"triu_indices": triangleIndices(ir.GE),

	"hann_window":     cosineWindow(0.5, 0.5, 0),
	"blackman_window": cosineWindow(0.42, 0.5, 0.08),
	"hamming_window":  func(c *call) any { return cosineWindow(c.floatOr("alpha", 0.54), c.floatOr("beta", 0.46), 0)(c) },
	"bartlett_window": window(func(_ *call, t array) array { return t.Mul(2).Sub(1).Abs().From(1) }),
	"kaiser_window": window(func(c *call, t array) array {
		beta := t.Like(c.floatOr("beta", 12))
		x := t.Mul(2).Sub(1).Square().From(1).Max(0).Sqrt().Mul(beta)
		return c.besselI0e(x).Div(c.besselI0e(beta)).Mul(x.Sub(beta).Exp())
	}),
}

// requested returns the shape in size, or else that of the first argument.
func (c *call) requested() []ir.Size {
	if c.takes("size") {
		return c.sizes("size")
	}
	return c.self().Sizes()
}

func filled(n int64) lowering {
	return func(c *call) any { return c.typed(n, c.dtype()).Expand(c.requested()...) }
}

func arange(c *call) any {
	start, end, step := c.arg("start"), c.arg("end"), c.arg("step")
	if start == nil {
		start = int64(0)
	}
	if step == nil {
		step = int64(1)
	}
	exact := promote(tensor.I64, promote(c.dtypeOf(start), promote(c.dtypeOf(end), c.dtypeOf(step))))
	if c.dtype() == tensor.I64 {
		exact = tensor.I64
	}
	first, stride := c.typed(start, exact), c.typed(step, exact)
	var n ir.Size
	switch recorded := c.result(0); {
	case recorded.IsStatic():
		n = ir.Static(recorded.Len())
	case exact == tensor.I64:
		n = c.SizeOf(first.Sub(c.typed(end, exact)).FloorDiv(stride).Neg().Value)
	default:
		n = c.SizeOf(c.typed(end, exact).Sub(first).Div(stride).Ceil().To(tensor.I64).Value)
	}
	if n.Known() == ir.Dynamic {
		span := c.typed(end, exact).Sub(first)
		c.require(stride.Gt(0).And(span.Ge(0)).Or(stride.Lt(0).And(span.Le(0))), "the step does not lead from the start to the end")
	}
	x := c.count(n).To(exact)
	if step != int64(1) {
		x = x.Mul(stride)
	}
	if start != int64(0) {
		x = x.Add(first)
	}
	return x
}

func (c *call) linspace() array {
	dtype := promote(tensor.F64, c.dtype())
	end := func(name string) array { return c.typed(c.arg(name), c.dtype()).To(dtype) }
	if c.operator.base == "logspace" {
		end = func(name string) array { return c.typed(c.arg(name), dtype) }
	}
	return c.evenlySpaced(end("start"), end("end"), c.size("steps"))
}

// evenlySpaced counts from the nearer end, so that it reaches both exactly.
func (c *call) evenlySpaced(first, last array, n ir.Size) array {
	i, dtype := c.count(n), first.DType
	step := last.Sub(first).Div(c.MaxSize(c.SubSize(n, one), one))
	fromEnd := last.Sub(step.Mul(i.From(c.SubSize(n, one)).To(dtype)))
	return i.Lt(c.MaxSize(c.DivSize(n, two), one)).Where(first.Add(step.Mul(i.To(dtype))), fromEnd)
}

func oneHot(c *call) any {
	x, classes := c.self(), c.size("num_classes")
	if classes == ir.Static(-1) {
		classes = c.SizeOf(x.ReduceAll(ir.OpMax).Add(1).Value)
	}
	return x.Checked(classes).To(tensor.I64).Unsqueeze(-1).Eq(c.count(classes))
}

func triangleIndices(relation ir.Direction) lowering {
	return func(c *call) any {
		mask := c.side(c.size("row"), c.size("col"), relation, c.size("offset"))
		return lower.Stack(0, c.nonzero(mask)...)
	}
}

// window samples a function on [0, 1].
func window(shape func(c *call, t array) array) lowering {
	return func(c *call) any {
		n := c.size("window_length")
		period := n
		if c.takes("periodic") && !c.flag("periodic") {
			period = c.SubSize(n, one)
		}
		return integer(c.Builder, n).Eq(1).Where(1, shape(c, c.count(n).To(tensor.F64).Div(period)))
	}
}

func cosineWindow(constant, first, second float64) lowering {
	return window(func(_ *call, t array) array {
		return t.Mul(2 * math.Pi).Cos().Mul(-first).Add(constant).Add(t.Mul(4 * math.Pi).Cos().Mul(second))
	})
}
