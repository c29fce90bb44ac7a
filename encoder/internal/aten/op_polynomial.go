package aten

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// The orthogonal polynomials, each by its member of degree 1 and its recurrence.
var polynomialOps = table{
	"special_chebyshev_polynomial_t":         polynomial(itself, line(1, 0), chebyshev),
	"special_chebyshev_polynomial_u":         polynomial(itself, line(2, 0), chebyshev),
	"special_chebyshev_polynomial_v":         polynomial(itself, line(2, -1), chebyshev),
	"special_chebyshev_polynomial_w":         polynomial(itself, line(2, 1), chebyshev),
	"special_shifted_chebyshev_polynomial_t": polynomial(line(2, -1), line(1, 0), chebyshev),
	"special_shifted_chebyshev_polynomial_u": polynomial(line(2, -1), line(2, 0), chebyshev),
	"special_shifted_chebyshev_polynomial_v": polynomial(line(2, -1), line(2, -1), chebyshev),
	"special_shifted_chebyshev_polynomial_w": polynomial(line(2, -1), line(2, 1), chebyshev),

	"special_hermite_polynomial_h": polynomial(itself, line(2, 0), func(x, k, last, before array) array {
		return x.Mul(last).Sub(k.Mul(before)).Mul(2)
	}),
	"special_hermite_polynomial_he": polynomial(itself, line(1, 0), func(x, k, last, before array) array {
		return x.Mul(last).Sub(k.Mul(before))
	}),
	"special_laguerre_polynomial_l": polynomial(itself, line(-1, 1), func(x, k, last, before array) array {
		return k.Mul(2).Add(x.From(1)).Mul(last).Sub(k.Mul(before)).Div(k.Add(1))
	}),
	"special_legendre_polynomial_p": polynomial(itself, line(1, 0), func(x, k, last, before array) array {
		return k.Mul(2).Add(1).Mul(x).Mul(last).Sub(k.Mul(before)).Div(k.Add(1))
	}),
}

// A recurrence gives the polynomial of degree k + 1 from those of degrees k and k - 1.
type recurrence func(x, k, last, before array) array

func chebyshev(x, _, last, before array) array { return x.Mul(2).Mul(last).Sub(before) }

func line(slope, intercept int) func(array) array {
	return func(x array) array { return x.Mul(slope).Add(intercept) }
}

// polynomial takes a step for each degree up to the greatest. A negative degree gives 0.
func polynomial(argument, first func(array) array, next recurrence) lowering {
	return func(c *call) any {
		p := lower.Broadcast(c.operands(floats, c.args[:2]...)...)
		x, degree := argument(p[0]), p[1].To(tensor.I64)
		steps := c.SizeOf(degree.ReduceAll(ir.OpMax).Max(1).Sub(1).Value)
		last := lower.Repeat(c.Builder, steps, []array{first(x), x.Filled(1)}, func(i array, state []array) []array {
			k := i.Add(1)
			return []array{k.Lt(degree).Where(next(x, k.To(x.DType), state[0], state[1]), state[0]), state[0]}
		})[0]
		return degree.Gt(0).Where(last, degree.Eq(0).To(x.DType))
	}
}
