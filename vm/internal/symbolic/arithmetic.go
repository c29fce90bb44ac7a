package symbolic

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

func numbers(a, b int) bool { return !ir.IsSymbolic(a) && !ir.IsSymbolic(b) }

// Add returns a + b.
func (z *Algebra) Add(a, b int) int {
	if numbers(a, b) {
		return a + b
	}
	return z.combine('+', a, b, polynomial.plus)
}

// Sub returns a - b.
func (z *Algebra) Sub(a, b int) int { return z.Add(a, z.Mul(b, -1)) }

// Mul returns a * b.
func (z *Algebra) Mul(a, b int) int {
	if numbers(a, b) {
		return a * b
	}
	return z.combine('*', a, b, polynomial.times)
}

func (z *Algebra) combine(operator byte, a, b int, apply func(p, q polynomial) polynomial) int {
	op := operation{operator, z.Resolve(a), z.Resolve(b)}
	result, known := z.results[op]
	if !known {
		result = z.name(apply(z.terms(op.a), z.terms(op.b)))
		z.results[op] = result
	}
	return z.Resolve(result)
}

// Product multiplies sizes.
func (z *Algebra) Product(sizes []int) int {
	product := 1
	for _, size := range sizes {
		product = z.Mul(product, size)
	}
	return product
}

// Bytes returns the memory that a tensor takes.
func (z *Algebra) Bytes(t ir.Type) int { return z.Mul(z.Product(t.Shape), t.DType.Size()) }

// DivMod returns sizes such that a equals quotient*b + remainder, where b is not zero.
// Whether the remainder is less than b is for the caller to find out.
func (z *Algebra) DivMod(a, b int) (quotient, remainder int) {
	if numbers(a, b) {
		return a / b, a % b
	}
	quotient = z.combine('/', a, b, func(p, divisor polynomial) polynomial {
		q, _ := p.divided(divisor)
		return q
	})
	return quotient, z.Sub(a, z.Mul(quotient, b))
}

// Quotient returns a / b, if b divides a whatever the symbols are.
func (z *Algebra) Quotient(a, b int) (quotient int, exact bool) {
	if z.Resolve(b) == 0 {
		return 0, false
	}
	quotient, remainder := z.DivMod(a, b)
	return quotient, remainder == 0
}

// Div returns a / b, truncated, for a b that is known to be positive.
func (z *Algebra) Div(a, b int) int {
	a, b = z.Resolve(a), z.Resolve(b)
	if quotient, exact := z.Quotient(a, b); exact || numbers(a, b) {
		return quotient
	}
	if !z.AtMost(0, a) {
		return z.Mul(z.Div(z.Mul(a, -1), b), -1)
	}
	// Whole multiples come out first, so that (n-1)/2 + 1 and (n+1)/2 have one name.
	whole := 0
	if !ir.IsSymbolic(b) {
		whole = z.wholeMultiples(a, b)
	}
	rest := z.Sub(a, z.Mul(whole, b))
	switch {
	case numbers(rest, b) && rest >= 0: // which may reach b, if it was learnt
		return z.Add(whole, rest/b)
	case !z.Proves(0, rest):
		whole, rest = 0, a
	}
	quotient := z.Apply("div", func(x []int64) int64 { return x[0] / max(x[1], 1) }, rest, b)
	remainder := z.Sub(rest, z.Mul(quotient, b))
	z.Know(0, quotient)
	z.Know(0, remainder)
	z.Know(z.Add(remainder, 1), b)
	return z.Add(whole, quotient)
}

// wholeMultiples divides each term of a by a number, rounding down.
func (z *Algebra) wholeMultiples(a, divisor int) int {
	terms := slices.Clone(z.terms(a))
	for i, t := range terms {
		if terms[i].factor /= divisor; t.factor%divisor < 0 {
			terms[i].factor--
		}
	}
	return z.name(collected(terms))
}

// Max returns the greater size.
func (z *Algebra) Max(a, b int) int {
	return z.extreme("max", 1, func(x []int64) int64 { return max(x[0], x[1]) }, a, b)
}

// Min returns the lesser size.
func (z *Algebra) Min(a, b int) int {
	return z.extreme("min", -1, func(x []int64) int64 { return min(x[0], x[1]) }, a, b)
}

// extreme returns the size that is greater when multiplied by sign.
func (z *Algebra) extreme(name string, sign int, compute func([]int64) int64, a, b int) int {
	x, y := z.Mul(a, sign), z.Mul(b, sign)
	switch {
	case z.Proves(x, y):
		return z.Resolve(b)
	case z.Proves(y, x):
		return z.Resolve(a)
	}
	chosen := z.Apply(name, compute, min(a, b), max(a, b))
	greater := z.Mul(chosen, sign)
	for _, operand := range []int{x, y} {
		z.Know(operand, greater)
		if least, known := z.lowerBound(operand); known {
			z.Know(least, greater)
		}
	}
	negatedX, hasX := z.lowerBound(z.Mul(x, -1))
	negatedY, hasY := z.lowerBound(z.Mul(y, -1))
	if hasX && hasY {
		z.Know(greater, -min(negatedX, negatedY))
	}
	return chosen
}
