package generate

import (
	"fmt"
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/quantized"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// These are the parts of a language model that have kernels of their own.
func languageMakers() []maker {
	return []maker{
		{weight: 3, make: (*generator).cachedAttention, amberOnly: true},
		{weight: 5, make: single((*generator).quantizedLayer), amberOnly: true},
	}
}

// cachedAttention writes new keys and values into a cache, and attends over its filled part with grouped heads.
func (g *generator) cachedAttention(*ir.Value) []*ir.Value {
	heads, group, tokens := g.between(1, 2), g.between(1, 3), choose(g, 1, 1, 2, 3)
	capacity, depth := g.between(3, 12), choose(g, 2, 4, 8)
	if g.limit > small || !g.Small && g.oneIn(3) {
		capacity = choose(g, g.between(20, 127), g.between(128, 300))
		depth = choose(g, 16, 16, 32, 40)
	}
	position := g.input(tensor.Scalar(int32(g.between(0, capacity-tokens))))
	inVariables := g.oneIn(2)
	var caches []*ir.Value
	extend := func() *ir.Value {
		rows := g.bounded(g.like(tensor.F32, heads, tokens, depth))
		cache := g.extendCache(ir.TensorOf(tensor.F32, heads, capacity, depth), rows, position, inVariables)
		caches = append(caches, cache)
		repeated := g.Broadcast(cache, ir.Statics(heads, group, capacity, depth), []int{0, 2, 3})
		return g.Reshape(repeated, ir.Statics(heads*group, capacity, depth))
	}
	keys, values := extend(), extend()
	scores := g.matmul(g.bounded(g.like(tensor.F32, heads*group, tokens, depth)), g.Transpose(keys, 0, 2, 1))
	scores = g.Op(ir.OpMul, scores, g.Float(tensor.F32, 1/math.Sqrt(float64(depth))))
	attended := g.matmul(g.softmax(g.maskFuture(scores, position)), values)
	if inVariables {
		return []*ir.Value{attended}
	}
	return append(caches, attended)
}

// bounded is for the operands of attention under a mask. A runner need not read what is hidden, so that must not be NaN or overflow.
func (g *generator) bounded(x *ir.Value) *ir.Value {
	return g.Clamp(g.Float(x.DType, -1e12), g.withoutNaN(x), g.Float(x.DType, 1e12))
}

// extendCache returns a cache with rows written at a position. What lies beyond is zeros, or left from earlier use.
func (g *generator) extendCache(t ir.Type, rows, position *ir.Value, inVariable bool) *ir.Value {
	content := choose(g, tensor.New(t.DType, t.Shape...), g.normal(t, 1))
	starts := []*ir.Value{g.index(0), position, g.index(0)}
	if !inVariable {
		return g.DynamicUpdateSlice(g.input(content), rows, starts)
	}
	v := &ir.Variable{Name: fmt.Sprint("v", len(g.Module.Variables)), Type: t, Initial: ir.NewBlob(content.Bytes())}
	g.Module.Variables = append(g.Module.Variables, v)
	cache := g.DynamicUpdateSlice(g.Emit(ir.OpLoad, &ir.Access{Variable: v}), rows, starts)
	g.Add(&ir.Instr{Op: ir.OpStore, Attrs: &ir.Access{Variable: v}, Args: []*ir.Value{cache}})
	return cache
}

// maskFuture hides from each query the keys after its own position, in one of the ways that models spell that.
func (g *generator) maskFuture(scores, position *ir.Value) *ir.Value {
	shape := g.Shape(scores)[1:]
	visible := g.Compare(ir.LE, g.Iota(tensor.I32, shape, 1), g.Op(ir.OpAdd, g.Iota(tensor.I32, shape, 0), position))
	forEachHead := func(x *ir.Value) *ir.Value { return g.Broadcast(x, g.Shape(scores), []int{1, 2}) }
	if g.oneIn(2) {
		return g.Select(forEachHead(visible), scores, g.Float(tensor.F32, choose(g, math.Inf(-1), -1e9)))
	}
	hidden := g.Float(tensor.F32, choose(g, math.Inf(-1), -math.MaxFloat32)) // no score outweighs these
	return g.Op(ir.OpAdd, scores, forEachHead(g.Select(visible, g.Float(tensor.F32, 0), hidden)))
}

func (g *generator) quantizedLayer(*ir.Value) *ir.Value {
	depth, outputs := choose(g, 4, 12, 32, 32), g.between(1, 9)
	if g.limit > small || !g.Small && g.oneIn(2) {
		depth = choose(g, 32, 64, 96, 160)
		outputs = choose(g, 16, 17, 32, g.between(1, 70))
	}
	rows := choose(g, 1, 1, 2, g.between(1, min(g.limit/max(depth, outputs), 40)))
	if g.oneIn(6) { // an embedding
		return g.take(g.dequantized(outputs, depth), g.wrapped(outputs, rows))
	}
	return g.finish(g.quantizedProduct(g.like(tensor.F32, rows, depth), outputs), tensor.F32)
}

// quantizedProduct multiplies the last axis of x by integer weights with scales.
func (g *generator) quantizedProduct(x *ir.Value, outputs int) *ir.Value {
	last := x.Rank() - 1
	depth, byRows := x.Shape[last], ir.Dot{LhsContract: []int{last}, RhsContract: []int{1}}
	if depth%quantized.GroupSize == 0 && g.oneIn(2) {
		return g.amberQuantized(x, outputs)
	}
	switch g.IntN(5) {
	case 0: // the scales come after the product
		y := g.Dot(x, g.Convert(g.integerWeights(outputs, depth), tensor.F32), byRows)
		return g.Op(ir.OpMul, y, g.perChannel(y, g.scales))
	case 1: // the activations are quantized too, row by row
		peaks, spread := g.spread(ir.OpMax, 1e-20, g.Op(ir.OpAbs, x), 1)
		bytes := g.Convert(g.Op(ir.OpRoundEven, g.Op(ir.OpDiv, g.Op(ir.OpMul, x, g.Float(tensor.F32, 127)), spread)), tensor.I8)
		byRows.Result = tensor.I32
		y := g.Convert(g.Dot(bytes, g.Convert(g.integerWeights(outputs, depth), tensor.I8), byRows), tensor.F32)
		return g.Op(ir.OpMul, g.Op(ir.OpMul, y, g.Broadcast(peaks, g.Shape(y), ir.Axes(last))), g.perChannel(y, g.scales))
	case 2:
		return g.Dot(x, g.Transpose(g.dequantized(outputs, depth), 1, 0), ir.Dot{LhsContract: []int{last}, RhsContract: []int{0}})
	}
	return g.Dot(x, g.dequantized(outputs, depth), byRows)
}

// amberQuantized is the product that amber compile --quantize writes.
func (g *generator) amberQuantized(x *ir.Value, outputs int) *ir.Value {
	last, axis := x.Rank()-1, g.IntN(2)
	depth := x.Shape[last]
	shape, groups := []int{outputs, outputs}, []int{outputs, outputs}
	shape[axis] = depth
	groups[axis] = choose(g, 1, depth/quantized.GroupSize)
	levels := g.levels(choose(g, tensor.I8, tensor.I4), shape...)
	weights := quantized.Dequantize(g.Builder, levels, g.constant(g.scales(ir.TensorOf(tensor.BF16, groups...))))
	if !g.oneIn(4) {
		x = quantized.RoundGroups(g.Builder, x, last, depth)
	}
	return g.Dot(x, weights, ir.Dot{LhsContract: []int{last}, RhsContract: []int{axis}})
}

func (g *generator) integerWeights(shape ...int) *ir.Value {
	return g.levels(choose(g, tensor.I8, tensor.I8, tensor.I4, tensor.I4, tensor.U4, tensor.U8), shape...)
}

func (g *generator) levels(dtype tensor.DType, shape ...int) *ir.Value {
	low, high := scalar.Range(dtype)
	return g.constant(g.integers(ir.TensorOf(dtype, shape...), int(low), int(high)))
}

func (g *generator) scales(t ir.Type) *tensor.Tensor { return g.normal(t, 0.02) }

// dequantized returns f32 weights made of integers, with a scale and perhaps a zero point and an offset for each row or each group in a row.
func (g *generator) dequantized(outputs, depth int) *ir.Value {
	width := choose(g, depth, 32, 32, 16, 4)
	if depth%width != 0 {
		width = depth
	}
	groups := []int{outputs, depth / width}
	perGroup := func(x *ir.Value) *ir.Value {
		return g.Broadcast(g.Convert(x, tensor.F32), ir.Statics(outputs, depth/width, width), []int{0, 1})
	}
	weights := g.Convert(g.integerWeights(outputs, depth/width, width), tensor.F32)
	if g.oneIn(3) {
		weights = g.Op(ir.OpSub, weights, perGroup(g.constant(g.integers(ir.TensorOf(tensor.I8, groups...), 0, 8))))
	}
	scales := g.constant(g.scales(ir.TensorOf(choose(g, tensor.F32, tensor.F32, tensor.F16), groups...)))
	weights = g.Op(ir.OpMul, weights, perGroup(scales))
	if g.oneIn(5) {
		weights = g.Op(ir.OpAdd, weights, perGroup(g.constant(g.scales(ir.TensorOf(tensor.F32, groups...)))))
	}
	return g.Reshape(weights, ir.Statics(outputs, depth))
}
