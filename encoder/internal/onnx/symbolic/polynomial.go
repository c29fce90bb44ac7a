package symbolic

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Sums and products in i64 are kept as polynomials, so that equal sizes have one form.

// A monomial is a coefficient times factors, which are in order of id and are neither constants nor sums.
type monomial struct {
	coefficient int64
	factors     []*Term
}

// Larger polynomials are not multiplied out.
const (
	maxMonomials = 16
	maxFactors   = 8
)

func (x *Term) polynomial() []monomial {
	switch x.kind {
	case sum:
		return x.monomials
	case constant:
		return []monomial{{coefficient: int64(x.bits)}}
	}
	return []monomial{{1, []*Term{x}}}
}

// times returns the product of two polynomials.
func times(p, q []monomial) []monomial {
	var product []monomial
	for _, a := range p {
		for _, b := range q {
			factors := slices.Concat(a.factors, b.factors)
			slices.SortFunc(factors, byID)
			product = append(product, monomial{a.coefficient * b.coefficient, factors})
		}
	}
	return product
}

// arithmetic returns x + y, x - y or x * y as a polynomial, or nil if that is too large.
func (t *Table) arithmetic(op ir.Op, x, y *Term) *Term {
	p, q := x.polynomial(), y.polynomial()
	switch op {
	case ir.OpMul:
		return t.total(times(p, q))
	case ir.OpSub:
		q = times(q, []monomial{{coefficient: -1}})
	}
	return t.total(slices.Concat(p, q))
}

// total returns the sum of the monomials, which it reorders, or nil if that is too large.
func (t *Table) total(parts []monomial) *Term {
	slices.SortFunc(parts, func(a, b monomial) int {
		if longer := len(b.factors) - len(a.factors); longer != 0 {
			return longer
		}
		return slices.CompareFunc(a.factors, b.factors, byID)
	})
	var merged []monomial
	for _, m := range parts {
		if last := len(merged) - 1; last >= 0 && slices.Equal(merged[last].factors, m.factors) {
			merged[last].coefficient += m.coefficient
		} else {
			merged = append(merged, m)
		}
	}
	merged = slices.DeleteFunc(merged, func(m monomial) bool { return m.coefficient == 0 })
	switch {
	case len(merged) == 0:
		return t.Int(0)
	case len(merged) > maxMonomials || len(merged[0].factors) > maxFactors:
		return nil
	case len(merged[0].factors) == 0:
		return t.Int(merged[0].coefficient)
	case len(merged) == 1 && merged[0].coefficient == 1 && len(merged[0].factors) == 1:
		return merged[0].factors[0]
	}
	draft := Term{termKey: termKey{kind: sum, dtype: tensor.I64}, monomials: merged}
	for _, m := range merged {
		draft.operands += fmt.Sprintf("%d^%d ", m.coefficient, len(m.factors))
		draft.args = append(draft.args, m.factors...)
		part := m.bounds()
		draft.low += part.low
		draft.high += part.high
	}
	// Sizes do not overflow, and data may.
	const roomy = 1 << 62
	if !slices.ContainsFunc(draft.args, (*Term).FromData) {
		draft.bounds = bounds{max(draft.low, -roomy), min(draft.high, roomy)}
	}
	if !(-roomy <= draft.low && draft.low <= draft.high && draft.high <= roomy) {
		draft.bounds = unbounded
	}
	return t.intern(draft)
}

func (m monomial) bounds() bounds {
	const widest = 1 << 63 // in place of infinity, which cannot be multiplied by zero
	b := bounds{float64(m.coefficient), float64(m.coefficient)}
	for _, f := range m.factors {
		low, high := max(f.low, -widest), min(f.high, widest)
		corners := []float64{b.low * low, b.low * high, b.high * low, b.high * high}
		b = bounds{slices.Min(corners), slices.Max(corners)}
	}
	return b
}

// exactQuotient returns x / y if y divides x as a polynomial, and otherwise nil.
// Where y turns out to be zero, so is x, and the quotient is what it is for other values.
func (t *Table) exactQuotient(x, y *Term) *Term {
	if x.fromData || y.Is(0) {
		return nil
	}
	var quotient []monomial
	for rest := x; !rest.Is(0); {
		next, divides := rest.polynomial()[0].over(y.polynomial()[0])
		if !divides || len(quotient) == maxMonomials {
			return nil
		}
		quotient = append(quotient, next)
		negated := []monomial{{-next.coefficient, next.factors}}
		if rest = t.total(slices.Concat(rest.polynomial(), times(y.polynomial(), negated))); rest == nil {
			return nil
		}
	}
	return t.total(quotient)
}

func (m monomial) over(divisor monomial) (quotient monomial, divides bool) {
	factors := slices.Clone(m.factors)
	for _, f := range divisor.factors {
		i := slices.Index(factors, f)
		if i < 0 {
			return monomial{}, false
		}
		factors = slices.Delete(factors, i, i+1)
	}
	return monomial{m.coefficient / divisor.coefficient, factors}, m.coefficient%divisor.coefficient == 0
}

// difference returns bounds on x - y.
func difference(x, y *Term) bounds {
	b := bounds{x.low - y.high, x.high - y.low}
	small := max(-x.low, x.high, -y.low, y.high) < math.MaxInt64
	if x.dtype != tensor.I64 || !small {
		return b
	}
	if gap := x.table.arithmetic(ir.OpSub, x, y); gap != nil {
		b = bounds{max(b.low, gap.low), min(b.high, gap.high)}
	}
	if x.is(ir.OpMin) && slices.Contains(x.args, y) || y.is(ir.OpMax) && slices.Contains(y.args, x) {
		b.high = min(b.high, 0)
	}
	if x.is(ir.OpMax) && slices.Contains(x.args, y) || y.is(ir.OpMin) && slices.Contains(y.args, x) {
		b.low = max(b.low, 0)
	}
	return b
}

// Spell writes a polynomial in the named sizes, as in "2*batch + 1". It returns "" for any other term.
func (x *Term) Spell(names map[*Term]string) string {
	if name := names[x]; name != "" || x.kind != sum {
		return name
	}
	var text string
	for _, m := range x.monomials {
		var words []string
		if size := max(m.coefficient, -m.coefficient); size != 1 || len(m.factors) == 0 {
			words = append(words, fmt.Sprint(size))
		}
		for _, f := range m.factors {
			if names[f] == "" || strings.ContainsAny(names[f], " +-*/") {
				return ""
			}
			words = append(words, names[f])
		}
		sign := " + "
		if m.coefficient < 0 {
			sign = " - "
		}
		text += sign + strings.Join(words, "*")
	}
	return strings.TrimSpace(strings.TrimPrefix(text, " + "))
}
