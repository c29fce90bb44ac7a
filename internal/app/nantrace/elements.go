package nantrace

import (
	"slices"

	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// whole stands in an index for all of an axis.
const whole = -1

type operand struct {
	shape   []int
	origins trace // nil if it holds no NaN
	// searched remembers what find gave for a block, by its first element. One op reads blocks of one shape.
	searched map[int]*origin
}

// inherited returns the origin of the first NaN among the elements that element i of a result is computed from, or nil.
func inherited(in *ir.Instr, args []*tensor.Tensor, operands []operand, result *tensor.Tensor, i int) *origin {
	for k := range operands {
		o := &operands[k]
		var found *origin
		switch {
		case o.origins == nil:
		case in.Op == ir.OpSelect && k != chosen(args[0], i):
		case in.Op.Has(ir.Pointwise) || in.Op == ir.OpReshape || in.Op == ir.OpMap || in.Op == ir.OpRequire && k == 0:
			found = o.origins[min(i, len(o.origins)-1)] // any operand may be a scalar
		default:
			found = o.find(read(in, args, k, check.Index(result.Shape(), i), result.Shape()))
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// chosen returns the operand of a select that element i comes from.
func chosen(condition *tensor.Tensor, i int) int {
	if condition.Bytes()[min(i, condition.Len()-1)] != 0 {
		return 1
	}
	return 2
}

// find returns the origin of the first NaN in a block, or nil. An index that is nil or outside the operand finds none.
func (o *operand) find(index []int) *origin {
	if index == nil {
		return nil
	}
	corner := 0
	for axis, at := range index {
		if at >= o.shape[axis] {
			return nil
		}
		corner = corner*o.shape[axis] + max(at, 0)
	}
	if !slices.Contains(index, whole) {
		return o.origins[corner]
	}
	found, known := o.searched[corner]
	if !known {
		if o.searched == nil {
			o.searched = map[int]*origin{}
		}
		found = o.search(index, 0, 0)
		o.searched[corner] = found
	}
	return found
}

func (o *operand) search(index []int, axis, offset int) *origin {
	if axis == len(index) {
		return o.origins[offset]
	}
	start, end := index[axis], index[axis]+1
	if start == whole {
		start, end = 0, o.shape[axis]
	}
	for at := start; at < end; at++ {
		if found := o.search(index, axis+1, offset*o.shape[axis]+at); found != nil {
			return found
		}
	}
	return nil
}

// read returns the block of operand k that the result's element at an index is computed from, or nil for none.
// For the ops that it does not know, that is the whole operand.
func read(in *ir.Instr, args []*tensor.Tensor, k int, index, resultShape []int) []int {
	shape := args[k].Shape()
	block := append([]int{}, slices.Repeat([]int{whole}, len(shape))...)
	// eachAxis gives the block of one element.
	eachAxis := func(at func(axis int) int) []int {
		for axis := range block {
			if block[axis] = at(axis); block[axis] < 0 {
				return nil
			}
		}
		return block
	}
	switch a := in.Attrs; {
	case in.Op == ir.OpPad && len(in.Sizes) == 0:
		return readPad(a.(*ir.Pad), args[0].Shape(), k, index)
	case in.Op == ir.OpDynamicUpdateSlice:
		return readUpdate(args, k, index)
	case len(shape) == 0:
	case in.Op == ir.OpBroadcast:
		return eachAxis(func(axis int) int { return min(index[a.(*ir.Broadcast).Axes[axis]], shape[axis]-1) })
	case in.Op == ir.OpTranspose:
		return eachAxis(func(axis int) int { return index[slices.Index(a.(*ir.Transpose).Perm, axis)] })
	case in.Op == ir.OpSlice && len(in.Sizes) == 0:
		return eachAxis(func(axis int) int { return a.(*ir.Slice).Start[axis] + index[axis]*a.(*ir.Slice).Stride[axis] })
	case in.Op == ir.OpDynamicSlice:
		return eachAxis(func(axis int) int { return clamped(args[1+axis], shape[axis]-resultShape[axis]) + index[axis] })
	case in.Op == ir.OpReverse:
		for _, axis := range a.(*ir.OnAxes).Axes {
			index[axis] = shape[axis] - 1 - index[axis]
		}
		return index
	case in.Op == ir.OpConcat:
		axis := a.(*ir.OnAxis).Axis
		for _, before := range args[:k] {
			index[axis] -= before.Shape()[axis]
		}
		return eachAxis(func(axis int) int { return index[axis] })
	case in.Op == ir.OpSort:
		index[a.(*ir.OnAxis).Axis] = whole
		return index
	case in.Op == ir.OpReduce:
		fillOthers(block, index, a.(*ir.OnAxes).Axes)
	case in.Op == ir.OpDot:
		readDot(a.(*ir.Dot), block, k, index)
	case in.Op == ir.OpConv && k == 0:
		block[0] = index[0]
	case in.Op == ir.OpGather && k == 0:
		return readGather(a.(*ir.Gather), args, index, resultShape)
	}
	return block
}

// fillOthers puts the coordinates, in order, on the axes of block that are not listed.
func fillOthers(block, coordinates, listed []int) {
	for axis := range block {
		if !slices.Contains(listed, axis) {
			block[axis] = coordinates[0]
			coordinates = coordinates[1:]
		}
	}
}

func readDot(a *ir.Dot, block []int, k int, index []int) {
	batch, contracted := a.LhsBatch, a.LhsContract
	free := index[len(batch):]
	if k == 1 {
		batch, contracted = a.RhsBatch, a.RhsContract
		free = index[len(index)-(len(block)-len(batch)-len(contracted)):]
	}
	fillOthers(block, free, slices.Concat(batch, contracted))
	for i, axis := range batch {
		block[axis] = index[i]
	}
}

// readPad gives an element of the operand, or else the padding value, which is operand 1.
func readPad(a *ir.Pad, shape []int, k int, index []int) []int {
	inside := true
	for axis := range index {
		at, step := index[axis]-a.Low[axis], a.Interior[axis]+1
		index[axis] = at / step
		inside = inside && at >= 0 && at%step == 0 && index[axis] < shape[axis]
	}
	switch {
	case k == 0 && inside:
		return index
	case k == 1 && !inside:
		return []int{}
	}
	return nil
}

// readUpdate gives an element of the update, which is operand 1, or else of what is updated.
func readUpdate(args []*tensor.Tensor, k int, index []int) []int {
	within := make([]int, len(index))
	inside := true
	for axis, size := range args[1].Shape() {
		within[axis] = index[axis] - clamped(args[2+axis], args[0].Shape()[axis]-size)
		inside = inside && 0 <= within[axis] && within[axis] < size
	}
	switch {
	case k == 0 && !inside:
		return index
	case k == 1 && inside:
		return within
	}
	return nil
}

func readGather(a *ir.Gather, args []*tensor.Tensor, index, resultShape []int) []int {
	shape, indices := args[0].Shape(), args[1]
	var outer, inWindow, window []int
	for axis, at := range index {
		if slices.Contains(a.WindowAxes, axis) {
			inWindow = append(inWindow, at)
			window = append(window, resultShape[axis])
		} else {
			outer = append(outer, at)
		}
	}
	block, sizes := make([]int, len(shape)), slices.Repeat([]int{1}, len(shape))
	withoutAxis := slices.Concat(a.CollapsedAxes, a.OperandBatch)
	fillOthers(block, inWindow, withoutAxis)
	fillOthers(sizes, window, withoutAxis)
	vector := slices.Insert(outer, a.IndexAxis, 0)
	for i, axis := range a.OperandBatch {
		block[axis] = vector[a.IndexBatch[i]]
	}
	for component, axis := range a.IndexMap {
		vector[a.IndexAxis] = component
		offset := 0
		for i, size := range indices.Shape() {
			offset = offset*size + vector[i]
		}
		block[axis] += clampedAt(indices, offset, shape[axis]-sizes[axis])
	}
	return block
}

func clamped(start *tensor.Tensor, limit int) int { return clampedAt(start, 0, limit) }

func clampedAt(starts *tensor.Tensor, i, limit int) int {
	start := scalar.Int(starts.DType(), scalar.Get(starts.DType(), starts.Bytes(), i))
	if start < 0 && starts.DType().IsUnsigned() {
		return limit
	}
	return int(min(max(start, 0), int64(limit)))
}
