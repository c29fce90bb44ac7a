package tile

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// An extremum is argmax or argmin: a reduction of values and their positions, in which NaN wins.
type extremum struct {
	// best is max or min, of values; tie is the same, of the positions of equal values.
	best, tie ir.Op
}

// matchExtremum recognizes a combiner however it is written. One that only compares
// and picks has a few cases, by the order of the two values and of the two positions. It tries them all.
func matchExtremum(r *ir.Region) (extremum, bool) {
	if len(r.Params) != 4 || r.Params[0].DType.IsComplex() || !r.Params[1].DType.IsInteger() {
		return extremum{}, false
	}
	values := []float64{0, 1}
	if r.Params[0].DType.IsFloat() {
		values = append(values, math.NaN())
	}
	for _, e := range []extremum{{ir.OpMax, ir.OpMin}, {ir.OpMin, ir.OpMin}, {ir.OpMax, ir.OpMax}, {ir.OpMin, ir.OpMax}} {
		if e.describes(r, values) {
			return e, true
		}
	}
	return extremum{}, false
}

func (e extremum) describes(r *ir.Region, values []float64) bool {
	for _, x := range values {
		for _, y := range values {
			for _, at := range [][2]float64{{0, 1}, {1, 0}, {0, 0}} {
				got := trace(r, []sample{{aValue, x}, {aPosition, at[0]}, {aValue, y}, {aPosition, at[1]}})
				best, position := pick(e.best, x, y), pick(e.tie, at[0], at[1])
				switch {
				case !same(x, best):
					position = at[1]
				case !same(y, best):
					position = at[0]
				case math.IsNaN(best) && at[0] > at[1] && got != nil:
					position = got[1].number // never met in order, and in another order either is right
				}
				if got == nil || got[0].role != aValue || !same(got[0].number, best) || got[1] != (sample{aPosition, position}) {
					return false
				}
			}
		}
	}
	return true
}

func same(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }

func pick(op ir.Op, x, y float64) float64 {
	if op == ir.OpMax || op == ir.OpOr {
		return max(x, y)
	}
	return min(x, y)
}

// A sample stands for a scalar of a combiner.
type sample struct {
	role   role
	number float64
}

type role uint8

const (
	aValue role = 1 + iota
	aPosition
	aCondition
)

// trace runs a region on samples. It returns nil if the region does more than compare and pick.
func trace(r *ir.Region, params []sample) []sample {
	samples := map[*ir.Value]sample{}
	for i, param := range r.Params {
		samples[param] = params[i]
	}
	for _, in := range r.Body {
		var args [3]sample
		for i, arg := range in.Args[:min(len(in.Args), len(args))] {
			args[i] = samples[arg]
		}
		result := traceInstr(in, args[0], args[1], args[2])
		if result.role == 0 {
			return nil
		}
		samples[in.Results[0]] = result
	}
	return []sample{samples[r.Results[0]], samples[r.Results[1]]}
}

func traceInstr(in *ir.Instr, x, y, z sample) sample {
	switch {
	case in.Op == ir.OpSelect && x.role == aCondition && y.role == z.role:
		return [...]sample{z, y}[int(x.number)]
	case in.Op == ir.OpNot && x.role == aCondition:
		return sample{aCondition, 1 - x.number}
	case x.role != y.role || x.role == 0:
	case in.Op == ir.OpMax || in.Op == ir.OpMin || (in.Op == ir.OpAnd || in.Op == ir.OpOr) && x.role == aCondition:
		return sample{x.role, pick(in.Op, x.number, y.number)}
	case in.Op == ir.OpCompare && !in.Attrs.(*ir.Compare).Total:
		a, b := x.number, y.number
		if [...]bool{ir.EQ: a == b, ir.NE: a != b, ir.GE: a >= b, ir.GT: a > b, ir.LE: a <= b, ir.LT: a < b}[in.Attrs.(*ir.Compare).Direction] {
			return sample{aCondition, 1}
		}
		return sample{aCondition, 0}
	}
	return sample{}
}

// bind makes two plain reductions of it: the best value, and then the first or last position that has it.
func (e extremum) bind(env *kernel.Env, in *ir.Instr, kept, reduced []int) kernel.Kernel {
	g, perm := newGraph(env.ISA, 24), slices.Concat(kept, reduced)
	shape, strides := ir.Pick(in.Args[0].Shape, perm), ir.Pick(kernel.RowMajor(in.Args[0].Shape), perm)
	operand := func(k int, strides []int) *node {
		x := g.load(in.Args[k].DType, &view{space: inputs, buffer: k, strides: strides})
		return g.convert(x, widest(x.dtype))
	}
	values, positions := operand(0, strides), operand(1, strides)
	if def := in.Args[1].Def; def != nil && def.Op == ir.OpIota {
		counting := make([]int, len(perm))
		counting[slices.Index(perm, def.Attrs.(*ir.Iota).Axis)] = 1
		positions = g.convert(g.index(in.Args[1].DType, &view{space: numbers, strides: counting}, shape), positions.dtype)
	}

	best := g.reduce(e.best, values, operand(2, nil))
	never := g.literal(positions.dtype, identity(e.tie, positions.dtype))
	candidate := func(value, position *node) *node {
		wins := g.compare(ir.EQ, value, best)
		if value.dtype.IsFloat() {
			wins = g.apply(ir.OpOr, wins, g.compare(ir.NE, value, value))
		}
		return g.apply(ir.OpSelect, wins, position, never)
	}
	where := g.reduce(e.tie, candidate(values, positions), candidate(operand(2, nil), operand(3, nil)))

	var stores []store
	for k, result := range []*node{best, where} {
		stores = append(stores, store{g.convert(result, in.Results[k].DType), &view{space: outputs, buffer: k, strides: kernel.RowMajor(shape[:len(kept)])}})
	}
	k := bind(g, shape, len(reduced), stores)
	k.Name = "arg" + e.best.String()
	return k
}

// IsExtremum reports whether a combiner is that of argmax or argmin. If the positions
// of such a reduce are defined by an iota, [Reduce] counts them and never reads their buffer.
func IsExtremum(combiner *ir.Region) bool {
	_, ok := matchExtremum(combiner)
	return ok
}
