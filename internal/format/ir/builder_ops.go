package ir

import (
	"slices"

	"github.com/amber/amber/tensor"
)

// The methods here spell out attributes for the ops that importers use most.
// Those that would change nothing return their operand.

func (b *Builder) emitSized(op Op, attrs any, sizes *Sized, args ...*Value) *Value {
	return b.Add(&Instr{Op: op, Attrs: attrs, Args: args, Sizes: *sizes})[0]
}

// Compare appends a comparison in which NaN is unordered.
func (b *Builder) Compare(direction Direction, x, y *Value) *Value {
	return b.Emit(OpCompare, &Compare{Direction: direction}, x, y)
}

// Select appends a pointwise choice.
func (b *Builder) Select(condition, x, y *Value) *Value { return b.Op(OpSelect, condition, x, y) }

// Clamp appends min(max(x, low), high).
func (b *Builder) Clamp(low, x, high *Value) *Value { return b.Op(OpMin, b.Op(OpMax, x, low), high) }

// Convert appends a change of type that keeps values.
func (b *Builder) Convert(x *Value, to tensor.DType) *Value {
	if x.DType == to {
		return x
	}
	return b.Emit(OpConvert, &Cast{to}, x)
}

// Bitcast appends a change of type that keeps bits: a repack, if the widths differ.
func (b *Builder) Bitcast(x *Value, to tensor.DType) *Value {
	switch {
	case x.DType == to:
		return x
	case x.DType.Bits() == to.Bits():
		return b.Emit(OpBitcast, &Cast{to}, x)
	}
	return b.Emit(OpRepack, &Cast{to}, x)
}

// Iota appends a tensor that counts along axis.
func (b *Builder) Iota(dtype tensor.DType, shape []Size, axis int) *Value {
	s := new(Sized)
	return b.emitSized(OpIota, &Iota{dtype, s.List(shape), axis}, s)
}

// Broadcast appends a broadcast in which axis i of x becomes axes[i].
func (b *Builder) Broadcast(x *Value, shape []Size, axes []int) *Value {
	s := new(Sized)
	a := &Broadcast{s.List(shape), axes}
	if x.IsStatic() && slices.Equal(a.Shape, x.Shape) && slices.Equal(axes, Axes(x.Rank())) {
		return x
	}
	return b.emitSized(OpBroadcast, a, s, x)
}

// Splat appends a broadcast of a scalar.
func (b *Builder) Splat(x *Value, shape []Size) *Value { return b.Broadcast(x, shape, nil) }

// Reshape appends a reshape.
func (b *Builder) Reshape(x *Value, shape []Size) *Value {
	s := new(Sized)
	a := &Shaped{s.List(shape)}
	if x.IsStatic() && slices.Equal(a.Shape, x.Shape) {
		return x
	}
	return b.emitSized(OpReshape, a, s, x)
}

// Transpose appends a transpose whose axis i is axis perm[i] of x.
func (b *Builder) Transpose(x *Value, perm ...int) *Value {
	if slices.Equal(perm, Axes(x.Rank())) {
		return x
	}
	return b.Emit(OpTranspose, &Transpose{perm}, x)
}

// Reverse appends a reversal of the axes.
func (b *Builder) Reverse(x *Value, axes ...int) *Value {
	if len(axes) == 0 {
		return x
	}
	return b.Emit(OpReverse, &OnAxes{axes}, x)
}

// Slice appends a slice. Nil strides are ones.
func (b *Builder) Slice(x *Value, start, limit, stride []Size) *Value {
	s := new(Sized)
	return b.emitSized(OpSlice, &Slice{s.List(start), s.List(limit), s.List(orAll(stride, x.Rank(), 1))}, s, x)
}

// SliceAxis appends a slice of one axis.
func (b *Builder) SliceAxis(x *Value, axis int, start, limit Size) *Value {
	if axis < 0 || axis >= x.Rank() {
		b.Failf("axis %d is out of range for %s", axis, x.Type)
	}
	starts, limits := make([]Size, x.Rank()), b.Shape(x)
	starts[axis], limits[axis] = start, limit
	return b.Slice(x, starts, limits, nil)
}

// Pad appends a pad. A nil list is zeros.
func (b *Builder) Pad(x, value *Value, low, high, interior []Size) *Value {
	s, rank := new(Sized), x.Rank()
	return b.emitSized(OpPad, &Pad{s.List(orAll(low, rank, 0)), s.List(orAll(high, rank, 0)), s.List(orAll(interior, rank, 0))}, s, x, value)
}

// Concat appends a concatenation.
func (b *Builder) Concat(axis int, parts ...*Value) *Value {
	return b.Emit(OpConcat, &OnAxis{axis}, parts...)
}

// DynamicSlice appends a slice at scalar starts.
func (b *Builder) DynamicSlice(x *Value, starts []*Value, shape []Size) *Value {
	s := new(Sized)
	return b.emitSized(OpDynamicSlice, &Shaped{s.List(shape)}, s, append([]*Value{x}, starts...)...)
}

// DynamicUpdateSlice appends an update at scalar starts.
func (b *Builder) DynamicUpdateSlice(x, update *Value, starts []*Value) *Value {
	return b.Op(OpDynamicUpdateSlice, append([]*Value{x, update}, starts...)...)
}

// Gather appends a gather.
func (b *Builder) Gather(x, indices *Value, indexing Indexing, window []Size) *Value {
	s := new(Sized)
	return b.emitSized(OpGather, &Gather{indexing, s.List(window)}, s, x, indices)
}

// Scatter appends a scatter into one tensor.
func (b *Builder) Scatter(x, indices, updates *Value, indexing Indexing, combine *Region) *Value {
	return b.Add(&Instr{Op: OpScatter, Attrs: &indexing, Args: []*Value{x, indices, updates}, Regions: []*Region{combine}})[0]
}

// Reduce appends the reduction of one tensor by a binary op.
func (b *Builder) Reduce(op Op, x, initial *Value, axes ...int) *Value {
	return b.Add(&Instr{Op: OpReduce, Attrs: &OnAxes{axes}, Args: []*Value{x, initial}, Regions: []*Region{b.Combiner(op, x.DType)}})[0]
}

// Motion is a Sliding made of Sizes. Nil lists mean no padding and steps of one.
type Motion struct{ Strides, Low, High, InputDilation, WindowDilation []Size }

// Sliding returns the motion as an attribute over rank axes.
func (s *Sized) Sliding(m Motion, rank int) Sliding {
	return Sliding{
		s.List(orAll(m.Strides, rank, 1)), s.List(orAll(m.Low, rank, 0)), s.List(orAll(m.High, rank, 0)),
		s.List(orAll(m.InputDilation, rank, 1)), s.List(orAll(m.WindowDilation, rank, 1)),
	}
}

// ReduceWindow appends a reduction over sliding windows.
func (b *Builder) ReduceWindow(inputs, initial []*Value, window []Size, m Motion, combine *Region) []*Value {
	s := new(Sized)
	a := &Window{s.List(window), s.Sliding(m, len(window))}
	return b.Add(&Instr{Op: OpReduceWindow, Attrs: a, Args: slices.Concat(inputs, initial), Sizes: *s, Regions: []*Region{combine}})
}

// Dot appends a product. If a.Result is unset, the result has the operands' type.
func (b *Builder) Dot(lhs, rhs *Value, a Dot) *Value {
	if a.Result == Opaque {
		a.Result = lhs.DType
	}
	return b.Emit(OpDot, &a, lhs, rhs)
}

// Conv appends a channels-last convolution.
func (b *Builder) Conv(x, kernel *Value, m Motion, groups int, result tensor.DType) *Value {
	s := new(Sized)
	return b.emitSized(OpConv, &Conv{s.Sliding(m, max(x.Rank()-2, 0)), groups, result}, s, x, kernel)
}

// TopK appends a search for the k greatest elements along the last axis.
func (b *Builder) TopK(x *Value, k Size) (values, indices *Value) {
	s := new(Sized)
	a := &TopK{s.One(k)}
	results := b.Add(&Instr{Op: OpTopK, Attrs: a, Args: []*Value{x}, Sizes: *s})
	return results[0], results[1]
}

// RNGBits appends a draw of random bits.
func (b *Builder) RNGBits(algorithm RNGAlgorithm, state *Value, dtype tensor.DType, shape []Size) (next, bits *Value) {
	s := new(Sized)
	a := &RNGBits{algorithm, dtype, s.List(shape)}
	results := b.Add(&Instr{Op: OpRNGBits, Attrs: a, Args: []*Value{state}, Sizes: *s})
	return results[0], results[1]
}

func orAll(sizes []Size, count, fallback int) []Size {
	if sizes == nil {
		return slices.Repeat([]Size{Static(fallback)}, count)
	}
	return sizes
}
