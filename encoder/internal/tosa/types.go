package tosa

import (
	"strconv"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// element is a source element type: the type that holds it, and how many of its bits count.
type element struct {
	dtype tensor.DType
	bits  int
}

func exactly(dtype tensor.DType) element { return element{dtype, dtype.Bits()} }

func (e element) String() string {
	if e.bits < e.dtype.Bits() {
		return "i" + strconv.Itoa(e.bits)
	}
	return e.dtype.String()
}

// limits returns the values of an integer type.
func (e element) limits() interval {
	if !e.dtype.IsSigned() {
		return interval{0, 1<<e.bits - 1}
	}
	return interval{-1 << (e.bits - 1), 1<<(e.bits-1) - 1}
}

// A class is a set of element types.
type class uint8

const (
	booleans class = 1 << iota
	integers
	floats

	numbers = integers | floats
)

func classOf(dtype tensor.DType) class {
	switch {
	case dtype.IsInteger():
		return integers
	case dtype.IsFloat():
		return floats
	}
	return booleans
}

func (c class) String() string {
	names := map[class]string{booleans: "boolean", integers: "integer", floats: "floating-point", numbers: "numeric", booleans | integers: "integer"}
	return names[c]
}

// elementOf returns the element type of a tensor or a shape, or the one that t itself names.
func (im *translator) elementOf(t mlir.Type) element {
	if tensorType, ok := t.(*mlir.Tensor); ok {
		t = tensorType.Elem
	} else if _, ok := shapeLength(t); ok {
		return exactly(tensor.I64)
	} else if lowered, ok := standard.Type(t); ok {
		return exactly(lowered.DType)
	}
	if q, ok := t.(*mlir.Quantized); ok {
		t = q.Storage
	}
	name, _ := t.(mlir.Scalar)
	if name == "i48" {
		return element{tensor.I64, 48}
	}
	dtype := name.DType()
	im.Need(dtype != 0 && dtype != tensor.U64 && !dtype.IsComplex(), "%s is not an element type of TOSA", t)
	return exactly(dtype)
}

// shapeLength returns the n of !tosa.shape<n>.
func shapeLength(t mlir.Type) (n int, ok bool) {
	if shape, ok := t.(*mlir.DialectType); ok && shape.Name == "tosa.shape" && len(shape.Params) == 1 {
		length, ok := shape.Params[0].(mlir.Int)
		return int(length.Value), ok && 0 <= length.Value && length.Value <= 2*ir.MaxRank
	}
	return 0, false
}

func isUnranked(t mlir.Type) bool {
	tensorType, ok := t.(*mlir.Tensor)
	return ok && tensorType.Unranked
}

// declaredType returns what t says of a value, taking the shape from inferred if it has none.
func (im *translator) declaredType(t mlir.Type, inferred ir.Type) ir.Type {
	if isUnranked(t) {
		return inferred.With(im.elementOf(t).dtype)
	}
	return im.rankedType(t)
}

func (im *translator) rankedType(t mlir.Type) ir.Type {
	if length, ok := shapeLength(t); ok {
		return ir.TensorOf(tensor.I64, length)
	}
	if lowered, ok := standard.Type(t); ok {
		return lowered
	}
	if number, ok := t.(mlir.Scalar); ok {
		t = &mlir.Tensor{Elem: number}
	}
	tensorType, ok := t.(*mlir.Tensor)
	im.Need(ok && !tensorType.Unranked, "expected a tensor of known rank, found %s", t)
	im.Need(len(tensorType.Shape) <= ir.MaxRank, "rank %d is beyond the limit of %d", len(tensorType.Shape), ir.MaxRank)
	shape, count := make([]int, len(tensorType.Shape)), int64(1)
	for axis, size := range tensorType.Shape {
		im.Need(size <= ir.MaxElements/count, "%s is beyond the limit of %d elements", t, ir.MaxElements)
		if shape[axis], count = int(size), count*max(size, 1); size == mlir.Dynamic {
			shape[axis] = ir.Dynamic
		}
	}
	return ir.TensorOf(im.elementOf(t).dtype, shape...)
}

func (im *translator) rankedTypes(types []mlir.Type) []ir.Type {
	lowered := make([]ir.Type, len(types))
	for i, t := range types {
		lowered[i] = im.rankedType(t)
	}
	return lowered
}
