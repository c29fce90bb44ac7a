package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// A stencil with periodic boundaries is written as rolls of one tensor, and each roll is a copy.
// One copy with a halo, which repeats the far edges around the tensor, makes them all slices.

const (
	// leastSizePerHalo keeps the halo a small part of each axis.
	leastSizePerHalo = 8
	// mostStencilAxes bounds the pieces of the copy, which has three along each.
	mostStencilAxes = 3
)

// A stencil is the rolls of one tensor.
type stencil struct {
	source *ir.Value
	halo   []int
	rolls  int
}

// A stencilPoint is a roll whose element i is element i + offsets of the stencil's source.
type stencilPoint struct {
	*stencil
	offsets []int
}

func shareHalos(b *builder) {
	points := findStencils(b.root)
	if len(points) == 0 {
		return
	}
	rule := one(func(b *builder, in *ir.Instr) *ir.Value {
		p, found := points[in.Results[0]]
		if !found || !p.paysOff() {
			return nil
		}
		source := []*ir.Value{p.source}
		b.substitute(source)
		x := b.withHalo(source[0], p.halo, 0)
		for axis, size := range p.source.Shape {
			if p.halo[axis] > 0 {
				start := p.halo[axis] + p.offsets[axis]
				x = b.section(x, axis, start, start+size)
			}
		}
		return x
	})
	b.apply(after(rule))
}

func findStencils(code *ir.Region) map[*ir.Value]stencilPoint {
	points, stencils := map[*ir.Value]stencilPoint{}, map[*ir.Value]*stencil{}
	for in := range code.All() {
		x, axis, offset := asRoll(in)
		if x == nil {
			continue
		}
		p, isRoll := points[x]
		if !isRoll {
			if stencils[x] == nil {
				stencils[x] = &stencil{source: x, halo: make([]int, x.Rank())}
			}
			p = stencilPoint{stencils[x], make([]int, x.Rank())}
		}
		p.offsets = slices.Clone(p.offsets)
		p.offsets[axis] += offset
		reach := max(p.offsets[axis], -p.offsets[axis])
		if reach*leastSizePerHalo <= x.Shape[axis] {
			p.halo[axis] = max(p.halo[axis], reach)
			p.rolls++
			points[in.Results[0]] = p
		}
	}
	return points
}

func (s *stencil) paysOff() bool {
	axes := slices.DeleteFunc(slices.Clone(s.halo), func(halo int) bool { return halo == 0 })
	return s.rolls > len(axes) && len(axes) <= mostStencilAxes
}

// asRoll matches concat(x[k:], x[:k]) along an axis of a fixed size. The offset is k, or k less that size if that is nearer.
func asRoll(in *ir.Instr) (x *ir.Value, axis, offset int) {
	if in.Op != ir.OpConcat || len(in.Args) != 2 || !in.Args[0].Is(ir.OpSlice) || !in.Args[1].Is(ir.OpSlice) {
		return nil, 0, 0
	}
	x, axis = in.Args[0].Def.Args[0], in.Attrs.(*ir.OnAxis).Axis
	tail, head := in.Args[0].Def.Attrs.(*ir.Slice), in.Args[1].Def.Attrs.(*ir.Slice)
	size, k := x.Shape[axis], tail.Start[axis]
	isWhole := in.Args[1].Def.Args[0] == x && x.Equal(in.Results[0].Type) && allAre(1, tail.Stride, head.Stride)
	if !isWhole || k <= 0 || size <= 0 || tail.Limit[axis] != size || head.Start[axis] != 0 || head.Limit[axis] != k {
		return nil, 0, 0
	}
	if 2*k > size {
		k -= size
	}
	return x, axis, k
}

// withHalo returns x between its own far edges, along each axis from the given one on.
func (b *builder) withHalo(x *ir.Value, halo []int, axis int) *ir.Value {
	switch {
	case axis == len(halo):
		return x
	case halo[axis] == 0:
		return b.withHalo(x, halo, axis+1)
	}
	size := x.Shape[axis]
	parts := []*ir.Value{b.section(x, axis, size-halo[axis], size), x, b.section(x, axis, 0, halo[axis])}
	for i, part := range parts {
		parts[i] = b.withHalo(part, halo, axis+1)
	}
	return b.emit(ir.OpConcat, &ir.OnAxis{Axis: axis}, parts...)
}
