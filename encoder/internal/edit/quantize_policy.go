package edit

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/quantized"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/tensor"
)

const (
	minElements  = 256 // a smaller weight saves nothing worth its error
	minGroup     = 8   // below this, the scales take as much as the levels save
	maxInt4Group = 128 // beyond this, 16 levels cannot cover a group
)

// chooseGrid decides how a weight is rounded. The reason says why it is not, or why it gets more bits than were asked for.
func (q *quantizer) chooseGrid(w *weight.Weight) (g *grid, reason string) {
	if reason := q.reasonToLeave(w); reason != "" {
		return nil, reason
	}
	uses := q.uses[w]
	// Only a dot needs its groups to lie a certain way.
	u := uses[max(0, slices.IndexFunc(uses, func(u use) bool { return u.in.Op == ir.OpDot }))]
	scales := scalesFor(w.Type.Shape, u)
	if scales == nil || w.Type.Len()/ir.Product(scales) < minGroup {
		return nil, "its rows are too short"
	}
	switch {
	case q.To == tensor.I8:
	case u.in.Op == ir.OpConv:
		reason = "a convolution's kernel needs 8 bits"
	case u.in.Op == ir.OpDot && q.isVocabulary(w.Type.Shape):
		reason = "an output layer needs 8 bits"
	case u.in.Op == ir.OpDot && q.isBottleneck(w, u):
		reason = "a small layer that narrows needs 8 bits"
	case w.Type.Len()/ir.Product(scales) > maxInt4Group:
		reason = "its rows do not divide into groups"
	}
	levels := w.Type.With(q.To)
	if reason != "" {
		levels.DType = tensor.I8
	}
	return gridOf(levels, ir.TensorOf(tensor.BF16, scales...)), reason
}

func (q *quantizer) reasonToLeave(w *weight.Weight) string {
	uses := q.uses[w]
	other := slices.IndexFunc(uses, func(u use) bool { return !u.isLookup() && !u.isProduct() })
	switch {
	case q.kept[w]:
		return "kept as asked"
	case !w.Type.DType.IsFloat():
		return "not floating point"
	case w.Type.DType.Bits() <= 8:
		return "already narrow"
	case w.Type.Rank() < 2:
		return "not a matrix"
	case w.Type.Len() < minElements:
		return "small"
	case w.Data.Len() < w.Type.ByteLen():
		return "its elements are all alike"
	case len(uses) == 0:
		return "unused"
	case other >= 0 && uses[other].in == nil:
		return "it is a result"
	case other >= 0:
		return "used by " + uses[other].in.Op.String()
	}
	return ""
}

// isVocabulary reports whether a matrix has a row or a column for each row of a table that is looked up,
// and more of those than features. It is then a language model's last layer, whose errors nothing averages out.
func (q *quantizer) isVocabulary(shape []int) bool {
	if len(shape) != 2 {
		return false
	}
	words, features := max(shape[0], shape[1]), min(shape[0], shape[1])
	isItsTable := func(table []int) bool { return slices.Equal(table, []int{words, features}) }
	return words > features && slices.ContainsFunc(q.tables, isItsTable)
}

// isBottleneck reports whether a product has far fewer outputs than inputs, and far fewer weights than the largest layer.
// Such are the keys and values of grouped attention, routers and classifiers. Their errors are costly, and their bits cheap.
func (q *quantizer) isBottleneck(w *weight.Weight, u use) bool {
	own, _ := u.contracted()
	inputs, outputs := 1, 1
	for axis, size := range u.in.Args[u.operand].Shape {
		switch {
		case u.strides[axis] == 0: // the weight is only repeated along it
		case slices.Contains(own, axis):
			inputs *= max(size, 1)
		default:
			outputs *= max(size, 1)
		}
	}
	return 2*outputs <= inputs && 6*w.Type.Len() <= q.largest
}

func (u use) isLookup() bool { return u.in != nil && u.in.Op == ir.OpGather && u.operand == 0 }

func (u use) isProduct() bool {
	return u.in != nil && (u.in.Op == ir.OpDot || u.in.Op == ir.OpConv && u.operand == 1)
}

// contracted returns the axes that a dot sums over, on the weight's side and on the other.
func (u use) contracted() (own, paired []int) {
	dot := u.in.Attrs.(*ir.Dot)
	if u.operand == 0 {
		return dot.LhsContract, dot.RhsContract
	}
	return dot.RhsContract, dot.LhsContract
}

// scalesFor returns the shape of a weight's scales, or nil. A dot has groups along the axis that it sums over,
// a lookup along its rows, and a convolution has a scale for each output.
func scalesFor(shape []int, u use) []int {
	if u.in.Op == ir.OpConv {
		return perOutput(shape, axisWithStride(shape, u.strides[len(u.strides)-1]))
	}
	var candidates []int
	if gather, ok := u.in.Attrs.(*ir.Gather); ok {
		candidates = ir.Axes(len(u.strides), gather.CollapsedAxes, gather.OperandBatch, gather.IndexMap)
	} else {
		candidates, _ = u.contracted()
	}
	axis := -1
	for _, candidate := range candidates {
		axis = max(axis, axisWithStride(shape, u.strides[candidate]))
	}
	if axis < 0 {
		return nil
	}
	scales := slices.Clone(shape)
	scales[axis] /= groupSize(shape[axis])
	return scales
}

// axisWithStride returns the axis of a dense tensor that steps of that length move along, or -1.
func axisWithStride(shape []int, stride int) int {
	if stride == 0 {
		return -1
	}
	return slices.IndexFunc(rowMajor(shape), func(step int) bool { return 0 < step && step <= stride })
}

// perOutput has a scale for each index of the outputs' axis if that is the last, and else of the axes up to it.
func perOutput(shape []int, outputs int) []int {
	scales := slices.Repeat([]int{1}, len(shape))
	if last := len(shape) - 1; outputs == last {
		scales[last] = shape[last]
	} else {
		copy(scales, shape[:outputs+1])
	}
	return scales
}

// groupSize returns the size that the kernels are fastest with, or else the least divisor that is not much smaller.
func groupSize(length int) int {
	if length%quantized.GroupSize == 0 {
		return quantized.GroupSize
	}
	for size := quantized.GroupSize / 2; size <= maxInt4Group; size++ {
		if length%size == 0 {
			return size
		}
	}
	return length
}
