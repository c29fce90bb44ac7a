package lower

import (
	"github.com/amber/amber/internal/format/ir"
)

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

// Sampler reads x [batch, channels, spatial...] at points [batch, places...,
// coordinates], whose innermost axis comes first.
func (g Grid) Sampler(x, points Array) Sampler {
	n := x.Rank() - 2
	s := Sampler{Image: x.Move(1, -1), Leading: []Array{points.At(-1, 0).Positions(0)}}
	for i := range n {
		s.Taps = append(s.Taps, g.taps(points.At(-1, n-1-i), points.Like(x.Dim(2+i)), n == 2))
	}
	return s
}

// taps returns the neighbours of coordinates on an axis of size n. Padding takes
// NaN to the first element of a plane and to the last of a volume, as in PyTorch.
func (g Grid) taps(coordinate, n Array, plane bool) []Tap {
	at := coordinate.Add(1).Mul(n).Sub(1).Div(2)
	low, span := n.Like(-0.5), n
	if g.AlignCorners {
		at = coordinate.Add(1).Div(2).Mul(n.Sub(1))
		low, span = n.Like(0), n.Sub(1)
	}
	// padded moves coordinates into the image, and gives the derivative of that.
	padded := func(at Array) (moved, slope Array) {
		slope = at.Like(1)
		switch g.Padding {
		case ZeroPadding:
			return at, slope
		case ReflectionPadding:
			phase := at.Sub(low).Abs().Rem(span.Mul(2))
			slope = at.Lt(low).Ne(phase.Ge(span)).Where(-1, slope)
			at = span.Eq(0).Where(0, phase.Min(span.Mul(2).Sub(phase)).Add(low))
		}
		last := n.Sub(1)
		edgeOfNaN := last
		if plane {
			edgeOfNaN = n.Like(0)
		}
		return at.IsNaN().Where(edgeOfNaN, at.Clamp(0, last)), at.Gt(0).And(at.Lt(last)).Where(slope, 0)
	}
	if g.Interpolation == CubicInterpolation {
		taps := CubicTaps(at, SharpCubic)
		for i, t := range taps {
			position, _ := padded(t.Position)
			taps[i] = Tap{position, t.Weight, t.Slope.Mul(span).Div(2)}
		}
		return taps
	}
	at, slope := padded(at)
	if g.Interpolation == NearestInterpolation {
		return []Tap{{at.Round(), at.Filled(1), at.Filled(0)}}
	}
	taps := LinearTaps(at)
	for i, t := range taps {
		taps[i].Slope = t.Slope.Mul(slope).Mul(span).Div(2)
	}
	return taps
}

// Homogeneous returns x, y, perhaps z, and 1 for each pixel of an image of the sizes, in the element type of like.
func (g Grid) Homogeneous(like Array, sizes []ir.Size) Array {
	b, one := like.B, ir.Static(1)
	ones := like.Like(1).Expand(sizes...)
	coordinates := []Array{ones}
	for axis, n := range sizes {
		extent := n
		if g.AlignCorners {
			extent = b.MaxSize(b.SubSize(n, one), one)
		}
		centered := ones.Positions(axis).Mul(2).Sub(b.SubSize(n, one)).To(like.DType)
		coordinates = append([]Array{centered.Div(extent)}, coordinates...)
	}
	return Stack(-1, coordinates...)
}
