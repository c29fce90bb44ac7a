package prepare

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// The bounds on a value that is computed for all the iterations of a loop at once.
const (
	maxBatchedElements = 1 << 12 // in one iteration
	maxBatchedBytes    = 8 << 20 // in all
)

// A batcher computes values of a counted loop's body for all its iterations at once, before the loop.
// Such a batch has a new first axis, for the iterations.
type batcher struct {
	*builder
	trips int
	// varies marks the values of the body, which all change from one iteration to the next.
	varies map[*ir.Value]bool
	// known marks those that have a batch, or could have.
	known   map[*ir.Value]bool
	lines   map[*ir.Value]line
	batches map[*ir.Value]*ir.Value
}

// A line is an integer that moves by a constant step, and stays within i32.
type line struct{ first, step int64 }

func (l line) span(trips int) (least, greatest int64) {
	last := l.first + l.step*int64(trips-1)
	return min(l.first, last), max(l.first, last)
}

func (b *batcher) isVarying(v *ir.Value) bool { return b.varies[v] }
func (b *batcher) isKnown(v *ir.Value) bool   { return !b.varies[v] || b.known[v] }

// fits reports whether a value is within the bounds on a batch.
func (b *batcher) fits(v *ir.Value) bool {
	canGainAxis := v.IsStatic() && v.Rank() < ir.MaxRank-1 && hasElements(v)
	return canGainAxis && v.Len() <= maxBatchedElements && v.ByteLen() <= maxBatchedBytes/b.trips
}

// study marks the results of an instruction as known if they could be batched, and reports whether it did.
func (b *batcher) study(in *ir.Instr) bool {
	isUnknown := func(v *ir.Value) bool { return !b.isKnown(v) }
	isTooLarge := func(v *ir.Value) bool { return !b.fits(v) }
	if len(in.Results) == 0 || b.known[in.Results[0]] || slices.ContainsFunc(in.Args, isUnknown) {
		return false
	}
	if slices.ContainsFunc(in.Results, isTooLarge) || !b.hasRule(in) {
		return false
	}
	for _, v := range in.Results {
		b.known[v] = true
	}
	if l, isLine := b.lineMadeBy(in); isLine {
		b.noteLine(in.Results[0], l)
	}
	return true
}

func (b *batcher) hasRule(in *ir.Instr) bool {
	isStatic := !slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return !v.IsStatic() }) && !hasSymbols(in)
	if !isStatic || in.Op.Info().Effect != ir.Pure {
		return false
	}
	switch in.Op {
	case ir.OpConcat, ir.OpDot:
		return true
	case ir.OpDynamicSlice, ir.OpGather:
		isOneType := !slices.ContainsFunc(in.Args[1:], func(index *ir.Value) bool { return index.DType != in.Args[1].DType })
		return !b.varies[in.Args[0]] && hasElements(in.Args[0]) && isOneType
	case ir.OpPad:
		return !b.varies[in.Args[1]]
	case ir.OpReduce:
		return !slices.ContainsFunc(in.Args[len(in.Results):], b.isVarying) && !isOpen(in.Regions[0])
	}
	return in.Op.Has(ir.Pointwise | ir.ViewCopy)
}

func (b *batcher) noteLine(v *ir.Value, l line) bool {
	fits := func(n int64) bool { return math.MinInt32 <= n && n <= math.MaxInt32 }
	least, greatest := l.span(b.trips)
	isWord := v.Len() == 1 && (v.DType == tensor.I32 || v.DType == tensor.I64)
	isLine := isWord && fits(l.first) && fits(l.step) && fits(least) && fits(greatest)
	if isLine {
		b.lines[v] = l
	}
	return isLine
}

// lineOf also takes a constant for a line.
func (b *batcher) lineOf(v *ir.Value) (l line, ok bool) {
	if b.varies[v] {
		l, ok = b.lines[v]
		return l, ok
	}
	n, known := b.integer(v)
	return line{first: n}, known && v.DType.IsSigned() && n == int64(int32(n))
}

func (b *batcher) lineMadeBy(in *ir.Instr) (l line, ok bool) {
	x, xIsLine := b.lineOf(in.Args[0])
	y, yIsLine := b.lineOf(in.Args[len(in.Args)-1])
	switch in.Op {
	case ir.OpReshape, ir.OpBroadcast, ir.OpConvert:
		return x, xIsLine
	case ir.OpAdd:
		return line{x.first + y.first, x.step + y.step}, xIsLine && yIsLine
	case ir.OpSub:
		return line{x.first - y.first, x.step - y.step}, xIsLine && yIsLine
	case ir.OpSelect: // of an index that would count from the end if it were negative
		if tested := b.compared(in.Args[0], ir.LT, 0); tested != nil {
			index, isLine := b.lineOf(tested)
			least, _ := index.span(b.trips)
			return y, yIsLine && isLine && least >= 0
		}
	}
	return l, false
}

func (b *batcher) shape(each []int) []int { return slices.Concat([]int{b.trips}, each) }

func shifted(axes []int) []int {
	after := make([]int, len(axes))
	for i, axis := range axes {
		after[i] = axis + 1
	}
	return after
}

func prepended(n int, list []int) []int { return slices.Concat([]int{n}, list) }

// batch returns that of a known value.
func (b *batcher) batch(v *ir.Value) *ir.Value {
	if v.Is(ir.OpIota) { // which an argmax then need not read
		return b.emit(ir.OpIota, &ir.Iota{DType: v.DType, Shape: b.shape(v.Shape), Axis: v.Def.Attrs.(*ir.Iota).Axis + 1})
	}
	if !b.varies[v] {
		return b.broadcast(v, b.shape(v.Shape), shifted(ir.Axes(v.Rank())))
	}
	if b.batches[v] != nil {
		return b.batches[v]
	}
	if l, isLine := b.lines[v]; isLine {
		iterations := b.emit(ir.OpIota, &ir.Iota{DType: v.DType, Shape: []int{b.trips}})
		steps := b.emit(ir.OpMul, nil, iterations, b.number(v.DType, int(l.step)))
		b.batches[v] = b.reshape(b.emit(ir.OpAdd, nil, steps, b.number(v.DType, int(l.first))), b.shape(v.Shape))
	} else {
		b.batches[v] = b.batchOf(v.Def, v.Index)
	}
	return b.batches[v]
}

// batchOf returns the batch of one result of an instruction.
func (b *batcher) batchOf(in *ir.Instr, index int) *ir.Value {
	result := in.Results[index]
	switch in.Op {
	case ir.OpDynamicSlice:
		return b.windows(in)
	case ir.OpDot:
		return b.products(in)
	}
	args := slices.Clone(in.Args)
	for i, arg := range args {
		isShared := !b.varies[arg] && (in.Op == ir.OpGather || arg.Rank() == 0) && (in.Op != ir.OpReduce || i >= len(in.Results))
		if !isShared {
			args[i] = b.batch(arg)
		}
		if !isShared && in.Op.Has(ir.Pointwise) && arg.Rank() == 0 {
			args[i] = b.broadcast(args[i], b.shape(result.Shape), []int{0})
		}
	}
	regions := clones(in.Regions, copies{})
	return b.make(&ir.Instr{Op: in.Op, Attrs: b.batchedAttrs(in.Attrs), Args: args, Regions: regions, Loc: in.Loc})[index]
}

func (b *batcher) batchedAttrs(attrs any) any {
	switch a := attrs.(type) {
	case *ir.Shaped:
		return &ir.Shaped{Shape: b.shape(a.Shape)}
	case *ir.Broadcast:
		return &ir.Broadcast{Shape: b.shape(a.Shape), Axes: prepended(0, shifted(a.Axes))}
	case *ir.Transpose:
		return &ir.Transpose{Perm: prepended(0, shifted(a.Perm))}
	case *ir.Slice:
		return &ir.Slice{Start: prepended(0, a.Start), Limit: b.shape(a.Limit), Stride: prepended(1, a.Stride)}
	case *ir.Pad:
		return &ir.Pad{Low: prepended(0, a.Low), High: prepended(0, a.High), Interior: prepended(0, a.Interior)}
	case *ir.OnAxis:
		return &ir.OnAxis{Axis: a.Axis + 1}
	case *ir.OnAxes:
		return &ir.OnAxes{Axes: shifted(a.Axes)}
	case *ir.Gather:
		gather := *a
		gather.WindowAxes, gather.IndexBatch = shifted(a.WindowAxes), shifted(a.IndexBatch)
		gather.IndexAxis++
		return &gather
	}
	return attrs
}

// toFront makes an axis of x its first.
func (b *batcher) toFront(x *ir.Value, axis int) *ir.Value {
	return b.transpose(x, prepended(axis, ir.Axes(x.Rank(), []int{axis})))
}

func (b *batcher) products(in *ir.Instr) *ir.Value {
	dot, lhs, rhs := *in.Attrs.(*ir.Dot), in.Args[0], in.Args[1]
	place := len(dot.LhsBatch) // of the iterations in the result
	if !b.varies[lhs] {
		place = lhs.Rank() - len(dot.LhsContract)
	} else {
		lhs = b.batch(lhs)
		dot.LhsBatch, dot.LhsContract = shifted(dot.LhsBatch), shifted(dot.LhsContract)
	}
	if b.varies[rhs] {
		rhs = b.batch(rhs)
		dot.RhsBatch, dot.RhsContract = shifted(dot.RhsBatch), shifted(dot.RhsContract)
	}
	if b.varies[in.Args[0]] && b.varies[in.Args[1]] {
		dot.LhsBatch, dot.RhsBatch = prepended(0, dot.LhsBatch), prepended(0, dot.RhsBatch)
		place = 0
	}
	b.loc = in.Loc
	return b.toFront(b.again(in, &dot, lhs, rhs), place)
}

// A traversal is a block that visits adjacent indices of one axis of a tensor, one in each iteration.
type traversal struct {
	axis      int
	backwards bool
	// starts and shape describe the block that it covers in all.
	starts []*ir.Value
	shape  []int
}

func (b *batcher) traversal(whole, block []int, starts []*ir.Value) (t traversal, ok bool) {
	axis := slices.IndexFunc(starts, b.isVarying)
	if axis < 0 || slices.ContainsFunc(starts[axis+1:], b.isVarying) {
		return t, false
	}
	l, isLine := b.lines[starts[axis]]
	least, greatest := l.span(b.trips)
	if !isLine || l.step != 1 && l.step != -1 || block[axis] != 1 || least < 0 || greatest >= int64(whole[axis]) {
		return t, false
	}
	t = traversal{axis: axis, backwards: l.step < 0, starts: slices.Clone(starts), shape: slices.Clone(block)}
	t.starts[axis] = b.number(starts[axis].DType, int(least))
	t.shape[axis] = b.trips
	return t, true
}

// inOrder reverses the first axis of x if the traversal goes backwards.
func (b *batcher) inOrder(t traversal, x *ir.Value) *ir.Value {
	if !t.backwards {
		return x
	}
	return b.emit(ir.OpReverse, &ir.OnAxes{Axes: []int{0}}, x)
}

func (b *batcher) windows(in *ir.Instr) *ir.Value {
	x, starts, block := in.Args[0], in.Args[1:], in.Results[0].Shape
	b.loc = in.Loc
	if t, isTraversal := b.traversal(x.Shape, block, starts); isTraversal {
		covered := b.emit(ir.OpDynamicSlice, &ir.Shaped{Shape: t.shape}, append([]*ir.Value{x}, t.starts...)...)
		return b.reshape(b.inOrder(t, b.toFront(covered, t.axis)), b.shape(block))
	}
	gather := &ir.Gather{Indexing: ir.Indexing{WindowAxes: shifted(ir.Axes(x.Rank())), IndexAxis: 1}, WindowShape: block}
	var components []*ir.Value
	for axis, start := range starts {
		if block[axis] < x.Shape[axis] {
			gather.IndexMap = append(gather.IndexMap, axis)
			components = append(components, b.reshape(b.batch(start), []int{b.trips, 1}))
		}
	}
	return b.emit(ir.OpGather, gather, x, b.emit(ir.OpConcat, &ir.OnAxis{Axis: 1}, components...))
}
