package symbolic

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
)

// MaxElements is the size of the largest tensor whose elements are followed.
const MaxElements = 4096

// maxNesting bounds the recursion along a chain of instructions.
const maxNesting = 2000

// Small reports whether Elements takes v.
func Small(v *ir.Value) bool { return v.IsStatic() && v.Len() <= MaxElements && !v.DType.IsComplex() }

// Elements returns a term for each element of a Small value, in row-major order. The caller must not change the list.
func (t *Table) Elements(v *ir.Value) []*Term {
	if known, found := t.elements[v]; found {
		return known
	}
	terms := make([]*Term, v.Len())
	var at func(i int) *Term
	if v.Def != nil && t.nesting < maxNesting {
		t.nesting++
		at = t.evaluator(v)
		t.nesting--
	}
	for i := range terms {
		if at != nil {
			terms[i] = at(i)
		}
		if terms[i] == nil || terms[i].depth > maxDepth {
			terms[i] = t.element(v, i)
		}
	}
	t.elements[v] = terms
	return terms
}

// evaluator returns a function that gives each element of v, or nil where it cannot. It may be nil itself.
func (t *Table) evaluator(v *ir.Value) func(i int) *Term {
	in := v.Def
	switch a := in.Attrs.(type) {
	case *ir.Constant:
		data, err := a.Data.Bytes()
		if err != nil {
			t.b.Failf("%v", err)
		}
		return func(i int) *Term { return t.constant(v.DType, scalar.Get(v.DType, data, i)) }
	case *ir.Iota:
		return func(i int) *Term { return t.Int(int64(coordinates(v.Shape, i)[a.Axis])).To(v.DType) }
	}
	if in.Op == ir.OpDim {
		size := t.Dims(in.Args[0])[in.Attrs.(*ir.OnAxis).Axis]
		return func(int) *Term { return size }
	}
	followed := in.Op.Has(ir.Pointwise) || slices.Contains(rearrangements, in.Op)
	if !followed || len(in.Sizes) > 0 || slices.ContainsFunc(in.Args, func(arg *ir.Value) bool { return !Small(arg) }) {
		return nil
	}
	args := make([][]*Term, len(in.Args))
	for k, arg := range in.Args {
		args[k] = t.Elements(arg)
	}
	if in.Op.Has(ir.Pointwise) {
		return func(i int) *Term { return t.pointwise(in, args, i) }
	}
	return func(i int) *Term { return t.rearranged(in, args, i) }
}

func (t *Table) pointwise(in *ir.Instr, args [][]*Term, i int) *Term {
	operands := make([]*Term, len(args))
	for k, elements := range args {
		operands[k] = elements[i%len(elements)] // a scalar serves every element
	}
	switch a := in.Attrs.(type) {
	case *ir.Cast:
		if in.Op == ir.OpConvert {
			return operands[0].To(a.To)
		}
	case *ir.Compare:
		if !a.Total {
			return operands[0].compare(a.Direction, operands[1])
		}
	case nil:
		if in.Op == ir.OpSelect {
			return operands[0].Where(operands[1], operands[2])
		}
		return t.apply(in.Op, in.Results[0].DType, operands...)
	}
	return nil
}

var rearrangements = []ir.Op{
	ir.OpReshape, ir.OpBroadcast, ir.OpTranspose, ir.OpReverse, ir.OpSlice, ir.OpPad, ir.OpConcat, ir.OpGather, ir.OpReduce,
}

func (t *Table) rearranged(in *ir.Instr, args [][]*Term, i int) *Term {
	shape := in.Args[0].Shape
	to := coordinates(in.Results[0].Shape, i)
	from := make([]int, len(shape))
	switch in.Op {
	case ir.OpReshape:
		return args[0][i]
	case ir.OpBroadcast:
		for axis, target := range in.Attrs.(*ir.Broadcast).Axes {
			from[axis] = to[target] % shape[axis]
		}
	case ir.OpTranspose:
		from = ir.Pick(to, ir.Inverse(in.Attrs.(*ir.Transpose).Perm))
	case ir.OpReverse:
		from = to
		for _, axis := range in.Attrs.(*ir.OnAxes).Axes {
			from[axis] = shape[axis] - 1 - to[axis]
		}
	case ir.OpSlice:
		a := in.Attrs.(*ir.Slice)
		for axis := range from {
			from[axis] = a.Start[axis] + to[axis]*a.Stride[axis]
		}
	case ir.OpPad:
		a := in.Attrs.(*ir.Pad)
		for axis := range from {
			offset, step := to[axis]-a.Low[axis], a.Interior[axis]+1
			if from[axis] = offset / step; offset < 0 || offset%step != 0 || from[axis] >= shape[axis] {
				return args[1][0]
			}
		}
	case ir.OpConcat:
		axis, part := in.Attrs.(*ir.OnAxis).Axis, 0
		for ; to[axis] >= in.Args[part].Shape[axis]; part++ {
			to[axis] -= in.Args[part].Shape[axis]
		}
		return args[part][position(in.Args[part].Shape, to)]
	case ir.OpGather:
		if from = gatherSource(in, args[1], to); from == nil {
			return nil
		}
	case ir.OpReduce:
		return t.reduced(in, args)
	}
	return args[0][position(shape, from)]
}

// gatherSource returns the coordinates that a gather reads for those of its result, or nil if an index is not constant.
func gatherSource(in *ir.Instr, indices []*Term, to []int) []int {
	a, shape, indexShape := in.Attrs.(*ir.Gather), in.Args[0].Shape, in.Args[1].Shape
	if a.IndexAxis != len(indexShape) || in.Args[0].Len() == 0 {
		return nil
	}
	batch := ir.Pick(to, ir.Axes(len(to), a.WindowAxes))
	start, known := indices[position(indexShape, batch)].Int()
	if !known {
		return nil
	}
	from, indexed := make([]int, len(shape)), a.IndexMap[0]
	from[indexed] = int(max(min(start, int64(shape[indexed]-a.WindowShape[indexed])), 0))
	for k, axis := range a.OperandBatch {
		from[axis] = batch[a.IndexBatch[k]]
	}
	for k, axis := range a.OperandWindowAxes(len(shape)) {
		from[axis] += to[a.WindowAxes[k]]
	}
	return from
}

// reduced follows a reduction of integers or booleans to one element, by one op.
func (t *Table) reduced(in *ir.Instr, args [][]*Term) *Term {
	result, combiner := in.Results[0], in.Regions[0].Body
	if len(args) != 2 || result.Len() != 1 || result.DType.IsFloat() || len(combiner) != 1 || combiner[0].Attrs != nil {
		return nil
	}
	total := args[1][0]
	for _, x := range args[0] {
		total = total.binary(combiner[0].Op, x)
	}
	return total
}

func coordinates(shape []int, position int) []int {
	at := make([]int, len(shape))
	for axis, size := range slices.Backward(shape) {
		at[axis] = position % size
		position /= size
	}
	return at
}

func position(shape, coordinates []int) int {
	n := 0
	for axis, size := range shape {
		n = n*size + coordinates[axis]
	}
	return n
}
