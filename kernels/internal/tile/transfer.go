package tile

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/tensor"
)

// A layout holds the strides of a tile along the boxes of its rows and of its columns.
type layout [2][]int

func (c *compiler) boxes() [2][]axis { return [...][]axis{c.rows.box, c.cols.box} }

// layoutOfView appends to an empty layout.
func (c *compiler) layoutOfView(l layout, v *view) layout {
	for side, box := range c.boxes() {
		for _, a := range box {
			l[side] = append(l[side], v.stride(a))
		}
	}
	return l
}

func (c *compiler) layoutOf(r *register) (l layout) {
	steps := [2]int{r.pitch / r.size, min(int(r.extent&perColumn), 1)}
	for side, box := range c.boxes() {
		for i := range box {
			l[side] = append(l[side], steps[side]*count(box[i+1:]))
		}
	}
	return l
}

// asMatrix returns the strides between rows and between columns, if one of each describes the layout.
func (c *compiler) asMatrix(l layout) (steps [2]int, ok bool) {
	for side, box := range c.boxes() {
		if count(box) > 1 {
			steps[side] = l[side][len(box)-1]
		}
		for i, a := range box {
			if a.Size > 1 && l[side][i] != steps[side]*count(box[i+1:]) {
				return steps, false
			}
		}
	}
	return steps, true
}

// port returns the register of a view's tile, and whether loops can use it where it lies.
func (c *compiler) port(v *view, size int) (r *register, direct bool) {
	r = c.registers.put(register{operand: operand{cursor: (firstPort + len(c.m.ports)) * cursorSize}, size: size, invariant: true})
	c.m.ports = append(c.m.ports, use{v, size})
	for i, s := range [...]side{c.rows, c.cols} {
		moves := func(a axis) bool { return a.Size > 1 && v.stride(a) != 0 }
		if slices.ContainsFunc(s.box, moves) {
			r.extent |= perRow << i
		}
		if slices.ContainsFunc(s.outer, moves) || s.chunks > 1 && v.stride(s.box[0]) != 0 {
			r.invariant = false
		}
	}
	const perElement = 2 // for memory beyond L1
	c.m.work += perElement * c.elements(r.extent) * size / 4

	var room [2][4]int
	steps, regular := c.asMatrix(c.layoutOfView(layout{room[0][:0], room[1][:0]}, v))
	r.pitch = steps[0] * size
	switch r.extent {
	case single:
		return r, true
	case perRow:
		return r, regular && steps[0] == 1
	}
	return r, regular && steps[1] == 1 && (c.m.cols >= fewColumns || r.pitch == c.densePitch(r.extent, size))
}

func (c *compiler) load(v *view, size int) *register {
	r, direct := c.port(v, size)
	if direct {
		return r
	}
	return c.copy(c.newSlot(r.extent, size), nil, r, v)
}

// store writes r through a view. If it can, it has the step that computes r write there instead.
func (c *compiler) store(r *register, v *view) {
	to, direct := c.port(v, r.size)
	to.invariant = false
	if direct && r.extent == to.extent && r.slot && !r.pinned && !r.lasting {
		*r = *to
	} else {
		c.copy(to, v, r, nil)
	}
}

// move copies r to a slot of its own.
func (c *compiler) move(r *register) *register {
	return c.emit(instr{step: step{loop: mover(r.size), extent: r.extent}, dst: c.newSlot(r.extent, r.size), args: arguments{r}}, 1)
}

func mover(size int) kernel.Loop {
	return func(dst, src, _, _ unsafe.Pointer, n int) { strided.Move(dst, src, n*size) }
}

// expand repeats r to fill a greater extent.
func (c *compiler) expand(r *register, e extent) *register {
	if r.extent == e {
		return r
	}
	if r.expanded[e] == nil {
		r.expanded[e] = c.copy(c.newSlot(e, r.size), nil, r, nil)
	}
	return r.expanded[e]
}

// copy fills dst from src. A register that is a port comes with its view.
func (c *compiler) copy(dst *register, dstView *view, src *register, srcView *view) *register {
	in := instr{step: step{kind: copyBlock, extent: dst.extent}, dst: dst, args: arguments{src}}
	repeats := src.extent == single || src.extent == perRow && !c.prefersWholeTiles(src)
	if fill := c.fill(dst.size); fill != nil && repeats && dstView == nil && srcView == nil {
		in.kind, in.loop = applyLoop, fill
		return c.emit(in, 1)
	}
	layoutOf := func(r *register, v *view) layout {
		if v != nil {
			return c.layoutOfView(layout{}, v)
		}
		return c.layoutOf(r)
	}
	in.complete = func(s *step) { c.completeCopy(s, dst.size, layoutOf(dst, dstView), layoutOf(src, srcView)) }
	return c.emit(in, 4)
}

func (c *compiler) fill(size int) kernel.Loop {
	dtype := signedOfWidth[8*size]
	if dtype == 0 {
		return nil
	}
	return kernel.Loop(simd.Lookup(c.isa, simd.Key{Op: simd.OpFill, Type: dtype, Scalars: simd.ScalarA}))
}

func (c *compiler) completeCopy(s *step, size int, to, from layout) {
	if c.shuffles() && slices.ContainsFunc([]layout{to, from}, c.isFineGrained) {
		s.shuffle = simd.NewShuffle(c.isa, size, c.routes(s.extent, to, from))
	}
	dst, dstIsMatrix := c.asMatrix(to)
	src, srcIsMatrix := c.asMatrix(from)
	if dstIsMatrix && srcIsMatrix {
		s.block = strided.NewBlock(c.isa, size, dst, src)
		return
	}
	s.kind, s.boxes = copyBox, new([full + 1]*strided.Copy)
	for short := range full + 1 {
		var shape, dst, src []int
		for i, side := range [...]side{c.rows, c.cols} {
			if s.extent&(perRow<<i) == 0 {
				continue
			}
			box := side.box
			if short&(perRow<<i) != 0 {
				box = side.lastBox()
			}
			for _, a := range box {
				shape = append(shape, a.Size)
			}
			dst, src = append(dst, to[i]...), append(src, from[i]...)
		}
		s.boxes[short] = strided.New(c.isa, size, shape, dst, src)
	}
}

// shuffles reports whether copies are repeated enough to be worth planning as shuffles.
func (c *compiler) shuffles() bool { return !c.partial && c.rows.tiles()*c.cols.tiles() >= manyTiles }

// isFineGrained reports whether a layout has no long runs of adjacent elements.
func (c *compiler) isFineGrained(l layout) bool {
	return l[1][len(l[1])-1] != 1 || innermost(c.cols.box).Size < 2*fewColumns
}

// routes lists where each element of a tile goes.
func (c *compiler) routes(e extent, to, from layout) []simd.Route {
	routes := make([]simd.Route, 1, c.elements(e))
	for side, box := range slices.Backward([][]axis{c.rows.box, c.cols.box}) {
		for i, a := range slices.Backward(box) {
			for inner, k := routes, 1; k < a.Size && e&(perRow<<side) != 0; k++ {
				for _, r := range inner {
					routes = append(routes, simd.Route{To: r.To + k*to[side][i], From: r.From + k*from[side][i]})
				}
			}
		}
	}
	return routes
}

// index adds the number of a tile's first element to tables of the steps from there along the given sides.
func (c *compiler) index(dtype tensor.DType, v *view, sides extent) *register {
	r, _ := c.port(v, 1)
	size, varying := dtype.Size(), r.extent&sides
	r = &register{operand: operand{offset: r.cursor}, size: size, invariant: r.invariant} // the cursor itself
	for i, box := range c.boxes() {
		if e := perRow << i; varying&e != 0 {
			table := raw.Alloc(count(box) * size)
			for k := range count(box) {
				scalar.Put(dtype, table, k, uint64(offsetOf(v, box, k)))
			}
			r = c.sum(dtype, c.constant(e, size, table), r)
		}
	}
	return r
}

func (c *compiler) sum(dtype tensor.DType, x, y *register) *register {
	return c.apply(binaryLike(newNode(operation{dtype: dtype}), ir.OpAdd), arguments{x, y})
}

// offsetOf returns how many elements into the view lies index k of the axes, counted in row-major order.
func offsetOf(v *view, axes []axis, k int) (offset int) {
	for _, a := range slices.Backward(axes) {
		if k < a.Size {
			return offset + k*v.stride(a)
		}
		offset += k % a.Size * v.stride(a)
		k /= a.Size
	}
	return offset
}
