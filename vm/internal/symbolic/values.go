package symbolic

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// Values holds the value of every expression in one call.
type Values []int64

// overflow stands for a polynomial whose value is beyond maxValue. It fails every guard.
const (
	overflow = math.MinInt64
	maxValue = 1 << 61
)

// Evaluate computes every expression from the symbols, and reports whether they pass the guards.
// Calls may do this at the same time, once nothing more is added to the algebra.
func (z *Algebra) Evaluate(symbols []int64) (v Values, inClass bool) {
	v = make(Values, len(z.expressions))
	for i, e := range z.expressions {
		switch {
		case e.atom == nil:
			v[i] = v.sum(e.terms)
		case e.atom.compute == nil:
			v[i] = symbols[e.atom.symbol]
		default:
			v[i] = v.apply(e.atom)
		}
	}
	return v, !slices.ContainsFunc(z.guards, func(g guard) bool { return !g.holds(v) })
}

// Examples returns the values in the call at hand, of the expressions so far.
func (z *Algebra) Examples() Values { return z.examples }

// Of returns a size as a number.
func (v Values) Of(size int) int { return int(v.raw(size)) }

// OfAll is Of for a list, which it copies only if that has a symbolic size.
func (v Values) OfAll(sizes []int) []int {
	if !slices.ContainsFunc(sizes, ir.IsSymbolic) {
		return sizes
	}
	numbers := make([]int, len(sizes))
	for i, size := range sizes {
		numbers[i] = v.Of(size)
	}
	return numbers
}

// Type returns a type with numbers for sizes.
func (v Values) Type(t ir.Type) ir.Type { return ir.TensorOf(t.DType, v.OfAll(t.Shape)...) }

// Instr returns an instruction with numbers for sizes: in itself, if it has no others. A copy shares its regions,
// and its operands have the same definitions.
func (v Values) Instr(in *ir.Instr) *ir.Instr {
	sized, changed := *in, false
	sized.Attrs = ir.MapSizes(in.Attrs, func(size int) int {
		changed = changed || ir.IsSymbolic(size)
		return v.Of(size)
	})
	values := func(list []*ir.Value) []*ir.Value {
		copies := make([]*ir.Value, len(list))
		for i, value := range list {
			changed = changed || !value.IsStatic()
			copies[i] = &ir.Value{Type: v.Type(value.Type), Def: value.Def, Index: value.Index}
		}
		return copies
	}
	sized.Args = values(in.Args)
	sized.Results = values(in.Results)
	if !changed {
		return in
	}
	return &sized
}

func (v Values) raw(size int) int64 {
	if ir.IsSymbolic(size) {
		return v[size-ir.FirstSymbolic]
	}
	return int64(size)
}

func (v Values) apply(a *atom) int64 {
	args := make([]int64, len(a.args))
	for i, arg := range a.args {
		args[i] = v.raw(arg)
	}
	return a.compute(args)
}

func (v Values) sum(p polynomial) int64 {
	var sum int64
	for _, t := range p {
		product := int64(t.factor)
		for _, a := range t.atoms {
			value := v.raw(a)
			if math.Abs(float64(product)*float64(value)) > maxValue {
				return overflow
			}
			product *= value
		}
		if sum += product; sum > maxValue || sum < -maxValue {
			return overflow
		}
	}
	return sum
}
