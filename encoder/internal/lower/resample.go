package lower

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A Tap is one neighbour of each sample on one axis. Its slope is the derivative of its weight by the coordinate.
type Tap struct{ Position, Weight, Slope Array }

// LinearTaps returns the two neighbours of each coordinate.
func LinearTaps(at Array) []Tap {
	below := at.Floor()
	t := at.Sub(below)
	return []Tap{{below, t.From(1), at.Like(-1)}, {below.Add(1), t, at.Like(1)}}
}

// CubicTaps returns the four neighbours of each coordinate, weighted by Cubic.
func CubicTaps(at Array, a float64) []Tap {
	var taps []Tap
	for offset := -1; offset <= 2; offset++ {
		position := at.Floor().Add(offset)
		d := at.Sub(position).Abs()
		slope := d.Mul(3 * a).Sub(10 * a).Mul(d).Add(8 * a)
		if offset == 0 || offset == 1 {
			slope = d.Mul(3 * (a + 2)).Sub(2 * (a + 3)).Mul(d)
		}
		if offset > 0 {
			slope = slope.Neg()
		}
		taps = append(taps, Tap{position, Cubic(d, a), slope})
	}
	return taps
}

// A Sampler reads an image [leading..., spatial..., channel], which is zero outside. The positions
// on the leading axes and the taps of the spatial ones all broadcast together.
type Sampler struct {
	Image   Array
	Leading []Array
	Taps    [][]Tap
}

// A Corner is one choice of a Tap on each spatial axis.
type Corner struct {
	Index Index
	// Inside and Weight have a last axis of size 1, for the channels.
	Inside, Weight Array
}

// Corners lists every choice of taps.
func (s Sampler) Corners() []Corner {
	corners := []Corner{{
		Index:  Index{Axes: ir.Axes(s.Image.Rank() - 1), Positions: s.Leading},
		Inside: Scalar(s.Image.B, tensor.Bool, 1),
		Weight: s.Image.Like(1),
	}}
	for i, taps := range s.Taps {
		var longer []Corner
		for _, t := range taps {
			inside := t.Position.Ge(0).And(t.Position.Lt(s.Image.Dim(len(s.Leading) + i)))
			position := inside.Where(t.Position, -1).To(tensor.I64)
			for _, k := range corners {
				k.Index.Positions = append(slices.Clip(k.Index.Positions), position)
				longer = append(longer,
					Corner{k.Index, k.Inside.And(inside.Unsqueeze(-1)), k.Weight.Mul(t.Weight.Unsqueeze(-1))})
			}
		}
		corners = longer
	}
	return corners
}

// Read returns the samples, with the channels last.
func (s Sampler) Read() Array {
	sum := s.Image.Like(0)
	for _, k := range s.Corners() {
		pixels := s.Image.Gather(k.Index)
		if len(s.Taps) == 2 { // PyTorch's kernel for planes gives NaN at a coordinate that is not finite
			sum = sum.Add(k.Inside.Where(pixels, 0).Mul(k.Weight))
		} else {
			sum = sum.Add(k.Inside.Where(pixels.Mul(k.Weight), 0))
		}
	}
	return sum
}

// SharpCubic is the usual parameter of Cubic where there is no antialiasing.
const SharpCubic = -0.75

// Cubic is Keys' kernel at a distance.
func Cubic(d Array, a float64) Array {
	near := d.Mul(a + 2).Sub(a + 3).Mul(d).Mul(d).Add(1)
	far := d.Mul(a).Sub(5 * a).Mul(d).Add(8 * a).Mul(d).Sub(4 * a)
	return d.Le(1).Where(near, d.Ge(2).Where(0, far))
}

// Interpolate sums the taps along an axis. A position beyond an edge reads the edge.
func (x Array) Interpolate(axis int, taps []Tap) Array {
	term := func(t Tap) Array {
		y := x.Take(axis, t.Position.To(tensor.I64))
		return y.Mul(t.Weight.Along(y, axis))
	}
	sum := term(taps[0])
	for _, t := range taps[1:] {
		sum = sum.Add(term(t))
	}
	return sum
}
