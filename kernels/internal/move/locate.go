package move

import (
	"math"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/tensor"
)

// offsetsAtOnce is how many rows are located at a time.
const offsetsAtOnce = 512

// dropped, which is negative whatever is added to it, marks a row whose window does not fit.
const dropped = math.MinInt

// A locator finds where the elements of a windowed tensor, which is gather's
// result or scatter's updates, lie in the operand. Every form of the two ops
// comes down to rows of adjacent elements at the offsets that a locator gives.
type locator struct {
	axes       []windowedAxis
	components []component
	indexSize  int
	// add adds one component of the index vectors, which lie step indices apart, to the offsets.
	add func(offsets []int, indices unsafe.Pointer, step int, c component)
}

// A windowedAxis says how many elements one step along it moves in the indices and in the operand.
type windowedAxis struct{ count, indices, operand int }

// A component is an entry of the index vectors, which starts windows on one axis of the operand.
type component struct {
	// at is its place within a vector, and limit the last start at which a window fits.
	at, limit, stride int
	drop              bool
}

// newLocator takes the shape of the windowed tensor. Windows that do not fit are dropped, or else clamped.
func newLocator(a *ir.Indexing, operand, indices ir.Type, windowed []int, drop bool) *locator {
	l := &locator{axes: make([]windowedAxis, len(windowed)), indexSize: indices.DType.Size(), add: indexAdders[indices.DType]}
	operandStrides, indexStrides := kernel.RowMajor(operand.Shape), append(kernel.RowMajor(indices.Shape), 0)
	window := slices.Repeat([]int{1}, operand.Rank())
	for i, axis := range a.OperandWindowAxes(operand.Rank()) {
		window[axis] = windowed[a.WindowAxes[i]]
		l.axes[a.WindowAxes[i]] = windowedAxis{count: window[axis], operand: operandStrides[axis]}
	}
	indexAxes := ir.Axes(indices.Rank(), []int{a.IndexAxis})
	for i, axis := range ir.Axes(len(windowed), a.WindowAxes) {
		l.axes[axis] = windowedAxis{count: windowed[axis], indices: indexStrides[indexAxes[i]]}
		if pair := slices.Index(a.IndexBatch, indexAxes[i]); pair >= 0 {
			l.axes[axis].operand = operandStrides[a.OperandBatch[pair]]
		}
	}
	for i, axis := range a.IndexMap {
		if limit := operand.Shape[axis] - window[axis]; limit > 0 || drop {
			l.components = append(l.components, component{i * indexStrides[a.IndexAxis], limit, operandStrides[axis], drop})
		}
	}
	return l
}

// denseLocator finds the elements of a windowed tensor in that tensor itself.
func denseLocator(shape []int) *locator {
	l := &locator{}
	for axis, stride := range kernel.RowMajor(shape) {
		l.axes = append(l.axes, windowedAxis{count: shape[axis], operand: stride})
	}
	return l
}

// rowAxes returns how many of the last axes form a row of adjacent elements in the operand.
func (l *locator) rowAxes() int {
	width := 1
	for i, a := range slices.Backward(l.axes) {
		if a.count != 1 && (a.indices != 0 || a.operand != width) {
			return len(l.axes) - 1 - i
		}
		width *= a.count
	}
	return len(l.axes)
}

// cutRows makes l locate rows, each of which spans the last axes, and returns their number and width.
func (l *locator) cutRows(rowAxes int) (rows, width int) {
	var counts, inIndices, inOperand []int
	for _, a := range l.axes {
		counts = append(counts, a.count)
		inIndices = append(inIndices, a.indices)
		inOperand = append(inOperand, a.operand)
	}
	outer := counts[:len(counts)-rowAxes]
	l.axes = nil
	for _, a := range kernel.MergeAxes(kernel.AppendAxes(nil, outer), inIndices, inOperand) {
		l.axes = append(l.axes, windowedAxis{a.Size, inIndices[a.ID], inOperand[a.ID]})
	}
	if l.axes == nil {
		l.axes = []windowedAxis{{count: 1}}
	}
	return ir.Product(outer), ir.Product(counts[len(outer):])
}

// unit returns the longest run of elements that rows of the given width cover whole or not at all.
// If it is less than the width, two rows could overlap without being the same.
func (l *locator) unit(width int) int {
	for _, a := range l.axes {
		width = strided.GCD(width, a.operand)
	}
	for _, c := range l.components {
		if c.limit > 0 {
			width = strided.GCD(width, c.stride)
		}
	}
	return width
}

// locate gives the offsets in the operand of the rows from first on.
func (l *locator) locate(offsets []int, indices []byte, first int) {
	inner := l.axes[len(l.axes)-1]
	for len(offsets) > 0 {
		var index, offset int
		rest := first
		for i := len(l.axes) - 1; rest > 0; i-- {
			a := &l.axes[i]
			index, offset, rest = index+rest%a.count*a.indices, offset+rest%a.count*a.operand, rest/a.count
		}
		run := offsets[:min(len(offsets), inner.count-first%inner.count)]
		if offset == 0 && inner.operand == 0 {
			clear(run)
		} else {
			for i := range run {
				run[i], offset = offset, offset+inner.operand
			}
		}
		for _, c := range l.components {
			l.add(run, strided.At(indices, (index+c.at)*l.indexSize), inner.indices, c)
		}
		offsets, first = offsets[len(run):], first+len(run)
	}
}

var indexAdders = [...]func([]int, unsafe.Pointer, int, component){
	tensor.I2: addIndices[int8], tensor.I4: addIndices[int8], tensor.I8: addIndices[int8],
	tensor.U2: addIndices[uint8], tensor.U4: addIndices[uint8], tensor.U8: addIndices[uint8],
	tensor.I16: addIndices[int16], tensor.I32: addIndices[int32], tensor.I64: addIndices[int64],
	tensor.U16: addIndices[uint16], tensor.U32: addIndices[uint32], tensor.U64: addIndices[uint64],
}

func addIndices[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](offsets []int, indices unsafe.Pointer, step int, c component) {
	step *= int(unsafe.Sizeof(T(0)))
	for i := range offsets {
		switch index := *(*T)(unsafe.Add(indices, i*step)); {
		case uint64(index) <= uint64(c.limit): // a negative index wraps past any limit
			offsets[i] += int(index) * c.stride
		case c.drop:
			offsets[i] = dropped
		case index > 0:
			offsets[i] += c.limit * c.stride
		}
	}
}
