package campaign

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
)

// No fixed tolerance can say what "within rounding" means for a random program:
// it may subtract nearly equal sums, or take the floor of one. So when two runs differ,
// the program runs again op by op, with the result of each op that may round differently
// moved by a few units in the last place. A number may differ by a few times as much as
// those runs moved it, and one that they never moved may not differ at all.
const (
	jitteredRuns = 48
	maxUnits     = 4
	margin       = 8
)

// A leeway says which instructions may round differently, and whether they may give zero for a subnormal.
type leeway struct {
	mayRound func(in *ir.Instr, result tensor.DType) bool
	mayFlush bool
}

var (
	rewritten    = leeway{mayRound: isRewritten}
	approximated = leeway{mayRound: isInexact}
	flushed      = leeway{mayRound: isInexactInXLA, mayFlush: true}
)

// isRewritten holds for what Amber's own planner may change: sums, and what it fuses or folds into them.
func isRewritten(in *ir.Instr, result tensor.DType) bool {
	switch in.Op {
	case ir.OpAdd, ir.OpAddV2, ir.OpSub, ir.OpSubV2, ir.OpMul, ir.OpDiv, ir.OpExp:
		return scalar.Narrow(result) == nil
	}
	return isSum(in)
}

// isInexact holds for what SPEC.md lets any other runner change.
func isInexact(in *ir.Instr, _ tensor.DType) bool {
	switch in.Op {
	case ir.OpAdd, ir.OpAddV2, ir.OpSub, ir.OpSubV2, ir.OpMul, ir.OpDiv, ir.OpPow, ir.OpAtan2:
		return true
	case ir.OpAbs, ir.OpSign:
		return in.Args[0].DType.IsComplex()
	}
	return ir.OpSqrt <= in.Op && in.Op <= ir.OpErf || in.Op == ir.OpFFT || in.Op.Has(ir.NondeterministicBitwise) || isSum(in)
}

// isInexactInXLA adds the ops whose zeros XLA gives either sign.
func isInexactInXLA(in *ir.Instr, result tensor.DType) bool {
	return isInexact(in, result) || in.Op == ir.OpMax || in.Op == ir.OpMin
}

func isSum(in *ir.Instr) bool {
	if in.Op == ir.OpReduce || in.Op == ir.OpReduceWindow {
		op, _ := in.Regions[0].PlainCombiner()
		return op == ir.OpAdd
	}
	return in.Op == ir.OpDot || in.Op == ir.OpConv
}

// withinRounding returns nil if got differs from the plain run's outcome by no more than rounding explains.
func (p *program) withinRounding(got, plain outcome, allowed leeway) error {
	difference := compare(got, plain, exact)
	if difference == nil {
		return nil
	}
	moved := make([][]float64, len(plain.results))
	for r, t := range plain.results {
		moved[r] = slices.Repeat([]float64{-1}, numberCount(t))
	}
	for run := 0; run < jitteredRuns && difference != nil; run++ {
		j := &jitter{rand.New(rand.NewPCG(uint64(run), 0)), maxUnits >> (run % 3), float64(run%5) / 4, allowed}
		jittered, err := p.run(lending, func(s *settings.Settings) { s.OnValues = j.apply })
		if err != nil {
			return errors.Join(difference, err)
		}
		if compare(jittered, plain, func(int, int) float64 { return math.Inf(1) }) != nil {
			return nil // rounding decides whether the program traps, or the sizes of its results
		}
		for r, t := range plain.results {
			for i := range moved[r] {
				moved[r][i] = max(moved[r][i], distance(jittered.results[r], t, i))
			}
		}
		difference = compare(got, plain, func(r, i int) float64 { return max(margin*moved[r][i], -1) })
	}
	return difference
}

type jitter struct {
	*rand.Rand
	units int
	// negativeZeros is the share of zeros that become -0.
	negativeZeros float64
	leeway
}

func (j *jitter) apply(in *ir.Instr, args, results []*tensor.Tensor) error {
	for _, t := range results {
		part := scalar.Part(t.DType())
		if !part.IsFloat() || !j.mayRound(in, part) {
			continue
		}
		noise := 0.0
		if !in.Op.Has(ir.Pointwise) {
			noise = sumError(in, args, t)
		}
		for i := range numberCount(t) {
			switch x := number(t, i); {
			case !in.Op.Has(ir.Pointwise):
			case t.DType().IsComplex(): // accurate relative to the modulus
				noise = math.Hypot(number(t, i&^1), number(t, i|1)) * epsilon(part)
			case !isFinite(x) && !overflowed(x, args, i):
				continue
			}
			scalar.Put(part, t.Bytes(), i, j.move(part, number(t, i), noise))
		}
	}
	return nil
}

// overflowed reports whether element i became infinite by its size, and not by a rule such as that for 1 / 0.
func overflowed(x float64, args []*tensor.Tensor, i int) bool {
	return math.IsInf(x, 0) && !slices.ContainsFunc(args, func(arg *tensor.Tensor) bool {
		operand := number(arg, i%numberCount(arg))
		return operand == 0 || !isFinite(operand)
	})
}

func (j *jitter) move(dtype tensor.DType, x, noise float64) uint64 {
	units := float64(j.IntN(2*j.units+1) - j.units)
	switch {
	case !isFinite(x + noise): // whether a step overflows, and what meets the infinity, depends on the order
		greatest := scalar.Float(dtype, scalar.FromFloat(dtype, math.Inf(1))-1)
		x = []float64{x, x, math.Copysign(greatest, x), math.NaN(), math.Inf(1), 0}[j.IntN(6)]
	case x == 0 && noise == 0, j.mayFlush && units < 0 && math.Abs(x) < scalar.Float(dtype, 1)/epsilon(dtype):
		x = math.Copysign(0, j.Float64()-j.negativeZeros)
	default:
		unit := scalar.Float(dtype, scalar.FromFloat(dtype, math.Abs(x))+1) - math.Abs(x)
		x += units*unit + float64(j.units)*noise*(2*j.Float64()-1)
	}
	return scalar.FromFloat(dtype, x)
}

// sumError estimates the rounding in each number of a sum, which is relative to its terms however they cancel.
func sumError(in *ir.Instr, args []*tensor.Tensor, result *tensor.Tensor) float64 {
	term, count, precision := greatest(args[0]), float64(args[0].Len()), epsilon(scalar.Part(result.DType()))
	switch a := in.Attrs.(type) {
	case *ir.Dot:
		term, count = term*greatest(args[1]), float64(ir.Product(ir.Pick(args[0].Shape(), a.LhsContract)))
		precision = min(precision, epsilon(tensor.F32))
	case *ir.Conv:
		term, count = term*greatest(args[1]), float64(args[1].Len()/max(result.Shape()[len(result.Shape())-1], 1))
		precision = min(precision, epsilon(tensor.F32))
	case *ir.OnAxes:
		term, count = max(term, greatest(args[1])), count/float64(result.Len())
	case *ir.Window:
		count = float64(ir.Product(a.Shape))
	default:
		term = greatest(result)
		if in.Op >= ir.OpSchur && in.Op <= ir.OpSVD && len(result.Shape()) == len(args[0].Shape()) {
			return term // the signs of eigenvectors and singular vectors are open
		}
	}
	return term * math.Sqrt(count) * precision
}

// greatest returns the greatest magnitude, which is NaN if any number is.
func greatest(t *tensor.Tensor) (magnitude float64) {
	for i := range numberCount(t) {
		magnitude = max(magnitude, math.Abs(number(t, i)))
	}
	return magnitude
}

func epsilon(dtype tensor.DType) float64 {
	return scalar.Float(dtype, scalar.FromFloat(dtype, 1)+1) - 1
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
