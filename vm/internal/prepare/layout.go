package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// Layouts are chosen by moving transposes towards the results, where they meet and
// cancel. Convolution is channels-last, so a channels-first network arrives with a
// pair of transposes around each one, and leaves with one pair around the whole.

// sinkTranspose applies an op to what its operands are transposes of, and transposes the result.
func sinkTranspose(b *builder, in *ir.Instr) *ir.Value {
	if in.Op.Has(ir.Pointwise) {
		for _, arg := range in.Args {
			if arg.Is(ir.OpTranspose) && !b.constant[arg] {
				return b.beforeTranspose(in, in.Attrs, permOf(arg))
			}
		}
	}
	if len(in.Args) == 0 || !in.Args[0].Is(ir.OpTranspose) {
		return nil
	}
	perm := permOf(in.Args[0])
	inverse := ir.Inverse(perm)
	before := func(sizes ir.Sizes) ir.Sizes { return ir.Pick(sizes, inverse) }
	var attrs any
	switch in.Op {
	case ir.OpSlice:
		a := in.Attrs.(*ir.Slice)
		attrs = &ir.Slice{Start: before(a.Start), Limit: before(a.Limit), Stride: before(a.Stride)}
	case ir.OpPad:
		a := in.Attrs.(*ir.Pad)
		attrs = &ir.Pad{Low: before(a.Low), High: before(a.High), Interior: before(a.Interior)}
	case ir.OpConcat:
		attrs = &ir.OnAxis{Axis: perm[in.Attrs.(*ir.OnAxis).Axis]}
	case ir.OpReduceWindow:
		a := in.Attrs.(*ir.Window)
		if len(in.Args) != 2 || !slices.IsSorted(ir.Pick(perm, ir.WideAxes(a.Shape))) {
			return nil // the window's elements would be combined in another order
		}
		attrs = &ir.Window{Shape: before(a.Shape), Sliding: ir.Sliding{
			Strides: before(a.Strides), Low: before(a.Low), High: before(a.High),
			InputDilation: before(a.InputDilation), WindowDilation: before(a.WindowDilation),
		}}
	case ir.OpReduce:
		return b.reduceBeforeTranspose(in, perm)
	case ir.OpReshape:
		return b.reshapeBeforeTranspose(in, perm)
	default:
		return nil
	}
	return b.beforeTranspose(in, attrs, perm)
}

// beforeTranspose returns nil unless undoing perm on every operand is free.
func (b *builder) beforeTranspose(in *ir.Instr, attrs any, perm []int) *ir.Value {
	for _, arg := range in.Args {
		free := arg.Rank() == 0 || b.constant[arg] || arg.Is(ir.OpBroadcast) || arg.Is(ir.OpTranspose) && slices.Equal(permOf(arg), perm)
		if !free {
			return nil
		}
	}
	args := slices.Clone(in.Args)
	for i, arg := range args {
		if arg.Rank() > 0 {
			args[i] = b.transpose(arg, ir.Inverse(perm))
		}
	}
	return b.transpose(b.again(in, attrs, args...), perm)
}

func (b *builder) reduceBeforeTranspose(in *ir.Instr, perm []int) *ir.Value {
	if _, plain := in.Regions[0].PlainCombiner(); !plain {
		return nil
	}
	axes := in.Attrs.(*ir.OnAxes).Axes
	reduced := b.again(in, &ir.OnAxes{Axes: slices.Sorted(slices.Values(ir.Pick(perm, axes)))}, in.Args[0].Def.Args[0], in.Args[1])
	kept := ir.Pick(perm, ir.Axes(len(perm), axes))
	sorted := slices.Sorted(slices.Values(kept))
	for i, axis := range kept {
		kept[i] = slices.Index(sorted, axis)
	}
	return b.transpose(reduced, kept)
}

// reshapeBeforeTranspose moves a transpose past a reshape that splits axes, or that merges some which were neighbours
// before it. Any change of order among those stays behind, as in a shuffle of channels.
func (b *builder) reshapeBeforeTranspose(in *ir.Instr, perm []int) *ir.Value {
	x, shape := in.Args[0].Def.Args[0], in.Results[0].Shape
	groups := b.axisGroups(in.Args[0].Shape, shape)
	// byStart lists, at the first axis of x that a group has, the number of that group.
	byStart := slices.Repeat([]int{-1}, len(perm))
	for i, g := range groups {
		axes := ir.Pick(perm, g.from)
		if slices.Max(axes)-slices.Min(axes) >= len(axes) {
			return nil
		}
		byStart[slices.Min(axes)] = i
	}
	var within, resultAxes []int
	for _, i := range byStart {
		if i >= 0 {
			within = append(within, ir.Pick(perm, groups[i].from)...)
			resultAxes = append(resultAxes, groups[i].to...)
		}
	}
	if slices.IsSorted(resultAxes) {
		return nil
	}
	return b.transpose(b.reshape(b.transpose(x, within), ir.Pick(shape, resultAxes)), ir.Inverse(resultAxes))
}

// An axisGroup is some axes of a reshape's operand, and those of its result that hold the same elements.
type axisGroup struct{ from, to []int }

// axisGroups returns the smallest groups, or nil if the axes do not fall into any.
func (b *builder) axisGroups(from, to []int) (groups []axisGroup) {
	i, j := 0, 0
	for ; i < len(from) && j < len(to); i, j = i+1, j+1 {
		g := axisGroup{[]int{i}, []int{j}}
		for have, want := from[i], to[j]; have != want; {
			if _, isShort := b.z.Quotient(want, have); isShort && i+1 < len(from) {
				i++
				g.from = append(g.from, i)
				have = b.z.Mul(have, from[i])
			} else if j++; j < len(to) {
				g.to = append(g.to, j)
				want = b.z.Mul(want, to[j])
			} else {
				return nil
			}
		}
		groups = append(groups, g)
	}
	if i < len(from) || j < len(to) {
		return nil
	}
	return groups
}
