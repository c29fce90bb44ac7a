package lower

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// Array is a value with its builder, so that lowerings read like NumPy: operands
// broadcast, negative axes count from the end, and sizes may be dynamic. Element
// types are never promoted. The zero Array stands for an absent operand.
type Array struct {
	*ir.Value
	B *ir.Builder
}

// Operand is an Array, or a number that takes the element type of the Array it
// meets: an int, int64, float64 or ir.Size.
type Operand any

// Of returns v as an Array.
func Of(b *ir.Builder, v *ir.Value) Array { return Array{v, b} }

// Arrays returns each value as an Array.
func Arrays(b *ir.Builder, values []*ir.Value) []Array {
	arrays := make([]Array, len(values))
	for i, v := range values {
		arrays[i] = Array{v, b}
	}
	return arrays
}

// Values returns the value of each Array.
func Values(arrays []Array) []*ir.Value {
	values := make([]*ir.Value, len(arrays))
	for i, x := range arrays {
		values[i] = x.Value
	}
	return values
}

// Scalar returns a number as a scalar of any type. An Array is converted.
func Scalar(b *ir.Builder, dtype tensor.DType, n Operand) Array {
	switch n := n.(type) {
	case int:
		return Array{b.Int(dtype, int64(n)), b}
	case int64:
		return Array{b.Int(dtype, n), b}
	case float64:
		return Array{b.Float(dtype, n), b}
	case ir.Size:
		if known := n.Known(); known != ir.Dynamic {
			return Scalar(b, dtype, known)
		}
		return Array{b.SizeValue(n), b}.To(dtype)
	}
	return n.(Array).To(dtype)
}

// Present reports whether x is not the zero Array.
func (x Array) Present() bool { return x.Value != nil }

// Like returns n with x's element type.
func (x Array) Like(n Operand) Array { return Scalar(x.B, x.DType, n) }

// Filled returns an Array of x's type that holds n, broadcast.
func (x Array) Filled(n Operand) Array { return x.Like(n).Expand(x.Sizes()...) }

// To converts the elements.
func (x Array) To(dtype tensor.DType) Array { return x.of(x.B.Convert(x.Value, dtype)) }

// Bitcast reads the elements' bits as another type.
func (x Array) Bitcast(dtype tensor.DType) Array { return x.of(x.B.Bitcast(x.Value, dtype)) }

// Wide converts floats narrower than f32 to f32, in which they are computed.
func (x Array) Wide() Array {
	if x.Present() && scalar.Narrow(x.DType) != nil {
		return x.To(tensor.F32)
	}
	return x
}

// Through applies one of this package's functions of a value, such as Sinh.
func (x Array) Through(f func(*ir.Builder, *ir.Value) *ir.Value) Array { return x.of(f(x.B, x.Value)) }

func (x Array) of(v *ir.Value) Array { return Array{v, x.B} }

func (x Array) operand(y Operand) Array {
	if array, ok := y.(Array); ok {
		return array
	}
	return x.Like(y)
}

// BroadcastSizes returns the shape to which the arrays broadcast. Only a size that
// is statically 1 stretches: a dynamic size must equal the others on its axis.
func BroadcastSizes(arrays ...Array) []ir.Size {
	rank := 0
	for _, x := range arrays {
		rank = max(rank, x.Rank())
	}
	sizes := make([]ir.Size, rank)
	for axis := -rank; axis < 0; axis++ {
		var source Array
		size := 1
		for _, x := range arrays {
			if x.Rank() < -axis {
				continue
			}
			switch next := x.Shape[x.Rank()+axis]; {
			case size == 1 || size == ir.Dynamic && next != 1:
				source, size = x, next
			case next != 1 && !ir.SizesAgree(size, next):
				x.B.Failf("expected shapes that broadcast, found %s and %s", source.Type, x.Type)
			}
		}
		sizes[rank+axis] = source.Dim(axis)
	}
	return sizes
}

// Broadcast gives the arrays one shape.
func Broadcast(arrays ...Array) []Array {
	sizes := BroadcastSizes(arrays...)
	arrays = slices.Clone(arrays)
	for i, x := range arrays {
		arrays[i] = x.stretched(sizes)
	}
	return arrays
}

// stretched is Expand for sizes from BroadcastSizes, where x's dynamic sizes already agree.
func (x Array) stretched(sizes []ir.Size) Array {
	if slices.EqualFunc(x.Shape, sizes, func(own int, size ir.Size) bool { return own != 1 || size == ir.Static(1) }) {
		return x
	}
	return x.Expand(sizes...)
}

// pointwise emits an op on broadcast operands. Scalars stay as they are, which the op allows.
func pointwise(op ir.Op, attrs any, args ...Array) Array {
	if shaped := slices.DeleteFunc(slices.Clone(args), func(x Array) bool { return x.Rank() == 0 }); len(shaped) > 1 {
		sizes := BroadcastSizes(shaped...)
		for i, x := range args {
			if x.Rank() > 0 {
				args[i] = x.stretched(sizes)
			}
		}
	}
	return args[0].of(args[0].B.Emit(op, attrs, Values(args)...))
}

// Unary applies a pointwise op of one operand.
func (x Array) Unary(op ir.Op) Array { return pointwise(op, nil, x) }

// Binary applies a pointwise op of two operands.
func (x Array) Binary(op ir.Op, y Operand) Array { return pointwise(op, nil, x, x.operand(y)) }

// Compare tests a relation, in which NaN is unordered.
func (x Array) Compare(direction ir.Direction, y Operand) Array {
	return pointwise(ir.OpCompare, &ir.Compare{Direction: direction}, x, x.operand(y))
}

// Where gives y where x holds, and z elsewhere. One of the two must be an Array.
func (x Array) Where(y, z Operand) Array {
	typed, ok := y.(Array)
	if !ok {
		typed = z.(Array)
	}
	return pointwise(ir.OpSelect, nil, x, typed.operand(y), typed.operand(z))
}

// The pointwise ops, by their names.

func (x Array) Add(y Operand) Array { return x.Binary(ir.OpAdd, y) }
func (x Array) Sub(y Operand) Array { return x.Binary(ir.OpSub, y) }
func (x Array) Mul(y Operand) Array { return x.Binary(ir.OpMul, y) }
func (x Array) Div(y Operand) Array { return x.Binary(ir.OpDiv, y) }
func (x Array) Rem(y Operand) Array { return x.Binary(ir.OpRem, y) }
func (x Array) Pow(y Operand) Array { return x.Binary(ir.OpPow, y) }
func (x Array) Max(y Operand) Array { return x.Binary(ir.OpMax, y) }
func (x Array) Min(y Operand) Array { return x.Binary(ir.OpMin, y) }
func (x Array) And(y Operand) Array { return x.Binary(ir.OpAnd, y) }
func (x Array) Or(y Operand) Array  { return x.Binary(ir.OpOr, y) }
func (x Array) Xor(y Operand) Array { return x.Binary(ir.OpXor, y) }

func (x Array) Eq(y Operand) Array { return x.Compare(ir.EQ, y) }
func (x Array) Ne(y Operand) Array { return x.Compare(ir.NE, y) }
func (x Array) Lt(y Operand) Array { return x.Compare(ir.LT, y) }
func (x Array) Le(y Operand) Array { return x.Compare(ir.LE, y) }
func (x Array) Gt(y Operand) Array { return x.Compare(ir.GT, y) }
func (x Array) Ge(y Operand) Array { return x.Compare(ir.GE, y) }

func (x Array) Neg() Array      { return x.Unary(ir.OpNeg) }
func (x Array) Not() Array      { return x.Unary(ir.OpNot) }
func (x Array) Abs() Array      { return x.Unary(ir.OpAbs) }
func (x Array) Floor() Array    { return x.Unary(ir.OpFloor) }
func (x Array) Ceil() Array     { return x.Unary(ir.OpCeil) }
func (x Array) Round() Array    { return x.Unary(ir.OpRoundEven) }
func (x Array) Sqrt() Array     { return x.Unary(ir.OpSqrt) }
func (x Array) Rsqrt() Array    { return x.Unary(ir.OpRsqrt) }
func (x Array) Exp() Array      { return x.Unary(ir.OpExp) }
func (x Array) Expm1() Array    { return x.Unary(ir.OpExpm1) }
func (x Array) Log() Array      { return x.Unary(ir.OpLog) }
func (x Array) Log1p() Array    { return x.Unary(ir.OpLog1p) }
func (x Array) Logistic() Array { return x.Unary(ir.OpLogistic) }
func (x Array) Tanh() Array     { return x.Unary(ir.OpTanh) }
func (x Array) Sin() Array      { return x.Unary(ir.OpSin) }
func (x Array) Cos() Array      { return x.Unary(ir.OpCos) }
func (x Array) Real() Array     { return x.Unary(ir.OpReal) }
func (x Array) Imag() Array     { return x.Unary(ir.OpImag) }

// Square returns x * x.
func (x Array) Square() Array { return x.Mul(x) }

// From returns y - x.
func (x Array) From(y Operand) Array { return x.operand(y).Sub(x) }

// Reciprocal returns 1 / x.
func (x Array) Reciprocal() Array { return x.Like(1).Div(x) }

// Clamp returns min(max(x, low), high).
func (x Array) Clamp(low, high Operand) Array { return x.Max(low).Min(high) }

// IsNaN tests each element of any type.
func (x Array) IsNaN() Array { return x.Ne(x) }

// Trunc rounds floats toward zero.
func (x Array) Trunc() Array { return x.Lt(0).Where(x.Ceil(), x.Floor()) }

// Mod returns the remainder that has the sign of y, as Python's % does.
func (x Array) Mod(y Operand) Array {
	divisor := x.operand(y)
	r := x.Rem(divisor)
	return oppositeSigns(r, divisor).Where(r.Add(divisor), r)
}

// FloorDiv returns the quotient rounded down, as Python's // does.
func (x Array) FloorDiv(y Operand) Array {
	divisor := x.operand(y)
	r := x.Rem(divisor)
	adjust := oppositeSigns(r, divisor).To(x.DType)
	if !x.DType.IsFloat() {
		return x.Div(divisor).Sub(adjust)
	}
	// x - r is a multiple of the divisor, so the quotient is an integer but for rounding.
	// In a narrow type it may be halfway between two, and then goes down.
	quotient := x.Sub(r).Div(divisor).Sub(adjust)
	below := quotient.Floor()
	quotient = quotient.Sub(below).Gt(0.5).Where(below.Add(1), below)
	ratio := x.Div(divisor)
	quotient = quotient.Eq(0).Where(ratio.Mul(0), quotient) // a zero has the sign of the ratio
	return divisor.Eq(0).Where(ratio, quotient)
}

func oppositeSigns(remainder, divisor Array) Array {
	return remainder.Ne(0).And(remainder.Lt(0).Ne(divisor.Lt(0)))
}

// Affine returns x * scale + shift, of which either may be absent.
func (x Array) Affine(scale, shift Array) Array {
	if scale.Present() {
		x = x.Mul(scale.To(x.DType))
	}
	if shift.Present() {
		x = x.Add(shift.To(x.DType))
	}
	return x
}

// Largest returns the greatest finite number of a float type.
func Largest(dtype tensor.DType) float64 {
	switch dtype {
	case tensor.F64:
		return math.MaxFloat64
	case tensor.F32:
		return math.MaxFloat32
	}
	largest := 0.0
	for bits := range uint64(1) << dtype.Bits() {
		if x := scalar.Float(dtype, bits); x > largest && !math.IsInf(x, 1) {
			largest = x
		}
	}
	return largest
}
