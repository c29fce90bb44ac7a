package generate

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

func algebraMakers() []maker {
	return []maker{
		{weight: 12, make: single((*generator).dot)},
		{weight: 7, make: single((*generator).conv)},
		{weight: 2, make: single((*generator).fft), amberOnly: true},
		{weight: 2, make: (*generator).randomBits, amberOnly: true},
		{weight: 6, make: (*generator).factorization, amberOnly: true},
	}
}

// maxProducts bounds the multiplications of one op, as the portable kernels run it too.
const maxProducts = 12_000_000

// accumulator returns the result type of a product: mostly that of its operands.
func (g *generator) accumulator(operands tensor.DType) tensor.DType {
	switch {
	case !g.oneIn(3) || g.StableHLO:
		return operands
	case operands.IsInteger():
		return g.dtypeWhere(tensor.DType.IsInteger)
	case operands.IsFloat():
		return g.dtypeWhere(tensor.DType.IsFloat)
	}
	return operands
}

func (g *generator) dot(x *ir.Value) *ir.Value {
	axes := g.Perm(x.Rank())
	contracted := min(choose(g, 0, 1, 1, 1, 1, 2), x.Rank())
	batched := min(choose(g, 0, 0, 1, 2), x.Rank()-contracted)
	a := ir.Dot{LhsContract: axes[:contracted], LhsBatch: axes[contracted:][:batched], Result: g.accumulator(x.DType)}
	shape := ir.Pick(x.Shape, axes[:contracted+batched])
	rows := ir.Product(ir.Pick(x.Shape, axes[contracted:]))
	shape = append(shape, g.shapeOfRank(choose(g, 0, 1, 1, 1, 2), min(g.limit/max(ir.Product(shape), rows, 1), maxProducts/max(x.Len(), 1)))...)
	perm := g.Perm(len(shape))
	places := ir.Inverse(perm)
	a.RhsContract, a.RhsBatch = places[:contracted], places[contracted:][:batched]
	y := g.like(x.DType, ir.Pick(shape, perm)...)
	if g.oneIn(3) {
		return g.Dot(y, x, ir.Dot{LhsBatch: a.RhsBatch, RhsBatch: a.LhsBatch, LhsContract: a.RhsContract, RhsContract: a.LhsContract, Result: a.Result})
	}
	return g.Dot(x, y, a)
}

func (g *generator) conv(x *ir.Value) *ir.Value {
	if x.Rank() < 2 || x.Rank() > 5 || g.oneIn(3) {
		x = g.like(x.DType, g.shapeOfRank(choose(g, 3, 4, 4), g.limit)...)
	}
	spatial, inputs := x.Rank()-2, x.Shape[x.Rank()-1]
	groups := max(choose(g, 1, 1, 2, inputs), 1)
	if inputs%groups != 0 {
		groups = 1
	}
	var shape []int
	for range spatial {
		shape = append(shape, choose(g, 1, 2, 3, 3))
	}
	pixels := max(x.Len()/max(inputs, 1), 1)
	outputs := g.size(min(g.limit/pixels/groups, maxProducts/max(x.Len()*ir.Product(shape), 1)))
	kernel := g.like(x.DType, append(shape, inputs/groups, outputs*groups)...)
	if g.StableHLO { // XLA miscounts the terms of a padded convolution whose kernel is a broadcast scalar
		kernel = g.input(g.tensor(kernel.Type))
	}
	return g.convolve(x, kernel, g.motion(spatial, g.oneIn(3)), groups, g.accumulator(x.DType))
}

func (g *generator) convolve(x, kernel *ir.Value, m ir.Motion, groups int, result tensor.DType) *ir.Value {
	if g.StableHLO && !x.DType.IsFloat() {
		g.Failf("XLA does not convolve integers exactly")
	}
	if hasHoles(m) && (x.DType.IsFloat() || x.DType.IsComplex()) { // whether a hole times an infinite weight is NaN is left open
		isFinite := g.Compare(ir.EQ, g.Op(ir.OpSub, kernel, kernel), g.Float(x.DType, 0))
		kernel = g.Select(isFinite, kernel, g.Float(x.DType, 1))
	}
	return g.Conv(x, kernel, m, groups, result)
}

func hasHoles(m ir.Motion) bool {
	isPadding := func(size ir.Size) bool { return size != ir.Static(0) }
	return slices.ContainsFunc(slices.Concat(m.Low, m.High), isPadding) || m.InputDilation != nil
}

func (g *generator) fft(x *ir.Value) *ir.Value {
	if x.Rank() == 0 {
		return nil
	}
	a := &ir.FFT{Kind: ir.FFTKind(g.IntN(4)), Lengths: slices.Clone(x.Shape[x.Rank()-g.between(1, min(x.Rank(), 3)):])}
	dtype := choose(g, tensor.C64, tensor.C64, tensor.C128)
	switch last := &a.Lengths[len(a.Lengths)-1]; a.Kind {
	case ir.ForwardRealFFT:
		dtype = scalar.Part(dtype)
	case ir.InverseRealFFT:
		*last = max(2**last-1-g.IntN(2), 0)
	}
	return g.Emit(ir.OpFFT, a, g.Convert(x, dtype))
}

func (g *generator) randomBits(x *ir.Value) []*ir.Value {
	algorithm := ir.RNGAlgorithm(g.IntN(2))
	state := g.like(tensor.U64, 2+g.IntN(int(algorithm)+1))
	if g.oneIn(3) && !g.Portable {
		state = g.Op(ir.OpSeed)
	}
	next, bits := g.RNGBits(algorithm, state, x.DType, g.Shape(x))
	return []*ir.Value{next, bits}
}
