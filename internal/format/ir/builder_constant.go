package ir

import (
	"bytes"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// Constant appends a tensor over data, which must never change. Data holds every
// element or a single one; a tensor whose elements are all alike becomes a broadcast scalar.
func (b *Builder) Constant(t Type, data []byte) *Value {
	size := t.DType.Size()
	data = raw.Aligned(data, min(size, 8))
	if t.Rank() > 0 && size > 0 && (len(data) == size || len(data) > size && len(data) == t.ByteLen() && bytes.Equal(data[size:], data[:len(data)-size])) {
		return b.Splat(b.Constant(TensorOf(t.DType), data[:size:size]), Statics(t.Shape...))
	}
	return b.Emit(OpConstant, &Constant{t.DType, t.Shape, NewBlob(data)})
}

// Bits appends the scalar with those bits. For a complex type they are the real part's.
func (b *Builder) Bits(dtype tensor.DType, bits uint64) *Value {
	data := raw.Alloc(dtype.Size())
	if len(data) > 0 {
		scalar.Put(scalar.Part(dtype), data, 0, bits)
	}
	return b.Constant(TensorOf(dtype), data)
}

// Int appends n as a scalar of any type.
func (b *Builder) Int(dtype tensor.DType, n int64) *Value {
	return b.Bits(dtype, scalar.FromInt(scalar.Part(dtype), n))
}

// Float appends x as a scalar of any type. Integers saturate, so an infinity gives any type's extreme.
func (b *Builder) Float(dtype tensor.DType, x float64) *Value {
	return b.Bits(dtype, scalar.FromFloat(scalar.Part(dtype), x))
}

// Ints appends a vector of any real type.
func (b *Builder) Ints(dtype tensor.DType, values ...int64) *Value {
	data := raw.Alloc(len(values) * dtype.Size())
	for i, n := range values {
		scalar.Put(dtype, data, i, scalar.FromInt(dtype, n))
	}
	return b.Constant(TensorOf(dtype, len(values)), data)
}

// SplatBits returns the bits of every element of v, if v is a single real constant or a broadcast of one.
func SplatBits(v *Value) (bits uint64, ok bool) {
	for v.Is(OpBroadcast) {
		v = v.Def.Args[0]
	}
	if !v.Is(OpConstant) || v.Len() != 1 || v.DType.IsComplex() {
		return 0, false
	}
	data, err := v.Def.Attrs.(*Constant).Data.Bytes()
	if err != nil {
		return 0, false
	}
	return scalar.Get(v.DType, data, 0), true
}
