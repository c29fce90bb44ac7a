package aten

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var resampleOps = table{
	"upsample_nearest1d upsample_nearest2d upsample_nearest3d":                      resample(nearest(0)),
	"_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d": resample(nearest(0.5)),

	"upsample_linear1d upsample_bilinear2d upsample_trilinear3d": resample(interpolating(linearTaps)),

	"upsample_bicubic2d":      resample(interpolating(cubicTaps)),
	"_upsample_bilinear2d_aa": resample(antialiased(func(d array) array { return d.From(1).Max(0) })),
	"_upsample_bicubic2d_aa":  resample(antialiased(func(d array) array { return cubic(d, -0.5) })),

	"grid_sampler grid_sampler_2d grid_sampler_3d": sampleGrid,
	"affine_grid_generator":                        affineGrid,
}

// A resizing takes one axis of x to a new size.
type resizing struct {
	*call
	x    array
	axis int
	size ir.Size
	// step is the distance in x between two elements of the result, in the type that PyTorch computes it in.
	step array
	// factor is the scale that the caller gave, or 0.
	factor float64
}

func resample(resize func(resizing) array) lowering {
	return func(c *call) any {
		x := c.self()
		c.needRank(x, 3, 4, 5)
		n, float := x.Rank()-2, promote(tensor.F32, x.DType)
		factors := c.list("scale_factors")
		if len(factors) == 0 {
			factors = []value{c.arg("scales_d"), c.arg("scales_h"), c.arg("scales_w", "scales")}[3-n:]
		}
		if len(factors) != n {
			c.Failf("scale_factors: expected %d, found %d", n, len(factors))
		}
		for i := n - 1; i >= 0; i-- {
			r := resizing{call: c, x: x, axis: 2 + i}
			if factors[i] != nil {
				r.factor = c.floatOf(factors[i])
			}
			old := lower.Scalar(c.Builder, float, x.Dim(r.axis))
			switch recorded := c.result(0); {
			case c.has("output_size"):
				r.size = c.perAxis("output_size", n)[i]
			case recorded.Rank() == x.Rank() && recorded.Shape[r.axis] != ir.Dynamic:
				r.size = ir.Static(recorded.Shape[r.axis])
			default:
				r.size = c.SizeOf(integer(c.Builder, x.Dim(r.axis)).To(tensor.F64).Mul(r.factor).To(tensor.I64).Value)
			}
			switch {
			case c.flag("align_corners"):
				r.step = old.Sub(1).Div(c.MaxSize(c.SubSize(r.size, one), one))
			case r.factor > 0:
				r.step = old.Like(1 / r.factor)
			default:
				r.step = old.Div(r.size)
			}
			x = resize(r)
		}
		if c.dtype().IsInteger() && x.DType.IsFloat() {
			return x.Round().To(c.dtype())
		}
		return x
	}
}

// sources returns the coordinate in x of each element of the result, plus an offset in the result's units.
func (r resizing) sources(offset float64) array {
	return r.count(r.size).To(r.step.DType).Add(offset).Mul(r.step)
}

func nearest(offset float64) func(resizing) array {
	return func(r resizing) array {
		old, size := r.x.Shape[r.axis], r.size.Known()
		if old > 0 && size > 0 && size%old == 0 && (r.factor == 0 || r.factor == float64(size/old)) {
			return r.x.Repeat(r.axis, ir.Static(size/old))
		}
		return r.x.Take(r.axis, r.sources(offset).Floor().To(tensor.I64))
	}
}

// A tap is one neighbour of each sample, and its weight.
type tap struct{ position, weight array }

func linearTaps(at array) []tap {
	below := at.Floor()
	t := at.Sub(below)
	return []tap{{below, t.From(1)}, {below.Add(1), t}}
}

func cubicTaps(at array) []tap {
	var taps []tap
	for offset := -1; offset <= 2; offset++ {
		position := at.Floor().Add(offset)
		taps = append(taps, tap{position, cubic(at.Sub(position).Abs(), -0.75)})
	}
	return taps
}

// cubic is Keys' kernel at a distance.
func cubic(d array, a float64) array {
	near := d.Mul(a + 2).Sub(a + 3).Mul(d).Mul(d).Add(1)
	far := d.Mul(a).Sub(5 * a).Mul(d).Add(8 * a).Mul(d).Sub(4 * a)
	return d.Le(1).Where(near, d.Lt(2).Where(far, 0))
}

// interpolating relies on reads being clamped to the edges.
func interpolating(taps func(at array) []tap) func(resizing) array {
	return func(r resizing) array {
		x, at := r.x.To(r.step.DType), r.sources(0)
		if !r.flag("align_corners") {
			at = r.sources(0.5).Sub(0.5)
		}
		if r.operator.base != "upsample_bicubic2d" && r.size == ir.Static(x.Shape[r.axis]) {
			return x
		}
		return weightedSum(taps(at), func(t tap) array {
			y := x.Take(r.axis, t.position.To(tensor.I64))
			return y.Mul(t.weight.Along(y, r.axis))
		})
	}
}

func weightedSum(taps []tap, term func(tap) array) array {
	sum := term(taps[0])
	for _, t := range taps[1:] {
		sum = sum.Add(term(t))
	}
	return sum
}

// antialiased widens the filter by the step when shrinking, and normalizes it over what lies inside x.
func antialiased(filter func(distance array) array) func(resizing) array {
	return func(r resizing) array {
		x := r.x.To(r.step.DType)
		offsets := r.count(x.Dim(r.axis)).To(x.DType).Add(0.5).Unsqueeze(1).Sub(r.sources(0.5))
		weights := filter(offsets.Div(r.step.Max(1)).Abs())
		return x.Move(r.axis, -1).Matmul(weights.Div(weights.Sum(0))).Move(-1, r.axis)
	}
}

// The modes of grid_sampler.
const (
	bilinearMode, nearestMode, bicubicMode        = 0, 1, 2
	zeroPadding, borderPadding, reflectionPadding = 0, 1, 2
)

func sampleGrid(c *call) any {
	x, grid := c.pair(floats)
	c.needRank(x, 4, 5)
	c.needRank(grid, x.Rank())
	n := x.Rank() - 2
	taps := make([][]tap, n)
	for i := range taps {
		taps[i] = c.gridTaps(grid.At(-1, n-1-i), grid.Like(x.Dim(2+i)))
	}
	// sample sums over the taps of the axes that have no position yet.
	var sample func(positions []array) array
	sample = func(positions []array) array {
		if len(positions) > n {
			return x.Gather(lower.Index{Axes: ir.Axes(x.Rank(), []int{1}), Positions: positions})
		}
		return weightedSum(taps[len(positions)-1], func(t tap) array {
			y := sample(append(positions[:len(positions):len(positions)], t.position.To(tensor.I64)))
			inside := t.position.Ge(0).And(t.position.Lt(x.Dim(len(positions) + 1)))
			return inside.Unsqueeze(-1).Where(y.Mul(t.weight.Unsqueeze(-1)), 0)
		})
	}
	return sample([]array{grid.At(-1, 0).Positions(0)}).Move(-1, 1)
}

// gridTaps returns the neighbours of coordinates in [-1, 1], on an axis of size n.
func (c *call) gridTaps(coordinate, n array) []tap {
	at := coordinate.Add(1).Mul(n).Sub(1).Div(2)
	low, span := n.Like(-0.5), n
	if c.flag("align_corners") {
		at, low, span = coordinate.Add(1).Div(2).Mul(n.Sub(1)), n.Like(0), n.Sub(1)
	}
	padded := func(at array) array {
		switch c.int("padding_mode") {
		case zeroPadding:
			return at
		case reflectionPadding:
			phase := at.Sub(low).Abs().Rem(span.Mul(2))
			at = span.Eq(0).Where(0, phase.Min(span.Mul(2).Sub(phase)).Add(low))
		}
		return at.Clamp(0, n.Sub(1))
	}
	switch c.int("interpolation_mode") {
	case nearestMode:
		return []tap{{padded(at).Round(), at.Filled(1)}}
	case bicubicMode:
		return each(cubicTaps(at), func(t tap) tap { return tap{padded(t.position), t.weight} })
	}
	return linearTaps(padded(at))
}

func affineGrid(c *call) any {
	theta, sizes := c.inexact(), c.sizes("size")
	if len(sizes) != 4 && len(sizes) != 5 {
		c.Failf("size: expected 4 or 5 entries, found %d", len(sizes))
	}
	ones := theta.Like(1).Expand(sizes[2:]...)
	coordinates := []array{ones} // x, y, z, 1: the innermost axis first
	for axis, n := range sizes[2:] {
		extent := n
		if c.flag("align_corners") {
			extent = c.MaxSize(c.SubSize(n, one), one)
		}
		centered := ones.Positions(axis).Mul(2).Sub(c.SubSize(n, one)).To(theta.DType)
		coordinates = append([]array{centered.Div(extent)}, coordinates...)
	}
	return lower.Einsum("...k,nck->n...c", lower.Stack(-1, coordinates...), theta)
}
