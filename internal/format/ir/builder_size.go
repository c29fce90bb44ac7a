package ir

import (
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// Size is a number that is either known now or held by a scalar i64. Lowerings
// written with sizes serve static and dynamic shapes alike, and emit nothing
// for the arithmetic of static ones. Equal Sizes have equal values.
type Size struct {
	n     int
	value *Value
}

// Static returns a known size.
func Static(n int) Size { return Size{n: n} }

// Statics returns known sizes.
func Statics(sizes ...int) []Size {
	list := make([]Size, len(sizes))
	for i, n := range sizes {
		list[i] = Static(n)
	}
	return list
}

// Known returns the size, or Dynamic.
func (s Size) Known() int {
	if s.value != nil {
		return Dynamic
	}
	return s.n
}

// Sized collects the size operands of an instruction while its attributes are
// written. Its methods must be called in the order of the attribute's fields.
type Sized []*Value

// List returns sizes as an attribute.
func (s *Sized) List(sizes []Size) Sizes {
	list := make(Sizes, len(sizes))
	for i, size := range sizes {
		list[i] = int(s.One(size))
	}
	return list
}

// One returns a size as an attribute.
func (s *Sized) One(size Size) Extent {
	if size.value != nil {
		*s = append(*s, size.value)
	}
	return Extent(size.Known())
}

// Dim returns the size of an axis of x.
func (b *Builder) Dim(x *Value, axis int) Size {
	if 0 <= axis && axis < x.Rank() && x.Shape[axis] != Dynamic {
		return Static(x.Shape[axis])
	}
	return Size{value: b.Emit(OpDim, &OnAxis{axis}, x)}
}

// Shape returns the size of each axis of x.
func (b *Builder) Shape(x *Value) []Size {
	shape := make([]Size, x.Rank())
	for axis := range shape {
		shape[axis] = b.Dim(x, axis)
	}
	return shape
}

// SizeOf returns the size that an integer tensor of one element holds.
func (b *Builder) SizeOf(x *Value) Size {
	if !x.DType.IsInteger() {
		b.Failf("expected a size of integer type, found %s", x.Type)
	}
	if bits, ok := SplatBits(x); ok {
		return b.checkedSize(scalar.Int(x.DType, bits))
	}
	return Size{value: b.Convert(b.Reshape(x, nil), tensor.I64)}
}

func (b *Builder) checkedSize(n int64) Size {
	if int64(int(n)) != n || int(n) == Dynamic {
		b.Failf("size %d is out of range", n)
	}
	return Static(int(n))
}

// SizesOf returns the sizes that an integer tensor holds, in row-major order.
func (b *Builder) SizesOf(x *Value) []Size {
	if !x.DType.IsInteger() || !x.IsStatic() || x.Len() > 2*MaxRank {
		b.Failf("expected at most %d sizes of integer type, found %s", 2*MaxRank, x.Type)
	}
	sizes := make([]Size, 0, x.Len())
	switch {
	case x.Len() == 1:
		return append(sizes, b.SizeOf(x))
	case x.Is(OpConstant):
		data, err := x.Def.Attrs.(*Constant).Data.Bytes()
		if err != nil {
			b.Failf("%v", err)
		}
		for i := range x.Len() {
			sizes = append(sizes, b.checkedSize(scalar.Int(x.DType, scalar.Get(x.DType, data, i))))
		}
	case x.Is(OpConcat) && x.Def.Attrs.(*OnAxis).Axis == 0:
		for _, part := range x.Def.Args {
			sizes = append(sizes, b.SizesOf(part)...)
		}
	default:
		_, splat := SplatBits(x)
		for i := range x.Len() {
			if splat {
				sizes = append(sizes, b.SizeOf(x))
			} else {
				sizes = append(sizes, b.SizeOf(b.SliceAxis(b.Reshape(x, Statics(x.Len())), 0, Static(i), Static(i+1))))
			}
		}
	}
	return sizes
}

// SizeValue returns a size as a scalar i64.
func (b *Builder) SizeValue(s Size) *Value {
	if s.value != nil {
		return s.value
	}
	return b.Int(tensor.I64, int64(s.n))
}

func (b *Builder) sizeOp(op Op, x, y Size, static func(x, y int) int) Size {
	if x.value == nil && y.value == nil {
		return Static(static(x.n, y.n))
	}
	return Size{value: b.Op(op, b.SizeValue(x), b.SizeValue(y))}
}

// AddSize returns x + y.
func (b *Builder) AddSize(x, y Size) Size {
	if y == Static(0) {
		return x
	}
	return b.sizeOp(OpAdd, x, y, func(x, y int) int { return x + y })
}

// SubSize returns x - y.
func (b *Builder) SubSize(x, y Size) Size {
	if y == Static(0) {
		return x
	}
	return b.sizeOp(OpSub, x, y, func(x, y int) int { return x - y })
}

// MulSize returns the product of the sizes.
func (b *Builder) MulSize(sizes ...Size) Size {
	product := Static(1)
	for _, s := range sizes {
		if product == Static(1) {
			product = s
		} else if s != Static(1) {
			product = b.sizeOp(OpMul, product, s, func(x, y int) int { return x * y })
		}
	}
	return product
}

// DivSize returns x / y, truncated.
func (b *Builder) DivSize(x, y Size) Size {
	switch y {
	case Static(0):
		b.Failf("a size is divided by zero")
	case Static(1):
		return x
	}
	return b.sizeOp(OpDiv, x, y, func(x, y int) int { return x / y })
}

// MaxSize returns the greater size.
func (b *Builder) MaxSize(x, y Size) Size {
	return b.sizeOp(OpMax, x, y, func(x, y int) int { return max(x, y) })
}

// MinSize returns the lesser size.
func (b *Builder) MinSize(x, y Size) Size {
	return b.sizeOp(OpMin, x, y, func(x, y int) int { return min(x, y) })
}
