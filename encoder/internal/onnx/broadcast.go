package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/symbolic"
	"github.com/amber/amber/internal/format/ir"
)

// broadcastDims returns the shape to which two shapes broadcast.
func (im *importer) broadcastDims(a, b []term) []term {
	if len(a) < len(b) {
		a, b = b, a
	}
	dims := slices.Clone(a)
	for i, size := range b {
		axis := len(a) - len(b) + i
		dims[axis] = dims[axis].Broadcast(size)
	}
	return dims
}

// expand stretches x to a shape. Any of its sizes may be 1.
func (im *importer) expand(x array, dims []term) array {
	if slices.Equal(im.dims(x), dims) {
		return x
	}
	return x.Expand(symbolic.Sizes(dims)...)
}

// broadcast gives the operands of a pointwise op one shape, but for scalars, which need none. Unlike
// lower.Broadcast it allows for a dynamic size that turns out to be 1, unless the sizes are known to be equal.
func (im *importer) broadcast(operands ...array) []array {
	var dims []term
	for _, x := range operands {
		dims = im.broadcastDims(dims, im.dims(x))
	}
	return each(operands, func(x array) array {
		if x.Rank() == 0 {
			return x
		}
		return im.expand(x, dims)
	})
}

// binary applies a function of two operands that broadcast.
func (im *importer) binary(x array, f func(array, lower.Operand) array, y array) array {
	p := im.broadcast(x, y)
	return f(p[0], p[1])
}

// plus returns x + y in the type and shape of x. Y may be absent.
func (im *importer) plus(x, y array) array {
	if !y.Present() {
		return x
	}
	return x.Add(im.expand(y.To(x.DType), im.dims(x)))
}

// alignBatches stretches the leading axes of stacks of matrices, where they are dynamic and may differ.
// Static ones are left to lower.Matmul, which does not copy a matrix that serves a whole batch.
func (im *importer) alignBatches(stacks ...array) []array {
	var batch []term
	for _, x := range stacks {
		batch = im.broadcastDims(batch, im.dims(x)[:max(x.Rank()-2, 0)])
	}
	return each(stacks, func(x array) array {
		if x.Rank() <= 2 {
			return x
		}
		return im.stretchDynamic(x, slices.Concat(batch, im.dims(x)[x.Rank()-2:]))
	})
}

// stretchDynamic gives the dynamic axes of x, which may be absent, the sizes of a shape that it
// broadcasts to. What remains is a broadcast that package lower can see in the types.
func (im *importer) stretchDynamic(x array, shape []term) array {
	if !x.Present() {
		return x
	}
	im.Need(x.Rank() <= len(shape), "cannot broadcast %s to rank %d", x.Type, len(shape))
	dims := im.dims(x)
	for axis, size := range x.Shape {
		if size == ir.Dynamic {
			dims[axis] = shape[len(shape)-x.Rank()+axis]
		}
	}
	return im.expand(x, dims)
}
