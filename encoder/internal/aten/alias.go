package aten

import (
	"cmp"
	"slices"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

// An alias is a PyTorch tensor: the owner of some memory, or a view of another
// alias. A write to a view is carried up to the owner as a new value, and the
// other views are taken afresh from that when they are next read.
type alias struct {
	typ     ir.Type
	meta    *pt2.TensorMeta // nil for a step that the graph does not name
	current array
	version int // of the owner, when current was computed; an owner's counts its writes

	owner, parent *alias
	view          view
	depth         int
}

// A view says how a tensor is seen through another.
type view struct {
	get func(base array) array
	// put returns base with the viewed elements replaced. If nil, they are found by viewing their positions.
	put func(base, viewed array) array
}

// maxViewDepth bounds the work of one write. Models stack a dozen views at most.
const maxViewDepth = 1000

// own returns a tensor with memory of its own.
func own(x array, meta *pt2.TensorMeta) *alias {
	t := &alias{typ: x.Type, meta: meta, current: x}
	t.owner = t
	return t
}

// through returns a view of t.
func (t *alias) through(v view) *alias {
	x := v.get(t.read())
	if t.depth >= maxViewDepth {
		x.B.Failf("views are stacked beyond the limit of %d", maxViewDepth)
	}
	return &alias{typ: x.Type, current: x, version: t.owner.version, owner: t.owner, parent: t, view: v, depth: t.depth + 1}
}

func (t *alias) written() bool { return t.owner.version > 0 }

func (t *alias) read() array {
	if t.version != t.owner.version {
		t.current, t.version = conform(t.view.get(t.parent.read()), t.typ), t.owner.version
	}
	return t.current
}

func (t *alias) write(x array) {
	x = conform(x, t.typ)
	if t.parent == nil {
		t.version++
	} else {
		t.parent.write(t.view.replace(t.parent.read(), x))
	}
	t.current, t.version = x, t.owner.version
}

func (v view) replace(base, viewed array) array {
	if v.put != nil {
		return v.put(base, viewed)
	}
	flat := base.Flat()
	positions := v.get(flat.Positions(0).Reshape(base.Sizes()...))
	return flat.Scatter(flat.OnAxis(0, positions), viewed, lower.Replace).Reshape(base.Sizes()...)
}

// reshaping is the view of any function that keeps the elements in order.
func reshaping(get func(array) array) view {
	return view{get, func(base, viewed array) array { return viewed.Reshape(base.Sizes()...) }}
}

func permuting(perm []int) view {
	return view{
		func(base array) array { return base.Permute(perm...) },
		func(_, viewed array) array { return viewed.Permute(ir.Inverse(perm)...) },
	}
}

// A run is a stretch of axes that steps evenly through memory.
type run struct{ size, stride int64 }

// runs describes the order in which a tensor visited memory when it was exported,
// innermost first. It is not known if a size depends on data.
func runs(meta *pt2.TensorMeta) (list []run, known bool) {
	if meta == nil || len(meta.Strides) != len(meta.Sizes) {
		return nil, false
	}
	for axis := len(meta.Sizes) - 1; axis >= 0; axis-- {
		size, sizeKnown := meta.Sizes[axis].Example()
		stride, strideKnown := meta.Strides[axis].Example()
		switch last := len(list) - 1; {
		case !sizeKnown || !strideKnown:
			return nil, false
		case size == 1:
		case last >= 0 && stride == list[last].size*list[last].stride:
			list[last].size *= size
		default:
			list = append(list, run{size, stride})
		}
	}
	return list, true
}

// viewOrCopy serves the operators, such as reshape and contiguous, that copy only
// if the strides force them to. A view visits memory in the order that its operand does.
func (c *call) viewOrCopy(t *alias) value {
	before, beforeKnown := runs(c.alias(0).meta)
	after, afterKnown := runs(c.resultMeta(0))
	if beforeKnown && afterKnown && !slices.Equal(before, after) {
		return t.read()
	}
	return t
}

// memory returns t's owner as a vector, in the order that PyTorch stores its elements.
func (c *call) memory(t *alias) *alias {
	owner := t.owner
	perm := ir.Axes(owner.typ.Rank())
	if meta := owner.meta; meta != nil && len(meta.Strides) == len(perm) {
		stride := func(axis int) int64 { n, _ := meta.Strides[axis].Example(); return n }
		slices.SortStableFunc(perm, func(i, j int) int { return cmp.Compare(stride(j), stride(i)) })
		stored, _ := runs(&pt2.TensorMeta{Sizes: ir.Pick(meta.Sizes, perm), Strides: ir.Pick(meta.Strides, perm)})
		if !slices.Contains(owner.typ.Shape, 0) && (len(stored) > 1 || len(stored) == 1 && stored[0].stride != 1) {
			c.Failf("expected a tensor that fills its memory, found one with sizes %v and strides %v", meta.Sizes, meta.Strides)
		}
	}
	return owner.through(permuting(perm)).through(reshaping(array.Flat))
}

// storageOffset returns the place of t's first element in its storage.
func (c *call) storageOffset(t *alias) ir.Size {
	switch {
	case t.meta != nil && t.meta.Offset.Expr == nil:
		return c.sizeOf(t.meta.Offset.Int)
	case t == t.owner:
		return zero
	}
	// Number the owner's memory, and see which numbers t's views pick.
	positions := own(integer(c.Builder, 0).Expand(t.owner.read().Sizes()...), t.owner.meta)
	memory := c.memory(positions)
	memory.write(memory.read().Positions(0))
	return c.SizeOf(t.viewOf(positions.read()).ReduceAll(ir.OpMin).Value)
}

// viewOf applies the views that lead to t to a stand-in for its owner.
func (t *alias) viewOf(owner array) array {
	if t.parent == nil {
		return owner
	}
	return t.view.get(t.parent.viewOf(owner))
}

// strided reads a vector as PyTorch's as_strided does.
func strided(memory array, sizes, strides []ir.Size, offset ir.Size) array {
	b := memory.B
	order := slices.DeleteFunc(ir.Axes(len(sizes)), func(axis int) bool { return sizes[axis] == one || strides[axis] == zero })
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(strides[j].Known(), strides[i].Known()) })
	dense, count := true, one
	for _, axis := range slices.Backward(order) {
		dense = dense && strides[axis] == count
		count = b.MulSize(count, sizes[axis])
	}
	switch {
	case slices.Contains(sizes, zero):
		return memory.Like(0).Expand(sizes...)
	case dense:
		block := memory.Narrow(0, offset, count).Reshape(ir.Pick(sizes, order)...)
		axes := slices.Sorted(slices.Values(order))
		for i, axis := range axes {
			axes[i] = slices.Index(order, axis)
		}
		slices.Sort(order)
		return lower.Of(b, b.Broadcast(block.Permute(axes...).Value, sizes, order))
	}
	positions := integer(b, offset).Expand(sizes...)
	for _, axis := range order {
		positions = positions.Add(positions.Positions(axis).Mul(strides[axis]))
	}
	return memory.Take(0, positions)
}
