package lower

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A Tap is one neighbour of each sample, as a whole number in a float type, and its weight.
type Tap struct{ Position, Weight Array }

// LinearTaps returns the two neighbours of each coordinate.
func LinearTaps(at Array) []Tap {
	below := at.Floor()
	t := at.Sub(below)
	return []Tap{{below, t.From(1)}, {below.Add(1), t}}
}

// CubicTaps returns the four neighbours of each coordinate, weighted by Cubic.
func CubicTaps(at Array, a float64) []Tap {
	var taps []Tap
	for offset := -1; offset <= 2; offset++ {
		position := at.Floor().Add(offset)
		taps = append(taps, Tap{position, Cubic(at.Sub(position).Abs(), a)})
	}
	return taps
}

// Cubic is Keys' kernel at a distance.
func Cubic(d Array, a float64) Array {
	near := d.Mul(a + 2).Sub(a + 3).Mul(d).Mul(d).Add(1)
	far := d.Mul(a).Sub(5 * a).Mul(d).Add(8 * a).Mul(d).Sub(4 * a)
	return d.Le(1).Where(near, d.Lt(2).Where(far, 0))
}

// Interpolate sums the taps along an axis. A position beyond an edge reads the edge.
func (x Array) Interpolate(axis int, taps []Tap) Array {
	return sumOver(taps, func(t Tap) Array {
		y := x.Take(axis, t.Position.To(tensor.I64))
		return y.Mul(t.Weight.Along(y, axis))
	})
}

func sumOver(taps []Tap, term func(Tap) Array) Array {
	sum := term(taps[0])
	for _, t := range taps[1:] {
		sum = sum.Add(term(t))
	}
	return sum
}

// Sample reads x [batch, channels, spatial...] at points, and gives [points..., channels]. Each point has an
// image, and taps on each spatial axis. What lies outside the image counts as zero.
func (x Array) Sample(images Array, taps [][]Tap) Array {
	// sum goes over the taps of the axes that have no position yet.
	var sum func(positions []Array) Array
	sum = func(positions []Array) Array {
		if len(positions) > len(taps) {
			return x.Gather(Index{Axes: ir.Axes(x.Rank(), []int{1}), Positions: positions})
		}
		return sumOver(taps[len(positions)-1], func(t Tap) Array {
			y := sum(append(slices.Clip(positions), t.Position.To(tensor.I64)))
			inside := t.Position.Ge(0).And(t.Position.Lt(x.Dim(len(positions) + 1)))
			return inside.Unsqueeze(-1).Where(y.Mul(t.Weight.Unsqueeze(-1)), 0)
		})
	}
	return sum([]Array{images})
}

// Interpolation is a way of reading between elements, numbered as in PyTorch.
type Interpolation int

// The interpolations.
const (
	LinearInterpolation Interpolation = iota
	NearestInterpolation
	CubicInterpolation
)

// Padding is a way of reading beyond an edge, numbered as in PyTorch.
type Padding int

// The paddings.
const (
	ZeroPadding Padding = iota
	BorderPadding
	ReflectionPadding
)

// Grid says how coordinates in [-1, 1] read an image.
type Grid struct {
	Interpolation
	Padding
	// AlignCorners puts -1 and 1 at the centres of the outer elements, and not at their edges.
	AlignCorners bool
}

// Sample reads x [batch, channels, spatial...] at points [batch, places..., coordinates], whose innermost axis comes first.
func (g Grid) Sample(x, points Array) Array {
	n := x.Rank() - 2
	taps := make([][]Tap, n)
	for i := range taps {
		taps[i] = g.taps(points.At(-1, n-1-i), points.Like(x.Dim(2+i)))
	}
	return x.Sample(points.At(-1, 0).Positions(0), taps).Move(-1, 1)
}

// taps returns the neighbours of coordinates on an axis of size n.
func (g Grid) taps(coordinate, n Array) []Tap {
	at := coordinate.Add(1).Mul(n).Sub(1).Div(2)
	low, span := n.Like(-0.5), n
	if g.AlignCorners {
		at = coordinate.Add(1).Div(2).Mul(n.Sub(1))
		low, span = n.Like(0), n.Sub(1)
	}
	padded := func(at Array) Array {
		switch g.Padding {
		case ZeroPadding:
			return at
		case ReflectionPadding:
			phase := at.Sub(low).Abs().Rem(span.Mul(2))
			at = span.Eq(0).Where(0, phase.Min(span.Mul(2).Sub(phase)).Add(low))
		}
		return at.Clamp(0, n.Sub(1))
	}
	switch g.Interpolation {
	case NearestInterpolation:
		return []Tap{{padded(at).Round(), at.Filled(1)}}
	case CubicInterpolation:
		taps := CubicTaps(at, -0.75)
		for i, t := range taps {
			taps[i].Position = padded(t.Position)
		}
		return taps
	}
	return LinearTaps(padded(at))
}

// Affine returns the points to which the matrices theta [batch, n, n + 1] take an image of n sizes.
func (g Grid) Affine(theta Array, sizes []ir.Size) Array {
	b, one := theta.B, ir.Static(1)
	ones := theta.Like(1).Expand(sizes...)
	coordinates := []Array{ones} // x, y, z, 1: the innermost axis first
	for axis, n := range sizes {
		extent := n
		if g.AlignCorners {
			extent = b.MaxSize(b.SubSize(n, one), one)
		}
		centered := ones.Positions(axis).Mul(2).Sub(b.SubSize(n, one)).To(theta.DType)
		coordinates = append([]Array{centered.Div(extent)}, coordinates...)
	}
	return Einsum("...k,nck->n...c", Stack(-1, coordinates...), theta)
}
