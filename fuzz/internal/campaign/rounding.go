package campaign

import (
	"errors"
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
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

// A leeway says what may differ between two runs.
type leeway struct {
	mayRound func(in *ir.Instr, result tensor.DType) bool
	// mayFlush allows zero for a subnormal.
	mayFlush bool
	// isAmber holds the other run to what Amber promises beyond SPEC.md: its wide sums, and that a short sum which is exact in any order stays exact.
	isAmber bool
}

var (
	rewritten    = leeway{mayRound: isRewritten, isAmber: true}
	approximated = leeway{mayRound: isInexact}
	flushed      = leeway{mayRound: isInexactInXLA, mayFlush: true}
)

// isRewritten holds for what Amber's own planner may change: sums, and the ops that it fuses, folds or rewrites.
// A function that it leaves alone counts too, since its own error changes with the last bit of its operand.
func isRewritten(in *ir.Instr, result tensor.DType) bool {
	return isSum(in) || in.Op.Has(ir.Pointwise) && isInexact(in, result) && scalar.Narrow(result) == nil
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

// withinRounding returns nil if got differs from the plain run's outcome by no more than rounding explains.
// If rounding decides whether the program traps, or the sizes of its results, it may report the case as unjudged instead.
func (p *program) withinRounding(got, plain outcome, allowed leeway) error {
	difference := compare(got, plain, exact)
	if difference == nil {
		return nil
	}
	moved := make([][]float64, len(plain.results))
	for r, t := range plain.results {
		moved[r] = slices.Repeat([]float64{-1}, numberCount(t))
	}
	j := &jitter{leeway: allowed, sums: newWideSums()}
	defer j.sums.close()
	loaded, err := load(p.artifact, watching(j.apply))
	if err != nil {
		return err
	}
	defer loaded.Close()
	isFragile := false
	for run := 0; run < jitteredRuns && difference != nil; run++ {
		j.reset(run)
		jittered, err := p.runLoaded(loaded, keeping)
		if err = errors.Join(err, j.sums.err); err != nil {
			return errors.Join(difference, err)
		}
		if compare(jittered, plain, anything) != nil {
			isFragile = true
			continue
		}
		for r, t := range plain.results {
			for i := range moved[r] {
				moved[r][i] = max(moved[r][i], distance(jittered.results[r], t, i))
			}
		}
		difference = compare(got, plain, func(r, i int) float64 {
			return toleranceFor(number(got.results[r], i), number(plain.results[r], i), moved[r][i])
		})
	}
	if difference != nil && isFragile {
		p.report.Unjudged = "rounding decides a trap or a size"
		return nil
	}
	return difference
}

// toleranceFor allows a NaN or an infinity in place of a number that is all rounding error, as a quotient by a cancelled sum is.
func toleranceFor(got, plain, moved float64) float64 {
	if isNoise := plain != 0 && moved >= math.Abs(plain)/2; isNoise && !isFinite(got) {
		return math.Inf(1)
	}
	return max(margin*moved, -1)
}

func anything(int, int) float64 { return math.Inf(1) }
