package symbolic

import (
	"slices"
	"strings"

	"github.com/amber/amber/internal/format/ir"
)

// maxDepth bounds how deeply terms nest. A deeper one is replaced by the size or element that it describes.
const maxDepth = 48

// Assume records the sizes of a value, which nothing else says: an input, or what a loop or a branch gives. Nil is unknown.
func (t *Table) Assume(v *ir.Value, dims []*Term) {
	t.dims[v] = t.settle(v, dims)
}

// Dims returns the size of each axis of v, in a new slice.
func (t *Table) Dims(v *ir.Value) []*Term {
	if v.IsStatic() {
		return t.settle(v, nil)
	}
	if t.dims[v] == nil {
		var dims []*Term
		if v.Def != nil && t.nesting < maxNesting {
			t.nesting++
			dims = t.resultDims(v.Def, v.Index)
			t.nesting--
		}
		t.Assume(v, dims)
	}
	return slices.Clone(t.dims[v])
}

// settle prefers the sizes in v's type. One that depends on data becomes a symbol of
// its own, which is bound when v exists and is a size like any other from then on.
func (t *Table) settle(v *ir.Value, dims []*Term) []*Term {
	settled := make([]*Term, v.Rank())
	for axis, size := range v.Shape {
		switch dim := ir.At(dims, axis); {
		case size != ir.Dynamic:
			settled[axis] = t.Int(int64(size))
		case dim == nil || dim.fromData || dim.depth > maxDepth || dim.high < 0:
			settled[axis] = t.Unknown(v, axis)
		default:
			settled[axis] = dim
		}
	}
	return settled
}

// Product multiplies sizes.
func (t *Table) Product(sizes []*Term) *Term {
	product := t.Int(1)
	for _, size := range sizes {
		product = product.Mul(size)
	}
	return product
}

// sizeReader returns a function that turns each list of sizes among an instruction's
// attributes into terms. It must be called in the order of the fields.
func (t *Table) sizeReader(in *ir.Instr) func(ir.Sizes) []*Term {
	operands := in.Sizes
	return func(sizes ir.Sizes) []*Term {
		terms := make([]*Term, len(sizes))
		for i, size := range sizes {
			if size != ir.Dynamic {
				terms[i] = t.Int(int64(size))
				continue
			}
			terms[i] = t.Elements(operands[0])[0]
			operands = operands[1:]
		}
		return terms
	}
}

// resultDims is the IR's shape rule on terms. It gives nil for what it does not know.
func (t *Table) resultDims(in *ir.Instr, result int) []*Term {
	read := t.sizeReader(in)
	switch a := in.Attrs.(type) {
	case *ir.Iota:
		return read(a.Shape)
	case *ir.Broadcast:
		return read(a.Shape)
	case *ir.Shaped:
		return read(a.Shape)
	case *ir.RNGBits:
		return read(a.Shape)
	}
	if in.Op.Has(ir.Pointwise) {
		shaped := slices.IndexFunc(in.Args, func(v *ir.Value) bool { return v.Rank() > 0 })
		return t.Dims(in.Args[shaped])
	}
	if len(in.Args) == 0 {
		return nil
	}
	dims := t.Dims(in.Args[0])
	switch in.Op {
	case ir.OpReverse, ir.OpDynamicUpdateSlice, ir.OpScatter, ir.OpSort, ir.OpRepack, ir.OpLU:
		return dims
	case ir.OpTranspose:
		return ir.Pick(dims, in.Attrs.(*ir.Transpose).Perm)
	case ir.OpReduce:
		return ir.Pick(dims, ir.Axes(len(dims), in.Attrs.(*ir.OnAxes).Axes))
	case ir.OpConcat:
		axis := in.Attrs.(*ir.OnAxis).Axis
		for _, part := range in.Args[1:] {
			dims[axis] = dims[axis].Add(t.Dims(part)[axis])
		}
		return dims
	}
	switch a := in.Attrs.(type) {
	case *ir.Slice:
		start, limit, stride := read(a.Start), read(a.Limit), read(a.Stride)
		for axis := range dims {
			dims[axis] = limit[axis].Sub(start[axis]).CeilDiv(stride[axis])
		}
	case *ir.Pad:
		low, high, interior := read(a.Low), read(a.High), read(a.Interior)
		for axis, size := range dims {
			dims[axis] = dilated(size, interior[axis].Add(1)).Add(low[axis]).Add(high[axis])
		}
	case *ir.TopK:
		dims[len(dims)-1] = read(ir.Sizes{int(a.K)})[0]
	case *ir.FFT:
		return dims[:len(dims)-len(a.Lengths)]
	case *ir.Window:
		return positions(dims, read(a.Shape), a.Sliding, read)
	case *ir.Conv:
		kernel, spatial := t.Dims(in.Args[1]), len(dims)-2
		return slices.Concat(dims[:1], positions(dims[1:spatial+1], kernel[:spatial], a.Sliding, read), kernel[spatial+1:])
	case *ir.Dot:
		rhs := t.Dims(in.Args[1])
		return slices.Concat(
			ir.Pick(dims, a.LhsBatch),
			ir.Pick(dims, ir.Axes(len(dims), a.LhsBatch, a.LhsContract)),
			ir.Pick(rhs, ir.Axes(len(rhs), a.RhsBatch, a.RhsContract)))
	case *ir.Gather:
		return t.gatherDims(in, a, read(a.WindowShape))
	case *ir.Composite:
		return t.layerDims(in, a, result)
	default:
		return nil
	}
	return dims
}

func dilated(size, step *Term) *Term {
	if step.Is(1) {
		return size
	}
	return size.Sub(1).Mul(step).Add(1).Max(0)
}

func positions(input, window []*Term, s ir.Sliding, read func(ir.Sizes) []*Term) []*Term {
	strides, low, high := read(s.Strides), read(s.Low), read(s.High)
	inputDilation, windowDilation := read(s.InputDilation), read(s.WindowDilation)
	counts := make([]*Term, len(input))
	for i := range counts {
		padded := dilated(input[i], inputDilation[i]).Add(low[i]).Add(high[i])
		room := padded.Sub(dilated(window[i], windowDilation[i]))
		counts[i] = room.Add(strides[i]).Max(0).Div(strides[i])
	}
	return counts
}

func (t *Table) gatherDims(in *ir.Instr, a *ir.Gather, window []*Term) []*Term {
	indices := t.Dims(in.Args[1])
	batch := ir.Pick(indices, ir.Axes(len(indices), []int{a.IndexAxis}))
	dims := make([]*Term, in.Results[0].Rank())
	for i, axis := range a.OperandWindowAxes(len(window)) {
		dims[a.WindowAxes[i]] = window[axis]
	}
	for i, axis := range ir.Axes(len(dims), a.WindowAxes) {
		dims[axis] = batch[i]
	}
	return dims
}

// layerDims knows the layers of package lower, which keep the shape of their first operand but for attention's last axis.
func (t *Table) layerDims(in *ir.Instr, a *ir.Composite, result int) []*Term {
	dims := t.Dims(in.Args[0])
	if !strings.HasPrefix(a.Name, "amber.") || in.Results[result].Rank() != len(dims) {
		return nil
	}
	if a.Name == "amber.attention" {
		values := t.Dims(in.Args[2])
		dims[len(dims)-1] = values[len(values)-1]
	}
	return dims
}
