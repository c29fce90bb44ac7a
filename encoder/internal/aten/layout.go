package aten

import (
	"cmp"
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/aten/expr"
	"github.com/amber/amber/encoder/internal/aten/pt2"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A layout is where PyTorch keeps a tensor in memory, counted in elements. It decides whether reshape and
// contiguous copy, and what as_strided sees. Its truth values are sizes of 0 or 1, so that they are known
// now for static shapes, and computed as the program runs for others.
type layout struct {
	b              *ir.Builder
	sizes, strides []ir.Size
	offset         ir.Size
	// conjugated says that a complex tensor is conjugated as it is read, or an imaginary part negated.
	conjugated bool
}

// layout follows the views from the owner, whose layout export has recorded.
func (t *alias) layout() layout {
	if t.parent == nil {
		return recordedLayout(t.current, t.meta)
	}
	l := t.view.restride(t.parent.layout(), t.parent.current)
	l.sizes = t.current.Sizes()
	if t.condition == nil {
		return l
	}
	b, shared := l.b, t.condition.holds()
	for axis, copied := range denseStrides(b, l.sizes, t.condition.order) {
		l.strides[axis] = choose(b, shared, l.strides[axis], copied)
	}
	l.offset = choose(b, shared, l.offset, zero)
	return l
}

func recordedLayout(x array, meta *pt2.TensorMeta) layout {
	l := layout{b: x.B, sizes: x.Sizes()}
	if meta != nil && meta.Offset.Expr == nil {
		l.offset = limited(meta.Offset.Int)
	}
	if hasGaps(meta) && len(meta.Strides) == x.Rank() {
		l.strides = each(meta.Strides, func(stride pt2.SymInt) ir.Size { return limited(stride.Int) })
	} else {
		l.strides = denseStrides(x.B, l.sizes, storedOrder(meta, x.Rank()))
	}
	return l
}

// storedOrder returns the axes in the order that export found them in memory, outermost first.
func storedOrder(meta *pt2.TensorMeta, rank int) []int {
	order := ir.Axes(rank)
	if meta == nil || len(meta.Strides) != rank || len(meta.Sizes) != rank {
		return order
	}
	// An axis of size 1 has any stride, and so stays in its place.
	long := slices.DeleteFunc(ir.Axes(rank), func(axis int) bool { return meta.Sizes[axis] == pt2.SymInt{Int: 1} })
	strides := magnitudes(meta.Strides)
	sorted := slices.SortedStableFunc(slices.Values(long), func(i, j int) int { return cmp.Compare(strides[j], strides[i]) })
	for i, place := range long {
		order[place] = sorted[i]
	}
	return order
}

// magnitudes returns numbers that are in the order of the strides. A stride that depends on data had no
// value during export, so then every symbol counts as large.
func magnitudes(strides []pt2.SymInt) []float64 {
	unknown := slices.ContainsFunc(strides, func(stride pt2.SymInt) bool { _, known := stride.Example(); return !known })
	return each(strides, func(stride pt2.SymInt) float64 {
		if stride.Expr != nil && unknown {
			if e, err := expr.Parse(stride.Expr.Text); err == nil {
				return magnitude(e)
			}
		}
		n, _ := stride.Example()
		return float64(n)
	})
}

func magnitude(e *expr.Expr) float64 {
	const large = 1e6
	operands := each(e.Args, magnitude)
	switch {
	case e.Kind == expr.Int:
		return float64(e.Int)
	case len(operands) == 0:
		return large
	case e.Text == "pow" && len(operands) == 2:
		return math.Pow(operands[0], operands[1])
	case e.Text == "mul":
		product := 1.0
		for _, factor := range operands {
			product *= factor
		}
		return product
	}
	return slices.Max(operands)
}

// hasGaps reports whether export found a static tensor whose elements do not fill their memory once each.
func hasGaps(meta *pt2.TensorMeta) bool {
	if meta == nil || len(meta.Strides) != len(meta.Sizes) {
		return false
	}
	symbolic := func(n pt2.SymInt) bool { return n.Expr != nil }
	if slices.ContainsFunc(meta.Sizes, symbolic) || slices.ContainsFunc(meta.Strides, symbolic) {
		return false
	}
	next := int64(1)
	for _, axis := range slices.Backward(storedOrder(meta, len(meta.Sizes))) {
		size := meta.Sizes[axis].Int
		if size > 1 && meta.Strides[axis].Int != next {
			return !slices.Contains(meta.Sizes, pt2.SymInt{})
		}
		next *= size
	}
	return false
}

// denseMeta returns what export would record for a tensor that fills its memory with its axes in that order.
func denseMeta(shape, order []int) *pt2.TensorMeta {
	meta := &pt2.TensorMeta{Sizes: make([]pt2.SymInt, len(shape)), Strides: make([]pt2.SymInt, len(shape))}
	next := int64(1)
	for _, axis := range slices.Backward(order) {
		meta.Sizes[axis].Int = int64(shape[axis])
		meta.Strides[axis].Int = next
		next *= int64(shape[axis])
	}
	return meta
}

func denseStrides(b *ir.Builder, sizes []ir.Size, order []int) []ir.Size {
	strides, next := make([]ir.Size, len(sizes)), one
	for _, axis := range slices.Backward(order) {
		strides[axis] = next
		next = b.MulSize(next, sizes[axis])
	}
	return strides
}

// advanced returns the layout from position n of an axis on.
func (l layout) advanced(axis int, n ir.Size) layout {
	l.offset = l.b.AddSize(l.offset, l.b.MulSize(n, l.strides[axis]))
	return l
}

// isDense tells whether the elements fill their memory with the axes in that order.
func (l layout) isDense(order []int) ir.Size {
	b, faults := l.b, zero
	for axis, stride := range denseStrides(b, l.sizes, order) {
		faults = b.AddSize(faults, b.MulSize(differs(b, l.sizes[axis], one), differs(b, l.strides[axis], stride)))
	}
	return b.SubSize(one, b.MinSize(faults, one))
}

// canBeViewedAs tells whether another shape needs no copy: wherever the memory stops
// stepping evenly from one axis to the next, an axis of that shape must end too.
func (l layout) canBeViewedAs(sizes []ir.Size) ir.Size {
	b := l.b
	ends := append(denseStrides(b, sizes, ir.Axes(len(sizes))), one)
	faults, inside, even := zero, one, one
	for axis, size := range slices.Backward(l.sizes) {
		long := differs(b, size, one)
		fault := b.MulSize(long, differs(b, l.strides[axis], even))
		for _, end := range ends {
			fault = b.MulSize(fault, differs(b, inside, end))
		}
		faults = b.AddSize(faults, fault)
		inside = b.MulSize(inside, size)
		even = choose(b, long, b.MulSize(size, l.strides[axis]), even)
	}
	return b.SubSize(one, b.MinSize(faults, one))
}

// viewedAs returns the layout of a view with another shape. A stride is how far the next element on its axis lies.
func (l layout) viewedAs(sizes []ir.Size) layout {
	b := l.b
	l.strides = each(denseStrides(b, sizes, ir.Axes(len(sizes))), func(position ir.Size) ir.Size {
		distance := zero
		for axis, size := range slices.Backward(l.sizes) {
			size = b.MaxSize(size, one)
			outer := b.DivSize(position, size)
			distance = b.AddSize(distance, b.MulSize(b.SubSize(position, b.MulSize(outer, size)), l.strides[axis]))
			position = outer
		}
		return distance
	})
	return l
}

// rescaled returns the layout as counted in elements of another size.
func (l layout) rescaled(from, to tensor.DType) layout {
	scale := func(n ir.Size) ir.Size {
		return l.b.DivSize(l.b.MulSize(n, ir.Static(from.Size())), ir.Static(to.Size()))
	}
	l.strides = each(l.strides, scale)
	l.offset = scale(l.offset)
	return l
}

func differs(b *ir.Builder, x, y ir.Size) ir.Size {
	if x == y {
		return zero
	}
	return b.MinSize(b.MaxSize(b.SubSize(x, y), b.SubSize(y, x)), one)
}

func choose(b *ir.Builder, condition, yes, no ir.Size) ir.Size {
	switch condition {
	case zero:
		return no
	case one:
		return yes
	}
	return b.AddSize(no, b.MulSize(condition, b.SubSize(yes, no)))
}
