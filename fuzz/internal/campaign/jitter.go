package campaign

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// A jitter moves the results of a plain run as other ways of rounding might.
type jitter struct {
	leeway
	sums *wideSums

	*rand.Rand
	units int
	// negativeZeros is the share of zeros that become -0.
	negativeZeros float64
	// snaps moves numbers to round ones. Chance alone would seldom make two equal, or one whole, as another rounding may.
	snaps bool
}

func (j *jitter) reset(run int) {
	j.Rand = rand.New(rand.NewPCG(uint64(run), 0))
	j.units = maxUnits >> (run % 3)
	j.negativeZeros = float64(run%5) / 4
	j.snaps = run%16 == 15
}

func (j *jitter) apply(in *ir.Instr, args, sizes, results []*tensor.Tensor) error {
	for _, t := range results {
		switch part := scalar.Part(t.DType()); {
		case !part.IsFloat() || !j.mayRound(in, part) || t.Len() == 0:
		case in.Op.Has(ir.Pointwise):
			j.movePointwise(in.Op, t, args)
		case isSum(in):
			j.moveSums(in, t, args, sizes)
		default: // an FFT or a factorization, which is accurate relative to its norm
			noise := greatest(t) * math.Sqrt(float64(args[0].Len())) * epsilon(part)
			for i := range numberCount(t) {
				j.move(t, i, noise)
			}
		}
	}
	return nil
}

func (j *jitter) movePointwise(op ir.Op, t *tensor.Tensor, args []*tensor.Tensor) {
	for i := range numberCount(t) {
		switch x := number(t, i); {
		case t.DType().IsComplex() && !j.isAmber && isSingular(op, args, i/2):
			j.move(t, i, math.Inf(1))
		case t.DType().IsComplex(): // accurate relative to the modulus
			j.move(t, i, modulus(t, i/2)*epsilon(scalar.Part(t.DType())))
		case isFinite(x) || overflowed(x, args, i):
			j.move(t, i, 0)
		}
	}
}

// isSingular reports whether element i of a complex result is one that SPEC.md leaves open.
func isSingular(op ir.Op, args []*tensor.Tensor, i int) bool {
	return slices.ContainsFunc(args, func(arg *tensor.Tensor) bool {
		size := modulus(arg, i%arg.Len())
		return !isFinite(size) || size == 0 && (op == ir.OpPow || op == ir.OpAtan2)
	})
}

// overflowed reports whether element i became infinite by its size, and not by a rule such as that for 1 / 0.
func overflowed(x float64, args []*tensor.Tensor, i int) bool {
	return math.IsInf(x, 0) && !slices.ContainsFunc(args, func(arg *tensor.Tensor) bool {
		operand := number(arg, i%numberCount(arg))
		return operand == 0 || !isFinite(operand)
	})
}

// shortSum is the most terms of a sum whose exactness a rewrite must keep.
const shortSum = 64

// moveSums moves each sum in proportion to its own terms, so that an outlier excuses no other.
func (j *jitter) moveSums(in *ir.Instr, t *tensor.Tensor, args, sizes []*tensor.Tensor) {
	s, ok := j.sums.of(in, args, sizes, t)
	if !ok {
		return
	}
	accumulator, roundings := s.accumulator(in.Op, args[0].DType(), t.DType(), j.isAmber)
	// Errors mostly cancel, but those of equal terms add up.
	growth := max(math.Sqrt(roundings), roundings/64)
	mayBeExact := j.isAmber && in.Op != ir.OpConv && s.terms <= shortSum && areWhole(args)
	precision, overflow := epsilon(accumulator), largest(accumulator)/2
	underflow := unit(accumulator, 0) // what each term may lose, however small it is
	if j.mayFlush {
		underflow /= precision
	}
	parts := numberCount(t) / t.Len()
	for i := range numberCount(t) {
		x, magnitude := number(t, i), s.magnitudes[i/parts]
		nothingCancels := x != 0 && math.Abs(x) == magnitude
		switch {
		case math.IsNaN(magnitude) && math.IsNaN(x) && parts == 1: // it is NaN in any order
		case mayBeExact && nothingCancels && magnitude*precision < 1:
		case magnitude > overflow:
			j.move(t, i, math.Inf(1))
		default:
			j.move(t, i, magnitude*growth*precision+min(magnitude, roundings*underflow))
		}
	}
}

func areWhole(tensors []*tensor.Tensor) bool {
	for _, t := range tensors {
		for i := range numberCount(t) {
			if x := number(t, i); x != math.Trunc(x) {
				return false
			}
		}
	}
	return true
}

// move changes number i by a few units in the last place, and by a few times the noise.
func (j *jitter) move(t *tensor.Tensor, i int, noise float64) {
	dtype, x := scalar.Part(t.DType()), number(t, i)
	units := float64(j.IntN(2*j.units+1) - j.units)
	isFlushed := j.mayFlush && units < 0 && math.Abs(x) < scalar.Float(dtype, 1)/epsilon(dtype)
	switch {
	case !isFinite(x + noise): // whether a step overflows, and what meets the infinity, depends on the order
		x = []float64{x, x, math.Copysign(largest(dtype), x), math.NaN(), math.Inf(1), 0}[j.IntN(6)]
	case x == 0 && noise == 0, isFlushed:
		x = math.Copysign(0, j.Float64()-j.negativeZeros)
	case j.snaps:
		_, exponent := math.Frexp(float64(j.units) * (unit(dtype, x) + noise))
		x = math.Ldexp(math.Round(math.Ldexp(x, -exponent)), exponent)
	default:
		x += units*unit(dtype, x) + float64(j.units)*noise*(2*j.Float64()-1)
	}
	scalar.Put(dtype, t.Bytes(), i, scalar.FromFloat(dtype, x))
}
