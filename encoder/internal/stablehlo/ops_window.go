package stablehlo

import (
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

func reduceWindow(c *site, inputs, initial []*ir.Value) []*ir.Value {
	m := ir.Motion{Strides: c.steps("window_strides"), InputDilation: c.steps("base_dilations"), WindowDilation: c.steps("window_dilations")}
	m.Low, m.High = c.padding()
	return c.reduceWindows(inputs, initial, c.staticSizes("window_dimensions", inputs[0]), m, c.computationOf(0))
}

// reduceWindows counts the initial values once in each window, as XLA does. The IR's op
// also puts them in the padding, which is the same only if combining them again changes nothing.
func (c *site) reduceWindows(inputs, initial []*ir.Value, window []ir.Size, m ir.Motion, combiner computation) []*ir.Value {
	plain := func([]*ir.Value) []*ir.Value { return c.ReduceWindow(inputs, initial, window, m, c.regionOf(combiner)) }
	if !hasPadding(m) || isInert(combiner.source, initial[0]) {
		return plain(nil)
	}
	c.Need(!c.inCombiner, "expected no padded reduce_window within the region of another")
	c.inCombiner = true
	defer func() { c.inCombiner = false }()
	combine := func(earlier, later []lower.Array) []lower.Array {
		results := combiner.run(lower.Values(slices.Concat(earlier, later)))
		c.needLeaves("region results", results, ir.Types(initial))
		return c.Arrays(results)
	}
	start := c.Arrays(initial)
	inert := lower.Scalar(c.Builder, tensor.Bool, 1)
	for i, twice := range combine(start, start) {
		inert = inert.And(twice.Eq(start[i]))
	}
	return c.If(inert.Value, plain, func([]*ir.Value) []*ir.Value {
		return c.skippingPadding(c.Arrays(inputs), start, window, m, combine)
	})
}

func hasPadding(m ir.Motion) bool {
	mayExceed := func(limit int) func(ir.Size) bool {
		return func(size ir.Size) bool { return size.Known() == ir.Dynamic || size.Known() > limit }
	}
	return slices.ContainsFunc(slices.Concat(m.Low, m.High), mayExceed(0)) || slices.ContainsFunc(m.InputDilation, mayExceed(1))
}

// isInert reports whether a combiner is one of the usual ones, which more copies of the initial value do not affect.
func isInert(combiner *mlir.Block, initial *ir.Value) bool {
	if len(combiner.Ops) != 2 || !slices.Equal(combiner.Ops[0].Operands, combiner.Args) {
		return false
	}
	value := math.NaN()
	if bits, constant := ir.SplatBits(initial); constant {
		value = scalar.Float(initial.DType, bits)
	}
	switch shortName(combiner.Ops[0]) {
	case "maximum", "minimum", "and", "or":
		return true
	case "add":
		return value == 0
	case "multiply":
		return value == 1
	}
	return false
}

// skippingPadding pads the inputs itself, beside a flag that tells an element from padding, and combines only the elements.
func (c *site) skippingPadding(inputs, start []lower.Array, window []ir.Size, m ir.Motion, combine lower.Combine) []*ir.Value {
	n := len(inputs)
	absent := lower.Scalar(c.Builder, tensor.Bool, 0)
	inputs = append(inputs, absent.Not().Expand(inputs[0].Sizes()...))
	start = append(start[:n:n], absent)
	var holes []ir.Size
	for _, dilation := range m.InputDilation {
		holes = append(holes, c.SubSize(dilation, ir.Static(1)))
	}
	for i, x := range inputs {
		inputs[i] = c.Array(c.Pad(x.Value, start[i].Value, m.Low, m.High, holes))
	}
	steps := ir.Motion{Strides: m.Strides, WindowDilation: m.WindowDilation}
	return lower.Values(lower.Windows(inputs, start, window, steps, func(sofar, next []lower.Array) []lower.Array {
		results := combine(sofar[:n], next[:n])
		for i, combined := range results {
			results[i] = next[n].Where(combined, sofar[i])
		}
		return append(results, sofar[n])
	})[:n])
}
