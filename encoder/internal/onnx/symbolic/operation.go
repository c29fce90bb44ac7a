package symbolic

import (
	"cmp"
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// Operand is a *Term, or an int or float64 that takes the type of the Term it meets.
type Operand any

func (x *Term) operand(y Operand) *Term {
	switch y := y.(type) {
	case int:
		return x.table.constant(x.dtype, scalar.FromInt(x.dtype, int64(y)))
	case float64:
		return x.table.Float(x.dtype, y)
	}
	return y.(*Term)
}

func (x *Term) binary(op ir.Op, y Operand) *Term { return x.table.apply(op, x.dtype, x, x.operand(y)) }

// The ops of the IR, by their names.

func (x *Term) Add(y Operand) *Term { return x.binary(ir.OpAdd, y) }
func (x *Term) Sub(y Operand) *Term { return x.binary(ir.OpSub, y) }
func (x *Term) Mul(y Operand) *Term { return x.binary(ir.OpMul, y) }
func (x *Term) Div(y Operand) *Term { return x.binary(ir.OpDiv, y) }
func (x *Term) Rem(y Operand) *Term { return x.binary(ir.OpRem, y) }
func (x *Term) Max(y Operand) *Term { return x.binary(ir.OpMax, y) }
func (x *Term) Min(y Operand) *Term { return x.binary(ir.OpMin, y) }
func (x *Term) Eq(y Operand) *Term  { return x.compare(ir.EQ, x.operand(y)) }
func (x *Term) Lt(y Operand) *Term  { return x.compare(ir.LT, x.operand(y)) }
func (x *Term) And(y Operand) *Term { return x.binary(ir.OpAnd, y) }
func (x *Term) Neg() *Term          { return x.table.apply(ir.OpNeg, x.dtype, x) }
func (x *Term) Sqrt() *Term         { return x.table.apply(ir.OpSqrt, x.dtype, x) }
func (x *Term) Not() *Term          { return x.table.apply(ir.OpNot, x.dtype, x) }
func (x *Term) Ceil() *Term         { return x.table.apply(ir.OpCeil, x.dtype, x) }

// CeilDiv divides an integer that is not negative, and rounds up.
func (x *Term) CeilDiv(y Operand) *Term { return x.Add(y).Sub(1).Div(y) }

// Where gives y if x holds, and otherwise z.
func (x *Term) Where(y *Term, z Operand) *Term {
	otherwise := y.operand(z)
	switch {
	case x.Is(1) || y == otherwise:
		return y
	case x.Is(0):
		return otherwise
	}
	either := bounds{min(y.low, otherwise.low), max(y.high, otherwise.high)}
	return x.table.opaque(termKey{op: ir.OpSelect, dtype: y.dtype}, either, x, y, otherwise)
}

// To converts x.
func (x *Term) To(dtype tensor.DType) *Term {
	t := x.table
	n, isInteger := x.Int()
	switch {
	case dtype == x.dtype:
		return x
	case isInteger && (x.dtype != tensor.U64 || n >= 0 || dtype.IsInteger()):
		return t.constant(dtype, scalar.FromInt(dtype, n))
	case x.kind == constant:
		return t.Float(dtype, x.low)
	case x.isNarrowedSize():
		return x.args[0].To(dtype)
	}
	kept := unbounded
	if dtype == tensor.I64 && x.dtype == tensor.Bool {
		kept = bounds{0, 1}
	}
	return t.opaque(termKey{op: ir.OpConvert, dtype: dtype}, kept, x)
}

// isNarrowedSize reports whether x is a size in i32, where some exporters do their arithmetic. A size is taken to fit.
func (x *Term) isNarrowedSize() bool {
	return x.is(ir.OpConvert) && x.dtype == tensor.I32 && x.args[0].dtype == tensor.I64 && !x.fromData
}

// widened returns the i32 operands in i64 if they are sizes and constants, and otherwise nil.
func widened(args ...*Term) []*Term {
	var wide []*Term
	for _, x := range args {
		if x.dtype != tensor.I32 || x.kind != constant && !x.isNarrowedSize() {
			return nil
		}
		wide = append(wide, x.To(tensor.I64))
	}
	return wide
}

func (t *Table) opaque(key termKey, b bounds, args ...*Term) *Term {
	key.kind = operation
	if key.dtype != tensor.I64 {
		b = unbounded
	}
	return t.intern(Term{termKey: key, args: args, bounds: b})
}

func (t *Table) truth(holds bool) *Term {
	if holds {
		return t.constant(tensor.Bool, 1)
	}
	return t.constant(tensor.Bool, 0)
}

func (x *Term) compare(direction ir.Direction, y *Term) *Term {
	if wide := widened(x, y); wide != nil {
		return wide[0].compare(direction, wide[1])
	}
	// Which of less, equal and greater can hold, in that order.
	possible := [3]bool{true, true, true}
	constants := x.kind == constant && y.kind == constant
	switch {
	case constants && x.dtype.IsSigned():
		order := cmp.Compare(scalar.Int(x.dtype, x.bits), scalar.Int(y.dtype, y.bits))
		possible = [3]bool{order < 0, order == 0, order > 0}
	case constants && x.dtype != tensor.U64 && !math.IsNaN(x.low) && !math.IsNaN(y.low):
		possible = [3]bool{x.low < y.low, x.low == y.low, x.low > y.low}
	case x.dtype == tensor.I64:
		gap := difference(x, y)
		possible = [3]bool{gap.low < 0, gap.low <= 0 && gap.high >= 0, gap.high > 0}
	}
	mayHold, mayFail := false, false
	for i, holds := range relations[direction] {
		mayHold = mayHold || possible[i] && holds
		mayFail = mayFail || possible[i] && !holds
	}
	if mayHold != mayFail {
		return x.table.truth(mayHold)
	}
	return x.table.opaque(termKey{op: ir.OpCompare, direction: direction, dtype: tensor.Bool}, unbounded, x, y)
}

// relations says whether each direction holds of less, equal and greater.
var relations = [...][3]bool{
	ir.EQ: {false, true, false}, ir.NE: {true, false, true},
	ir.GE: {false, true, true}, ir.GT: {false, false, true},
	ir.LE: {true, true, false}, ir.LT: {true, false, false},
}

// apply returns a pointwise op that has no attributes.
func (t *Table) apply(op ir.Op, dtype tensor.DType, args ...*Term) *Term {
	x, y := args[0], args[len(args)-1]
	var simpler *Term
	switch wide := widened(args...); {
	case wide != nil && slices.Contains(sizeOps, op):
		simpler = t.apply(op, tensor.I64, wide...).To(dtype)
	case dtype == tensor.I64:
		simpler = t.onIntegers(op, x, y)
	case x.dtype == tensor.Bool:
		simpler = t.onBooleans(op, x, y)
	case x.kind == constant && y.kind == constant && dtype.IsFloat() && exactFloatOps[op] != nil:
		simpler = t.Float(dtype, exactFloatOps[op](x.low, y.low))
	}
	if simpler != nil {
		return simpler
	}
	if op == ir.OpMax || op == ir.OpMin {
		args = slices.SortedFunc(slices.Values(args), byID)
	}
	return t.opaque(termKey{op: op, dtype: dtype}, resultBounds(op, x, y), args...)
}

var sizeOps = []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpRem, ir.OpMax, ir.OpMin, ir.OpNeg, ir.OpAbs}

// exactFloatOps are correctly rounded, so that folding them here gives the VM's bits.
var exactFloatOps = map[ir.Op]func(x, y float64) float64{
	ir.OpAdd:       func(x, y float64) float64 { return x + y },
	ir.OpSub:       func(x, y float64) float64 { return x - y },
	ir.OpMul:       func(x, y float64) float64 { return x * y },
	ir.OpDiv:       func(x, y float64) float64 { return x / y },
	ir.OpMax:       func(x, y float64) float64 { return max(x, y) },
	ir.OpMin:       func(x, y float64) float64 { return min(x, y) },
	ir.OpNeg:       func(x, _ float64) float64 { return -x },
	ir.OpAbs:       func(x, _ float64) float64 { return math.Abs(x) },
	ir.OpSqrt:      func(x, _ float64) float64 { return math.Sqrt(x) },
	ir.OpFloor:     func(x, _ float64) float64 { return math.Floor(x) },
	ir.OpCeil:      func(x, _ float64) float64 { return math.Ceil(x) },
	ir.OpRoundEven: func(x, _ float64) float64 { return math.RoundToEven(x) },
}

func (t *Table) onIntegers(op ir.Op, x, y *Term) *Term {
	switch op {
	case ir.OpAdd, ir.OpSub, ir.OpMul:
		return t.arithmetic(op, x, y)
	case ir.OpNeg:
		return t.arithmetic(ir.OpSub, t.Int(0), x)
	case ir.OpAbs:
		return x.Max(x.Neg())
	case ir.OpMax, ir.OpMin:
		lesser, greater := x, y
		if x.compare(ir.GE, y).Is(1) {
			lesser, greater = y, x
		} else if !x.compare(ir.LE, y).Is(1) {
			return nil
		}
		if op == ir.OpMin {
			return lesser
		}
		return greater
	case ir.OpDiv, ir.OpRem:
		quotient := t.exactQuotient(x, y)
		if divisor, known := y.Int(); known && divisor != 0 && x.kind == constant {
			quotient = t.Int(int64(x.bits) / divisor)
		} else if y.Is(1) {
			quotient = x
		}
		if quotient != nil && op == ir.OpRem {
			return x.Sub(quotient.Mul(y))
		}
		return quotient
	}
	return nil
}

func (t *Table) onBooleans(op ir.Op, x, y *Term) *Term {
	if y.kind == constant {
		x, y = y, x
	}
	switch {
	case x.kind != constant:
		return nil
	case op == ir.OpNot:
		return t.truth(x.Is(0))
	case op == ir.OpAnd:
		return x.Where(y, x)
	case op == ir.OpOr:
		return x.Where(x, y)
	case op == ir.OpXor && y.kind == constant:
		return t.truth(x != y)
	}
	return nil
}

func resultBounds(op ir.Op, x, y *Term) bounds {
	switch {
	case op == ir.OpMax:
		return bounds{max(x.low, y.low), max(x.high, y.high)}
	case op == ir.OpMin:
		return bounds{min(x.low, y.low), min(x.high, y.high)}
	case op == ir.OpDiv && x.low >= 0 && y.low >= 1:
		return bounds{0, x.high}
	case op == ir.OpRem && x.low >= 0 && y.low >= 1:
		return bounds{0, y.high}
	}
	return unbounded
}
