package stablehlo

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// leafTypes returns the types of the tensors that stand for values of the source types.
func (im *translator) leafTypes(types ...mlir.Type) []ir.Type {
	var leaves []ir.Type
	for _, t := range types {
		if parts, ok := partsOf(t); ok {
			leaves = append(leaves, im.leafTypes(parts...)...)
		} else {
			leaves = append(leaves, im.leafType(t))
		}
	}
	return leaves
}

// leafType returns the IR's type for a source type that has no parts. A number outside a tensor is a tensor of rank 0.
func (im *translator) leafType(t mlir.Type) ir.Type {
	switch t := t.(type) {
	case *mlir.Tensor:
		return im.tensorType(t)
	case mlir.Scalar:
		return im.tensorType(&mlir.Tensor{Elem: t})
	case *mlir.Quantized:
		return im.tensorType(&mlir.Tensor{Elem: t})
	case *mlir.DialectType:
		if lowered, ok := standard.Type(t); ok {
			return lowered
		}
		im.Need(dialectOf(t.Name) != "stablehlo", "unknown type %s", t)
	}
	return im.opaque(t)
}

func (im *translator) opaque(t mlir.Type) ir.Type {
	im.Warnf("values of type %s can only be passed along", t)
	return ir.Type{}
}

// partsOf returns what a tuple, a future or a token holds.
func partsOf(t mlir.Type) (parts []mlir.Type, ok bool) {
	switch t := t.(type) {
	case *mlir.Tuple:
		return t.Elems, true
	case *mlir.DialectType:
		for _, param := range t.Params {
			if part, ok := param.(mlir.Type); ok {
				parts = append(parts, part)
			}
		}
		return parts, isToken(t) || t.Name == "stablehlo.future"
	}
	return nil, false
}

func isToken(t mlir.Type) bool {
	d, ok := t.(*mlir.DialectType)
	return ok && (d.Name == "stablehlo.token" || d.Name == "mhlo.token")
}

// tensorType returns the IR's type for a tensor, which is opaque if its rank or its elements are unknown.
func (im *translator) tensorType(t *mlir.Tensor) ir.Type {
	elem, _ := t.Elem.(mlir.Scalar)
	if q := standard.Quantization(t); q != nil {
		im.checkQuantized(t, q)
		elem = q.Storage
	}
	dtype := cmp.Or(elem.DType(), elem.Holder())
	if t.Unranked || dtype == ir.Opaque {
		return im.opaque(t)
	}
	im.Need(len(t.Shape) <= ir.MaxRank, "rank %d is beyond the limit of %d", len(t.Shape), ir.MaxRank)
	shape, room := make([]int, len(t.Shape)), int64(ir.MaxElements)
	for axis, size := range t.Shape {
		shape[axis] = ir.Dynamic
		if size != mlir.Dynamic {
			im.Need(0 <= size && size <= room, "%s is beyond the limit of %d elements", t, ir.MaxElements)
			shape[axis], room = int(size), room/max(size, 1)
		}
	}
	if limits := im.bounds(t); limits != nil {
		im.Need(len(limits) == len(shape), "expected %d bounds for %s, found %d", len(shape), t, len(limits))
		for axis, limit := range limits {
			im.Need(limit == mlir.Dynamic || shape[axis] == ir.Dynamic, "axis %d of %s is static, and cannot have a bound", axis, t)
		}
	}
	return ir.Type{DType: dtype, Shape: shape}
}

// bounds returns the greatest size of each axis, or mlir.Dynamic; and nil if the type has no bounds.
func (im *translator) bounds(t mlir.Type) []int {
	if t, ok := t.(*mlir.Tensor); ok {
		if encoding, ok := t.Encoding.(*mlir.Struct); ok && encoding.Fields.Get("bounds") != nil {
			return attrs{im, encoding.Fields}.ints("bounds")
		}
	}
	return nil
}

// admitted returns a public function's arguments as their types have them. It traps if one is larger than its type allows.
func (im *translator) admitted(types []mlir.Type, params []*ir.Value) []*ir.Value {
	args := slices.Clone(params)
	leaves := args
	for i, t := range types {
		n := len(im.leafTypes(t))
		if heldElement(t) != "" {
			leaves[0] = im.rounded(leaves[0], t)
		}
		for axis, limit := range im.bounds(t) {
			if limit != mlir.Dynamic && leaves[0].DType != ir.Opaque {
				size := im.SizeValue(im.Dim(leaves[0], axis))
				im.Assert(im.Compare(ir.LE, size, im.Int(tensor.I64, int64(limit))),
					fmt.Sprintf("axis %d of argument %d has size {0}, above its bound of %d", axis, i, limit), size)
			}
		}
		leaves = leaves[n:]
	}
	return args
}

// element follows a path of indices into nested tuples, and returns the type there and the number of its first leaf.
func (im *translator) element(t mlir.Type, path []int) (element mlir.Type, firstLeaf int) {
	for _, index := range path {
		tuple, ok := t.(*mlir.Tuple)
		im.Need(ok && 0 <= index && index < len(tuple.Elems), "%s has no element %d", t, index)
		firstLeaf += len(im.leafTypes(tuple.Elems[:index]...))
		t = tuple.Elems[index]
	}
	return t, firstLeaf
}

// compatible reports whether one value could have both types.
func compatible(a, b mlir.Type) bool {
	if left, ok := a.(*mlir.Tuple); ok {
		right, ok := b.(*mlir.Tuple)
		return ok && slices.EqualFunc(left.Elems, right.Elems, compatible)
	}
	left, isTensor := a.(*mlir.Tensor)
	right, ok := b.(*mlir.Tensor)
	if !isTensor || !ok {
		return mlir.SameType(a, b)
	}
	return mlir.SameType(left.Elem, right.Elem) && (left.Unranked || right.Unranked ||
		slices.EqualFunc(left.Shape, right.Shape, func(m, n int64) bool { return m == n || m == mlir.Dynamic || n == mlir.Dynamic }))
}

func (im *translator) needTypes(what string, found, expected []mlir.Type) {
	if !slices.EqualFunc(found, expected, compatible) {
		im.Failf("expected %s of types (%s), found (%s)", what, mlir.TypeList(expected), mlir.TypeList(found))
	}
}

// needLeaves checks values, whose sizes may be better known than the source's types say.
func (im *translator) needLeaves(what string, found []*ir.Value, expected []ir.Type) {
	types := ir.Types(found)
	im.Need(slices.EqualFunc(types, expected, ir.Type.Compatible), "expected %s of types %v, found %v", what, expected, types)
}
