package prepare

import (
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel/cell"
)

// unrollElements takes apart the small tensors in loops, such as the state of an ODE, for which starting a
// kernel takes far longer than the work. They become scalars, or strips of four elements, which live in cells.
func unrollElements(b *builder) {
	u := &unroller{
		builder: b, clusters: clusters{},
		parts: map[*ir.Value][]element{}, data: map[*ir.Value][]byte{}, routes: map[string][]int32{},
	}
	if b.findClusters(u.clusters, b.root, false); len(u.clusters) == 0 {
		return
	}
	b.start(basics)
	u.rewrite(b.root, nil)
	hoist(b.root)
}

// An element is one of a value in the new code, counted in row-major order.
type element struct {
	of    *ir.Value
	index int
}

// An unroller knows each tensor that it has taken apart as a list of elements.
// Ops that only move elements make new lists, and no code. That comes when an element is needed in a cell or in memory.
type unroller struct {
	*builder
	clusters clusters
	parts    map[*ir.Value][]element
	// data holds the constants that have been looked into, and routes the moves that have been worked out.
	data   map[*ir.Value][]byte
	routes map[string][]int32
}

// rewrite gives the region its results in cells wherever the value in their place in like has a width.
func (u *unroller) rewrite(r *ir.Region, like []*ir.Value) {
	u.rebuild(r, false, u.visit, func() { r.Results = u.split(r.Results, like) })
}

func (u *unroller) visit(in *ir.Instr) {
	u.loc = in.Loc
	switch {
	case isControl(in):
		u.control(in)
	case len(in.Results) > 0 && u.clusters.width(in.Results[0]) > 0:
		for i, list := range u.unroll(in, u.clusters.width(in.Results[0])) {
			u.parts[in.Results[i]] = list
		}
	default:
		for v := range in.Uses() {
			if u.parts[v] != nil {
				u.replaced[v] = u.whole(v)
			}
		}
		u.builder.visit(in)
	}
}

// control makes several cells of each small tensor that a loop carries or a branch returns.
func (u *unroller) control(in *ir.Instr) {
	like := in.Results
	if in.Op == ir.OpWhile {
		condition, body := in.Regions[0], in.Regions[1]
		in.Args = u.split(in.Args, like)
		condition.Params, body.Params = u.join(condition.Params, like), u.join(body.Params, like)
		u.rewrite(condition, nil)
		u.rewrite(body, like)
	} else {
		in.Args = u.split(in.Args, nil)
		for _, branch := range in.Regions {
			u.rewrite(branch, like)
		}
	}
	in.Results = u.join(like, like)
	u.region.Body = append(u.region.Body, in)
}

func (u *unroller) widthAt(like []*ir.Value, i int) int {
	if like == nil {
		return 0
	}
	return u.clusters.width(like[i])
}

// split returns the cells of some values, and the others whole.
func (u *unroller) split(values, like []*ir.Value) (cells []*ir.Value) {
	for i, v := range values {
		width := u.widthAt(like, i)
		if width == 0 {
			cells = append(cells, u.whole(v))
			continue
		}
		for chunk := range slices.Chunk(u.elements(v), width) {
			cells = append(cells, u.filled(u.cell(chunk), cellShape(len(chunk))))
		}
	}
	return cells
}

// join returns parameters or results to take what split returns, and makes the given ones of them.
func (u *unroller) join(values, like []*ir.Value) (cells []*ir.Value) {
	for i, v := range values {
		width := u.widthAt(like, i)
		if width == 0 {
			cells = append(cells, v)
			continue
		}
		for first := 0; first < v.Len(); first += width {
			count := min(width, v.Len()-first)
			c := &ir.Value{Type: ir.TensorOf(v.DType, cellShape(count)...), Def: v.Def}
			cells = append(cells, c)
			u.parts[v] = append(u.parts[v], lanesOf(c, count)...)
		}
	}
	for i, c := range cells {
		c.Index = i
	}
	return cells
}

func cellShape(elements int) []int {
	if elements == 1 {
		return nil
	}
	return []int{cell.Lanes}
}

// lanesOf returns the first elements of v. A scalar stands for any number.
func lanesOf(v *ir.Value, count int) []element {
	list := make([]element, count)
	for i := range list {
		list[i] = element{v, i % v.Len()}
	}
	return list
}

// elements lists those of a value in the old code.
func (u *unroller) elements(v *ir.Value) []element {
	if list := u.parts[v]; list != nil {
		return list
	}
	return lanesOf(u.whole(v), v.Len())
}

// whole returns a value of the old code as one of the new.
func (u *unroller) whole(v *ir.Value) *ir.Value {
	list := u.parts[v]
	switch {
	case list == nil:
		return u.replaced.of([]*ir.Value{v})[0]
	case isRun(list) && list[0].of.Len() == len(list):
		return u.reshape(list[0].of, v.Shape)
	}
	var parts []*ir.Value
	for len(list) > 0 {
		count := 1
		if len(list) >= cell.Lanes && isRun(list[:cell.Lanes]) {
			count = cell.Lanes
		}
		parts = append(parts, u.reshape(u.cell(list[:count]), []int{count}))
		list = list[count:]
	}
	return u.reshape(u.emit(ir.OpConcat, &ir.OnAxis{}, parts...), v.Shape)
}

// isRun reports whether the elements are adjacent ones of one value.
func isRun(list []element) bool {
	for i, e := range list {
		if e != (element{list[0].of, list[0].index + i}) {
			return false
		}
	}
	return true
}

// cell returns a strip that starts with up to four elements, or a scalar if they are all the same.
// The lanes after them hold other elements of the program's, so that none drifts into slow subnormal numbers.
func (u *unroller) cell(list []element) *ir.Value {
	first := list[0]
	run := func(count int) *ir.Value {
		return u.section(u.reshape(first.of, []int{first.of.Len()}), 0, first.index, first.index+count)
	}
	isScalar := !slices.ContainsFunc(list, func(e element) bool { return e != first })
	padded := slices.Concat(list, slices.Repeat(list[len(list)-1:], cell.Lanes-len(list)))
	if isScalar {
		padded = padded[:1]
	}
	switch constant := u.constantOf(padded); {
	case constant != nil:
		return constant
	case isScalar && first.of.Len() == 1:
		return u.reshape(first.of, nil)
	case isScalar:
		return u.reshape(run(1), nil)
	case isRun(list) && first.index+cell.Lanes <= first.of.Len():
		return run(cell.Lanes)
	}
	parts := make([]*ir.Value, cell.Lanes)
	for i := range parts {
		parts[i] = u.reshape(u.cell(padded[i:i+1]), []int{1})
	}
	return u.emit(ir.OpConcat, &ir.OnAxis{}, parts...)
}

// constantOf returns a scalar or a strip of elements that are all known, and otherwise nil.
func (u *unroller) constantOf(list []element) *ir.Value {
	dtype := list[0].of.DType
	data := raw.Alloc(len(list) * dtype.Size())
	for i, e := range list {
		known := u.dataOf(e.of)
		if known == nil {
			return nil
		}
		copy(data[i*dtype.Size():], known[e.index*dtype.Size():][:dtype.Size()])
	}
	return u.tensor(ir.TensorOf(dtype, cellShape(len(list))...), ir.NewBlob(data))
}

func (u *unroller) dataOf(v *ir.Value) []byte {
	if u.constant[v] && u.data[v] == nil {
		u.data[v] = u.peek(v)
	}
	return u.data[v]
}
