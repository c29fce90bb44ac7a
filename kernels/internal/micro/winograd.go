package micro

import "unsafe"

// MaxPatch is the most pixels that a Winograd transform reads.
const MaxPatch = 36

// A Patch is the work of one Winograd transform, for a 3x3 kernel and a square of
// outputs whose side is 2 or 4. The square of inputs, and of points, is 2 wider.
type Patch struct {
	// Result gives only Scale, Bias, Bounds, and whether there is an Addend.
	Result
	// Cols counts the channels, which fill whole vectors.
	Cols int
	// Points holds the transformed square, one run of channels every PointStride.
	Points      unsafe.Pointer
	PointStride int
	// Pixels holds the square of inputs or of outputs, and Addends that of addends.
	Pixels  [MaxPatch]unsafe.Pointer
	Addends [16]unsafe.Pointer
	// Spill holds the vectors between the pass down the columns and the pass along the rows.
	Spill unsafe.Pointer
}

// SpillBytes is the size of Patch.Spill.
const SpillBytes = MaxPatch * 64

type transforms struct{ spread, gather func(*Patch) }

// A Transform is one direction of Winograd's algorithm, for f32.
type Transform struct{ run func(*Patch) }

// Run transforms one patch.
func (t Transform) Run(p *Patch) { t.run(Hidden(p)) }

// Winograd returns the transform from input pixels to points, and the one from
// summed points to output pixels, for squares of outputs with the given side.
func (s *Set) Winograd(side int) (spread, gather Transform) {
	return Transform{s.winograd[side].spread}, Transform{s.winograd[side].gather}
}

// Algebra is the arithmetic of the transforms, so that one formula serves both
// the generator, where V is a register, and the portable twin.
type Algebra[V any] interface {
	Add(a, b V) V
	Sub(a, b V) V
	// MulAdd returns factor*a + b, rounded once.
	MulAdd(factor float32, a, b V) V
}

// Spread turns a line of 4 or 6 inputs into as many points, in place. The
// points are 0, 1, -1 and infinity, with 2 and -2 before infinity if there are six.
func Spread[V any](m Algebra[V], d []V) {
	if len(d) == 4 {
		d[0], d[1], d[2], d[3] = m.Sub(d[0], d[2]), m.Add(d[1], d[2]), m.Sub(d[2], d[1]), m.Sub(d[1], d[3])
		return
	}
	even2, odd2 := m.Sub(d[4], d[2]), m.Sub(d[3], d[1])
	d[0] = m.MulAdd(4, m.Sub(d[0], d[2]), even2)
	d[5] = m.MulAdd(-4, odd2, m.Sub(d[5], d[3]))
	even1, odd1 := m.MulAdd(-4, d[2], d[4]), m.MulAdd(-4, d[1], d[3])
	d[1], d[2] = m.Add(even1, odd1), m.Sub(even1, odd1)
	d[3], d[4] = m.MulAdd(2, odd2, even2), m.MulAdd(-2, odd2, even2)
}

// Gather turns a line of 4 or 6 points into two outputs fewer, in place.
func Gather[V any](m Algebra[V], p []V) {
	even1, odd1 := m.Add(p[1], p[2]), m.Sub(p[1], p[2])
	if len(p) == 4 {
		p[0], p[1] = m.Add(p[0], even1), m.Sub(odd1, p[3])
		return
	}
	even2, odd2 := m.Add(p[3], p[4]), m.Sub(p[3], p[4])
	p[0] = m.Add(m.Add(p[0], even1), even2)
	p[1] = m.MulAdd(2, odd2, odd1)
	p[2] = m.MulAdd(4, even2, even1)
	p[3] = m.Add(m.MulAdd(8, odd2, odd1), p[5])
}

// KernelPoints gives, for each side, the weights of a line of three taps at each point.
var KernelPoints = map[int][][3]float32{
	2: {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}},
	4: {
		{1. / 4, 0, 0},
		{-1. / 6, -1. / 6, -1. / 6}, {-1. / 6, 1. / 6, -1. / 6},
		{1. / 24, 1. / 12, 1. / 6}, {1. / 24, -1. / 12, 1. / 6},
		{0, 0, 1},
	},
}
