package aten

import (
	"slices"
	"sync"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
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
	// compact says that the elements lie in row-major order without gaps, whatever the sizes.
	compact bool
	// overlaps says that two elements may have one address.
	overlaps bool
	// condition is set for a view that is a copy at some sizes.
	condition *condition
	// writes says whether the program has changed an owner.
	writes certainty
}

type certainty int

const (
	never certainty = iota
	perhaps
	surely
)

// A condition says when reshape or contiguous gives a view. It emits nothing until a write makes it matter.
type condition struct {
	holds func() ir.Size // 0 or 1
	order []int          // of the copy's axes in memory
}

// A view says how a tensor is seen through another.
type view struct {
	get func(base array) array
	// put returns base with the viewed elements replaced. It is nil if the view may see an element twice.
	put func(base, viewed array) array
	// restride returns the view's layout, given its base's, which it may change. It need not set the sizes.
	restride func(l layout, base array) layout
	// ordered says that the elements stay in order.
	ordered bool
}

// maxViewDepth bounds the work of one write. Models stack a dozen views at most.
const maxViewDepth = 1000

// own returns a tensor with memory of its own.
func own(x array, meta *pt2.TensorMeta) *alias {
	t := &alias{typ: x.Type, meta: meta, current: x}
	t.owner = t
	t.compact = slices.IsSorted(storedOrder(meta, x.Rank())) && !hasGaps(meta)
	return t
}

// through returns a view of t.
func (t *alias) through(v view) *alias {
	x := v.get(t.read())
	if t.depth >= maxViewDepth {
		x.B.Failf("views are stacked beyond the limit of %d", maxViewDepth)
	}
	return &alias{
		typ: x.Type, current: x, version: t.owner.version,
		owner: t.owner, parent: t, view: v, depth: t.depth + 1,
		compact: t.compact && v.ordered, overlaps: t.overlaps || v.put == nil,
	}
}

// onlyIf makes a new view a copy, with its axes in the given order, unless the condition holds.
func (t *alias) onlyIf(order []int, holds func() ir.Size) *alias {
	holds = sync.OnceValue(holds)
	t.condition = &condition{holds, order}
	if !t.isStatic() {
		return t
	}
	switch holds() {
	case zero:
		return own(t.current, denseMeta(t.typ.Shape, order))
	case one:
		t.condition = nil
	}
	return t
}

// contiguous returns a view of t if it is dense with its axes in that order, and otherwise a copy that is.
func (t *alias) contiguous(order []int) *alias {
	if t.compact && slices.IsSorted(order) {
		return t
	}
	dense := t.through(permuting(ir.Axes(t.typ.Rank()))).onlyIf(order, func() ir.Size { return t.layout().isDense(order) })
	dense.compact = slices.IsSorted(order)
	return dense
}

// isStatic reports whether t and all that it is a view of have static shapes.
func (t *alias) isStatic() bool { return t.typ.IsStatic() && (t.parent == nil || t.parent.isStatic()) }

// isOneNumber reports whether all the elements are known to have one address.
func (t *alias) isOneNumber() bool {
	if !t.isStatic() {
		return t.typ.IsStatic() && t.typ.Len() == 1
	}
	for axis, stride := range t.layout().strides {
		if stride != zero && t.typ.Shape[axis] != 1 {
			return false
		}
	}
	return true
}

// ifShared chooses by whether t is a view, as the program runs.
func (t *alias) ifShared(shared, copied array) array {
	if t.condition == nil {
		return shared
	}
	return integer(shared.B, t.condition.holds()).Ne(0).Where(shared, copied)
}

func (t *alias) read() array {
	if t.version != t.owner.version {
		t.current = conform(t.ifShared(t.view.get(t.parent.read()), t.current), t.typ)
		t.version = t.owner.version
	}
	return t.current
}

func (t *alias) write(x array) { t.update(x, surely) }

func (t *alias) update(x array, reaches certainty) {
	x = conform(x, t.typ)
	if t.parent == nil {
		t.current = x
		t.version++
		t.writes = max(t.writes, reaches)
		return
	}
	if t.condition != nil {
		reaches = perhaps
	}
	base := t.parent.read()
	t.parent.update(t.ifShared(t.view.replace(base, x), base), reaches)
	t.current = x
	if !t.overlaps { // else the write shows in other elements too
		t.version = t.owner.version
	}
}

// replace returns base with the viewed elements replaced.
func (v view) replace(base, viewed array) array {
	if v.put != nil {
		return v.put(base, viewed)
	}
	// Of the elements that share an address, those that were not written must not undo one that was.
	flat := base.Flat()
	positions := v.get(flat.Positions(0).Reshape(base.Sizes()...))
	positions = sameBits(v.get(base), viewed).Where(-1, positions)
	return flat.Scatter(flat.OnAxis(0, positions), viewed, lower.Replace).Reshape(base.Sizes()...)
}

func sameBits(x, y array) array {
	switch {
	case x.DType.IsComplex():
		return sameBits(x.Real(), y.Real()).And(sameBits(x.Imag(), y.Imag()))
	case x.DType.IsFloat():
		word := either(x.DType == tensor.F64, tensor.I64, tensor.I32)
		return x.Wide().Bitcast(word).Eq(y.Wide().Bitcast(word))
	}
	return x.Eq(y)
}

// reshaping is the view of any function that keeps the elements in order.
func reshaping(get func(array) array) view {
	return view{
		get:      get,
		put:      func(base, viewed array) array { return viewed.Reshape(base.Sizes()...) },
		restride: func(l layout, base array) layout { return l.viewedAs(get(base).Sizes()) },
		ordered:  true,
	}
}

func permuting(perm []int) view {
	return view{
		get: func(base array) array { return base.Permute(perm...) },
		put: func(_, viewed array) array { return viewed.Permute(ir.Inverse(perm)...) },
		restride: func(l layout, _ array) layout {
			l.strides = ir.Pick(l.strides, perm)
			return l
		},
		ordered: slices.IsSorted(perm),
	}
}
