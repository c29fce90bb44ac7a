package campaign

import (
	"errors"
	"fmt"
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// The optimized run and the plain one share their kernels, and so may share a fault. So each inexact op of
// the plain run is held to SPEC.md's accuracy against f64. It is judged on the operands that it
// really had, so that no error carries over from earlier ops and none needs allowing for.

// runAgainstF64 returns the outcome of a plain run, or the first op that is not accurate.
func (p *program) runAgainstF64() (outcome, error) {
	w := newWideSums()
	defer w.close()
	var fault error
	o, err := p.run(keeping, watching(func(in *ir.Instr, args, sizes, results []*tensor.Tensor) error {
		if fault != nil || len(results) == 0 || results[0].Len() == 0 {
			return nil
		}
		if err := checkAccuracy(w, in, args, sizes, results); err != nil {
			fault = fmt.Errorf("%s of %s is not accurate\n%w", in.Op, args[0].DType(), err)
		}
		return nil
	}))
	return o, errors.Join(fault, w.err, err)
}

func checkAccuracy(w *wideSums, in *ir.Instr, args, sizes, results []*tensor.Tensor) error {
	result := results[0]
	hasWider := result.DType().IsFloat() && len(args) > 0 && args[0].DType().IsFloat() && args[0].DType() != tensor.F64
	switch f, isFunction := functions[in.Op]; {
	case in.Op >= ir.OpSchur && in.Op <= ir.OpSVD:
		return checkSpectrum(in.Op, args[0], results)
	case hasWider && isFunction:
		return f.check(args, result)
	case hasWider && isSum(in):
		if s, ok := w.of(in, args, sizes, result); ok {
			return s.check(in.Op, args[0].DType(), result)
		}
	}
	return nil
}

// A function is a pointwise op in f64, and the units in the last place by which f32 may miss it.
type function struct {
	apply func(x, y float64) float64
	units float64
}

func unary(f func(float64) float64, units float64) function {
	return function{func(x, _ float64) float64 { return f(x) }, units}
}

var functions = map[ir.Op]function{
	ir.OpAdd:      {func(x, y float64) float64 { return x + y }, 0.5},
	ir.OpSub:      {func(x, y float64) float64 { return x - y }, 0.5},
	ir.OpMul:      {func(x, y float64) float64 { return x * y }, 0.5},
	ir.OpDiv:      {func(x, y float64) float64 { return x / y }, 0.5},
	ir.OpRem:      {math.Mod, 0},
	ir.OpPow:      {math.Pow, 4},
	ir.OpAtan2:    {math.Atan2, 4},
	ir.OpSqrt:     unary(math.Sqrt, 0.5),
	ir.OpRsqrt:    unary(func(x float64) float64 { return 1 / math.Sqrt(x) }, 2),
	ir.OpCbrt:     unary(math.Cbrt, 2),
	ir.OpExp:      unary(math.Exp, 2),
	ir.OpLog:      unary(math.Log, 2),
	ir.OpLog1p:    unary(math.Log1p, 2),
	ir.OpExpm1:    unary(math.Expm1, 4),
	ir.OpLogistic: unary(func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }, 4),
	ir.OpTanh:     unary(math.Tanh, 4),
	ir.OpErf:      unary(math.Erf, 4),
	ir.OpSin:      unary(math.Sin, 4),
	ir.OpCos:      unary(math.Cos, 4),
	ir.OpTan:      unary(math.Tan, 4),
}

func (f function) check(args []*tensor.Tensor, result *tensor.Tensor) error {
	dtype, units := result.DType(), f.units
	if scalar.Narrow(dtype) != nil {
		units = 1
	}
	first, last := args[0], args[len(args)-1]
	firstLen, lastLen := first.Len(), last.Len() // either may be a scalar
	for i := range result.Len() {
		x, y := number(first, i%firstLen), number(last, i%lastLen)
		want, got := f.apply(x, y), number(result, i)
		if got != rounded(dtype, want) && !isNear(dtype, got, want, units*unit(dtype, want)) {
			return fmt.Errorf("%s, of %v and %v: expected %v, got %v", place(result, i), x, y, want, got)
		}
	}
	return nil
}

// isNear reports whether got is what some number within the tolerance of want becomes in the type, which may lack infinities.
func isNear(dtype tensor.DType, got, want, tolerance float64) bool {
	if math.Abs(got-want) <= tolerance {
		return true
	}
	for _, x := range []float64{want, want - tolerance, want + tolerance} {
		if y := rounded(dtype, x); y == got || math.IsNaN(y) && math.IsNaN(got) {
			return true
		}
	}
	return false
}

func (s sums) check(op ir.Op, operands tensor.DType, result *tensor.Tensor) error {
	dtype := result.DType()
	accumulator, roundings := s.accumulator(op, operands, dtype, true)
	precision, overflow, underflow := epsilon(accumulator), largest(accumulator)/2, unit(accumulator, 0)
	if op == ir.OpReduceWindow { // an initial value that is the type's largest may absorb the padding
		overflow = min(overflow, largest(dtype))
	}
	for i, want := range s.values {
		got, magnitude := number(result, i), s.magnitudes[i]
		if magnitude > overflow {
			continue // what overflows, and what then meets an infinity, depends on the order
		}
		tolerance := roundings*(precision*magnitude+underflow) + unit(dtype, want)
		if !isNear(dtype, got, want, tolerance) {
			return fmt.Errorf("%s: expected %v, got %v; the tolerance is %.3g", place(result, i), want, got, tolerance)
		}
	}
	return nil
}
