package generate

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// A rewrite that is sound in algebra, and accurate on ordinary data, may be far off on the data here.

func hardMakers() []maker {
	return []maker{
		{weight: 25, make: single((*generator).standardizedCounts)},
		{weight: 25, make: single((*generator).convOfOutliers)},
		{weight: 45, make: single((*generator).longSum)},
		{weight: 20, make: (*generator).gradedMatrix},
	}
}

func put(t *tensor.Tensor, i int, x float64) {
	scalar.Put(t.DType(), t.Bytes(), i, scalar.FromFloat(t.DType(), x))
}

func get(t *tensor.Tensor, i int) float64 {
	return scalar.Float(t.DType(), scalar.Get(t.DType(), t.Bytes(), i))
}

func (s *source) addOutliers(t *tensor.Tensor) {
	for range s.between(1, 3) {
		put(t, s.IntN(t.Len()), choose(s, 3e3, 6e4, 1e6, 1e9, 1e12, 1e25)*choose(s, 1., -1))
	}
}

func (s *source) addNonFinite(t *tensor.Tensor) {
	for range s.between(1, 2) {
		put(t, s.IntN(t.Len()), choose(s, math.NaN(), math.Inf(1), math.Inf(-1)))
	}
}

// flattenRows gives each run along the last axis a single value.
func (s *source) flattenRows(t *tensor.Tensor) {
	length, scale := t.Shape()[len(t.Shape())-1], choose(s, 0.1, 1, 1e3, 1e6)
	for start := 0; start < t.Len(); start += length {
		x := scale * s.NormFloat64()
		for i := range length {
			put(t, start+i, x)
		}
	}
}

func (s *source) addLargeMean(t *tensor.Tensor) {
	mean := choose(s, 100, 1e4, 1e6)
	for i := range t.Len() {
		put(t, i, get(t, i)+mean)
	}
}

// standardizedCounts sums whole numbers exactly, and then takes away their large mean and scales what is left.
func (g *generator) standardizedCounts(*ir.Value) *ir.Value {
	rows, bins, width := g.between(1, 12), g.between(2, 8), g.between(1, 8)
	pedestal := choose(g, 20_000, 900_000)
	counts := g.input(g.integers(ir.TensorOf(tensor.F32, rows, bins*width), pedestal-4, pedestal+4))
	membership := g.constant(floats(ir.TensorOf(tensor.F32, bins*width, bins), func(i int) float64 {
		if i/bins/width == i%bins {
			return 1
		}
		return 0
	}))
	x := g.matmul(counts, membership)
	means := g.perChannel(x, func(t ir.Type) *tensor.Tensor { return g.integers(t, pedestal*width-2, pedestal*width+2) })
	scales := g.perChannel(x, func(t ir.Type) *tensor.Tensor { return floats(t, func(int) float64 { return 5 + 4*g.Float64() }) })
	return g.finish(g.Op(choose(g, ir.OpDiv, ir.OpMul), g.Op(ir.OpSub, x, means), scales), tensor.F32)
}

// convOfOutliers is large enough for Winograd's algorithm, which mixes pixels that no window holds together.
func (g *generator) convOfOutliers(*ir.Value) *ir.Value {
	channels, side := choose(g, 16, 16, 32), g.between(10, 16)
	image := g.normal(ir.TensorOf(tensor.F32, g.between(1, 2), side, side, channels), 1)
	choose(g, g.addOutliers, g.addOutliers, g.addNonFinite)(image)
	kernel := g.constant(g.normal(ir.TensorOf(tensor.F32, 3, 3, channels, channels), 0.1))
	padding := g.sizes(2, 1)
	g.limit = max(g.limit, 2*medium) // or the result would not be kept
	return g.convolve(g.input(image), kernel, ir.Motion{Low: padding, High: padding}, 1, tensor.F32)
}

// longSum adds many terms of one sign, on which a narrow accumulator stalls and any accumulator drifts.
func (g *generator) longSum(*ir.Value) *ir.Value {
	dtype, length := choose(g, tensor.BF16, tensor.BF16, tensor.F16), g.between(1000, 6000)
	if g.oneIn(5) {
		dtype = tensor.F32
		length = choose(g, 100_000, 400_000)
	}
	period := []float64{0.1, 0.1, 0.2, 1}[g.IntN(2):][:g.between(1, 3)]
	pattern := g.input(floats(ir.TensorOf(dtype, len(period)), func(i int) float64 { return period[i] }))
	length -= length % len(period)
	terms := g.Reshape(g.Broadcast(pattern, ir.Statics(length/len(period), len(period)), []int{1}), ir.Statics(length))
	zero := g.Float(dtype, 0)
	switch g.IntN(5) {
	case 0:
		return g.Reduce(ir.OpAdd, terms, zero, 0)
	case 1:
		return g.Dot(terms, g.Reverse(terms, 0), ir.Dot{LhsContract: []int{0}, RhsContract: []int{0}})
	case 2:
		bins := g.Op(ir.OpAnd, g.Iota(tensor.I32, ir.Statics(length), 0), g.Int(tensor.I32, 1))
		return g.segmentSum(terms, bins, 2)
	}
	padding := ir.Statics(length - 1)
	m := choose(g, ir.Motion{Low: padding}, ir.Motion{High: padding})
	sums := g.ReduceWindow([]*ir.Value{terms}, []*ir.Value{zero}, ir.Statics(length), m, g.Combiner(ir.OpAdd, dtype))[0]
	return g.Slice(sums, ir.Statics(0), ir.Statics(length), ir.Statics(length/20))
}

// gradedMatrix factors a matrix with a block so small that its squares underflow.
func (g *generator) gradedMatrix(*ir.Value) []*ir.Value {
	dtype := choose(g, tensor.F32, tensor.F64, tensor.C64, tensor.C128, tensor.C128, tensor.C128)
	tiny := choose(g, 1e-170, 1e-200, 1e-290)
	if scalar.Part(dtype) == tensor.F32 {
		tiny = choose(g, 1e-23, 1e-30)
	}
	n, parts := g.between(3, 6), dtype.Size()/scalar.Part(dtype).Size()
	corner, isSkew := max(n-g.between(2, 3), 1), g.oneIn(2)
	a := g.input(floats(ir.TensorOf(dtype, n, n), func(i int) float64 {
		switch row, column := i/parts/n, i/parts%n; {
		case row < corner && column < corner:
			return g.NormFloat64()
		case row < corner || column < corner:
			return 0
		case isSkew && i%parts == 0: // no shift from the diagonal comes near its eigenvalues
			return tiny * float64(column-row)
		case isSkew:
			return 0
		}
		return tiny * float64(g.between(-1, 1))
	}))
	in := choose(g,
		ir.Instr{Op: ir.OpEig, Attrs: &ir.Eig{}}, ir.Instr{Op: ir.OpEig, Attrs: &ir.Eig{Right: true}},
		ir.Instr{Op: ir.OpSchur}, ir.Instr{Op: ir.OpEigh}, ir.Instr{Op: ir.OpSVD, Attrs: &ir.SVD{Vectors: true}})
	in.Args = []*ir.Value{a}
	return g.Add(&in)
}
