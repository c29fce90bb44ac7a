package aten

import (
	"cmp"
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

// These operators address the memory behind their operand.
var memoryOps = table{
	"as_strided": func(c *call) any {
		m := c.memory(c.alias(0))
		return m.vector.through(c.stridedView(m))
	},
	"as_strided_scatter": func(c *call) any {
		m := c.memory(c.alias(0))
		copied := m.vector.read()
		copied = c.stridedView(m).replace(copied, c.like(copied, "src"))
		return strided(copied, m.tensor.sizes, m.tensor.strides, c.SubSize(m.tensor.offset, m.start))
	},
	"resize_ resize_as_ resize resize_as": resize,
}

// memory is what can be reached of a tensor's storage.
type memory struct {
	// vector has the tensor's element type, and the order in which PyTorch stores the elements.
	vector *alias
	// start is where the vector begins in the storage, and tensor where the tensor lies there.
	start  ir.Size
	tensor layout
}

func (c *call) memory(t *alias) memory {
	root := c.root(t)
	c.noteAddressed(root)
	if root.parent == nil && hasGaps(root.meta) {
		c.Failf("expected a tensor that fills its memory, found one with sizes %v and strides %v", root.meta.Sizes, root.meta.Strides)
	}
	m := memory{tensor: t.layout(), start: root.layout().rescaled(root.typ.DType, t.typ.DType).offset}
	c.Need(!m.tensor.conjugated, "cannot address the memory of a conjugated view: call resolve_conj or resolve_neg first")
	order := storedOrder(root.meta, root.typ.Rank())
	if root.condition != nil {
		order = root.condition.order
		c.needAtMost(one, root.layout().isDense(order), "cannot address the memory of a tensor that these sizes make a view")
	}
	m.vector = root.through(permuting(order)).through(reshaping(array.Flat))
	if ratio := t.typ.DType.Size() / root.typ.DType.Size(); ratio > 1 {
		whole := c.MulSize(c.DivSize(m.vector.read().Dim(0), ir.Static(ratio)), ir.Static(ratio))
		m.vector = m.vector.through(block(0, zero, whole))
	}
	m.vector = m.vector.through(reinterpreting(t.typ.DType))
	return m
}

// root returns t's owner, or the nearest view on the way there that looked like a copy during export.
func (c *call) root(t *alias) *alias {
	for ; t.parent != nil; t = t.parent {
		if t.condition != nil && (t.meta == nil || looksFresh(t.meta, t.condition.order)) {
			break
		}
	}
	return t
}

// looksFresh reports whether a tensor started its storage, and filled it with its axes in that order.
func looksFresh(meta *pt2.TensorMeta, order []int) bool {
	if len(meta.Sizes) != len(order) || len(meta.Strides) != len(order) {
		return false
	}
	next := int64(1)
	for _, axis := range slices.Backward(order) {
		size, sizeKnown := meta.Sizes[axis].Example()
		stride, strideKnown := meta.Strides[axis].Example()
		if !sizeKnown || !strideKnown {
			break
		}
		if size > 1 && stride != next {
			return false
		}
		next *= size
	}
	return meta.Offset == pt2.SymInt{}
}

// stridedView is the view of a memory's vector that size, stride and storage_offset give.
func (c *call) stridedView(m memory) view {
	offset := m.tensor.offset
	if c.has("storage_offset") {
		offset = c.size("storage_offset")
	}
	return c.addressing(m, c.sizes("size"), c.sizes("stride"), offset)
}

// addressing checks that a layout lies in the memory, and returns its view.
func (im *importer) addressing(m memory, sizes, strides []ir.Size, offset ir.Size) view {
	im.Need(len(sizes) == len(strides), "expected as many strides as sizes, found %d and %d", len(strides), len(sizes))
	offset = im.SubSize(offset, m.start)
	if !slices.Contains(sizes, zero) {
		end := im.AddSize(offset, one)
		for axis, size := range sizes {
			im.needAtMost(zero, strides[axis], "the stride {1} is negative")
			end = im.AddSize(end, im.MulSize(im.SubSize(size, one), strides[axis]))
		}
		im.needAtMost(zero, offset, "the view starts at {1}, before its tensor")
		im.needAtMost(end, m.vector.read().Dim(0), "the view needs {0} elements, but its tensor has {1}")
	}
	return im.striding(sizes, strides, offset)
}

// striding is the view of a vector that has the given layout.
func (im *importer) striding(sizes, strides []ir.Size, offset ir.Size) view {
	v := view{
		get: func(vector array) array { return strided(vector, sizes, strides, offset) },
		restride: func(l layout, _ array) layout {
			l.offset = l.b.AddSize(l.offset, offset)
			l.strides = slices.Clone(strides)
			return l
		},
	}
	if slices.Equal(strides, denseStrides(im.Builder, sizes, ir.Axes(len(sizes)))) {
		v.put = func(vector, viewed array) array { return vector.WithBlock(0, offset, viewed.Flat()) }
	}
	return v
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

// resize is a view if the memory is known to be large enough. Otherwise it keeps the
// elements that are there, and adds zeros where PyTorch leaves them unset.
func resize(c *call) any {
	t, sizes := c.alias(0), c.sizes("size")
	if c.has("the_template") {
		sizes = c.tensor("the_template").Sizes()
	}
	inPlace := strings.HasSuffix(c.operator.base, "_")
	if !inPlace {
		t = own(t.read(), nil)
	}
	if t.typ.IsStatic() && slices.Equal(sizes, ir.Statics(t.typ.Shape...)) {
		return t
	}
	m := c.memory(t)
	vector, count := m.vector.read(), c.MulSize(sizes...)
	start := c.SubSize(m.tensor.offset, m.start)
	missing := c.SubSize(c.AddSize(start, count), vector.Dim(0))
	shaped := func(x array) array { return x.Reshape(sizes...) }
	if known := missing.Known(); known != ir.Dynamic && known <= 0 {
		return m.vector.through(block(0, start, count)).through(reshaping(shaped))
	}
	return shaped(vector.Pad(0, c.SubSize(zero, start), missing, 0))
}
