package symbolic

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// Proves reports whether a <= b follows from what is known. It adds no guard, and may miss a proof.
func (z *Algebra) Proves(a, b int) bool {
	if numbers(a, b) {
		return a <= b
	}
	question := operation{'<', a, b}
	if _, proved := z.results[question]; proved {
		return true
	}
	if least, known := z.lowerBound(z.Sub(b, a)); !known || least < 0 {
		return false
	}
	z.results[question] = 1
	return true
}

// Know records that a <= b in every call of the class.
func (z *Algebra) Know(a, b int) {
	difference := z.Sub(b, a)
	if !ir.IsSymbolic(difference) {
		return
	}
	offset, scale, primitive := z.split(difference)
	least := -offset / scale
	if least*scale < -offset {
		least++
	}
	if before, known := z.least[primitive]; !known || before < least {
		z.least[primitive] = least
	}
}

// split writes an expression as offset + scale*primitive, with the greatest scale that there is.
// A bound on the primitive then serves for all its multiples.
func (z *Algebra) split(size int) (offset, scale, primitive int) {
	terms := slices.Clone(z.terms(size))
	if last := terms[len(terms)-1]; len(last.atoms) == 0 {
		offset = last.factor
		terms = terms[:len(terms)-1]
	}
	for _, t := range terms {
		scale = gcd(scale, abs(t.factor))
	}
	for i := range terms {
		terms[i].factor /= scale
	}
	return offset, scale, z.name(terms)
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// A bound is a number, unless nothing is known or it has grown too large.
type bound struct {
	value int
	known bool
}

func exactly(value int) bound { return bound{value, abs(value) <= maxFactor/2} }

func (a bound) plus(b bound) bound {
	if !a.known || !b.known {
		return bound{}
	}
	return exactly(a.value + b.value)
}

func (a bound) times(b bound) bound {
	if !a.known || !b.known || b.value != 0 && abs(a.value) > maxFactor/abs(b.value) {
		return bound{}
	}
	return exactly(a.value * b.value)
}

func (a bound) orGreater(b bound) bound {
	if !a.known || b.known && b.value > a.value {
		return b
	}
	return a
}

func (a bound) isNatural() bool { return a.known && a.value >= 0 }

func (z *Algebra) lowerBound(size int) (least int, known bool) {
	if size = z.Resolve(size); !ir.IsSymbolic(size) {
		return size, true
	}
	offset, scale, primitive := z.split(size)
	b := z.recorded(primitive).orGreater(z.byTerms(primitive)).orGreater(z.byFactor(primitive))
	b = b.times(exactly(scale)).plus(exactly(offset))
	return b.value, b.known
}

func (z *Algebra) recorded(primitive int) bound {
	least, known := z.least[primitive]
	return bound{least, known}
}

// byTerms bounds each term by the bounds of its atoms.
func (z *Algebra) byTerms(size int) bound {
	sum := exactly(0)
	for _, t := range z.terms(size) {
		product := exactly(t.factor)
		for _, a := range t.atoms {
			extreme := z.recorded(a)
			if len(t.atoms) > 1 && !extreme.isNatural() {
				return bound{}
			}
			if t.factor < 0 {
				extreme = z.recorded(z.name(polynomial{{-1, []int{a}}})).times(exactly(-1))
			}
			product = product.times(extreme)
		}
		sum = sum.plus(product)
	}
	return sum
}

// byFactor bounds a multiple of an atom, such as rows*cols - rows, whose terms by themselves prove nothing.
func (z *Algebra) byFactor(size int) bound {
	terms := z.terms(size)
	if len(terms) == 1 {
		return bound{}
	}
	for _, a := range terms[0].atoms {
		rest, exact := z.Quotient(size, a)
		if !exact || !z.recorded(a).isNatural() {
			continue
		}
		if least, known := z.lowerBound(rest); known && least >= 0 {
			return z.recorded(a).times(exactly(least))
		}
		break
	}
	return bound{}
}
