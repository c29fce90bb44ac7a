package generate

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A loosener hides sizes of main until run time, without changing what it computes.
type loosener struct {
	*generator
	// shapes holds what the parameters' shapes were, and zero is a parameter that holds 0.
	shapes [][]int
	zero   *ir.Value
}

func (g *generator) loosen() {
	l := &loosener{generator: g, zero: g.input(tensor.Scalar(int64(0)))}
	for _, p := range g.main.Body.Params {
		l.shapes = append(l.shapes, p.Shape)
	}
	l.region(g.main.Body)
}

func (l *loosener) region(r *ir.Region) {
	for _, p := range r.Params {
		p.Shape = slices.Clone(p.Shape)
		for axis := range p.Shape {
			if l.oneIn(2) {
				p.Shape[axis] = ir.Dynamic
			}
		}
	}
	body, results := r.Body, r.Results
	r.Body = nil
	l.Fill(r, func([]*ir.Value) []*ir.Value {
		for _, in := range body {
			l.instruction(in)
			r.Body = append(r.Body, in)
		}
		return results
	})
}

func (l *loosener) instruction(in *ir.Instr) {
	if in.Op == ir.OpWhile || in.Op == ir.OpCase {
		for _, r := range in.Regions {
			l.region(r)
		}
	}
	if len(in.Sizes) == 0 && in.Op.Has(ir.DynamicOutputShape) && l.oneIn(2) {
		in.Attrs = ir.MapSizes(in.Attrs, func(size int) int {
			if l.oneIn(2) {
				return size
			}
			in.Sizes = append(in.Sizes, l.computed(size))
			return ir.Dynamic
		})
	}
	types, err := ir.Infer(in)
	if err != nil {
		panic(err)
	}
	for i, t := range types {
		if !l.oneIn(4) { // otherwise the declared sizes stay, to be checked as it runs
			in.Results[i].Type = t
		}
	}
}

// computed returns a register that holds size, taken from a shape, from data, or from a constant.
func (l *loosener) computed(size int) *ir.Value {
	for i, shape := range l.shapes {
		if axis := slices.Index(shape, size); axis >= 0 && !l.oneIn(4) {
			return l.Emit(ir.OpDim, &ir.OnAxis{Axis: axis}, l.main.Body.Params[i])
		}
	}
	n := l.SizeValue(ir.Static(size))
	if l.oneIn(4) {
		return l.Op(ir.OpAdd, l.zero, n)
	}
	return n
}
