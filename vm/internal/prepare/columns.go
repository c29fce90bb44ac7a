package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// maxColumns is the length up to which an axis is short.
const maxColumns = 8

// splitColumns gives a loop each column of a state with a short last axis by itself, if the loop makes it column by
// column. A batch of ODEs is such a loop. Lanes then run along the batch, and nothing is interleaved until the end.
func splitColumns(b *builder, loop *ir.Instr) []*ir.Value {
	if loop.Op != ir.OpWhile {
		return nil
	}
	condition, body := loop.Regions[0], loop.Regions[1]
	counts, seen := make([]int, len(loop.Results)), map[*ir.Value]bool{}
	for i, next := range body.Results {
		if counts[i] = 1; next.Rank() >= 2 && !isSmall(next) && isMadeOfColumns(next, seen) {
			counts[i] = next.Shape[next.Rank()-1]
		}
	}
	if allAre(1, counts) {
		return nil
	}
	split := func(state []*ir.Value) (parts []*ir.Value) {
		for i, v := range state {
			if counts[i] == 1 {
				parts = append(parts, v)
				continue
			}
			for k := range counts[i] {
				parts = append(parts, b.section(v, v.Rank()-1, k, k+1))
			}
		}
		return parts
	}
	join := func(parts []*ir.Value) (state []*ir.Value) {
		for _, count := range counts {
			v := parts[0]
			if count > 1 {
				v = b.emit(ir.OpConcat, &ir.OnAxis{Axis: v.Rank() - 1}, parts[:count:count]...)
			}
			state, parts = append(state, v), parts[count:]
		}
		return state
	}

	initial, rules := split(loop.Args), b.rules
	b.rules = append(slices.Clip(rules), one(byColumns))
	regions := []*ir.Region{
		b.newRegion(ir.Types(initial), func(parts []*ir.Value) []*ir.Value { return b.inline(condition, join(parts)) }),
		b.newRegion(ir.Types(initial), func(parts []*ir.Value) []*ir.Value { return split(b.inline(body, join(parts))) }),
	}
	b.rules = rules
	return join(b.make(&ir.Instr{Op: ir.OpWhile, Args: initial, Regions: regions, Loc: loop.Loc}))
}

// isStacked reports whether v joins a few tensors, each with one index of an axis.
func isStacked(v *ir.Value, axis int) bool {
	isJoined := v.Is(ir.OpConcat) && v.Def.Attrs.(*ir.OnAxis).Axis == axis
	return isJoined && len(v.Def.Args) == v.Shape[axis] && len(v.Def.Args) <= maxColumns
}

// isMadeOfColumns reports whether pointwise ops lead to v from a stack of columns. It keeps its answers in seen.
func isMadeOfColumns(v *ir.Value, seen map[*ir.Value]bool) bool {
	is, known := seen[v]
	if !known && v.Def != nil && v.Rank() > 0 {
		isSource := func(arg *ir.Value) bool { return isMadeOfColumns(arg, seen) }
		is = isStacked(v, v.Rank()-1) || v.Def.Op.Has(ir.Pointwise) && slices.ContainsFunc(v.Def.Args, isSource)
		seen[v] = is
	}
	return is
}

// byColumns applies a pointwise op to each column of a stack.
func byColumns(b *builder, in *ir.Instr) *ir.Value {
	result := in.Results[0]
	last := result.Rank() - 1
	hasColumns := func(arg *ir.Value) bool { return arg.Rank() > 0 && isStacked(arg, last) }
	if !in.Op.Has(ir.Pointwise) || last < 1 || !slices.ContainsFunc(in.Args, hasColumns) {
		return nil
	}
	columns := make([]*ir.Value, result.Shape[last])
	for k := range columns {
		args := slices.Clone(in.Args)
		for i, arg := range args {
			if arg.Rank() > 0 {
				args[i] = b.section(arg, last, k, k+1)
			}
		}
		columns[k] = b.again(in, in.Attrs, args...)
	}
	return b.emit(ir.OpConcat, &ir.OnAxis{Axis: last}, columns...)
}

// reduceStack combines tensors that were stacked only to be reduced, as in the minimum of three costs.
func reduceStack(b *builder, in *ir.Instr) *ir.Value {
	if in.Op != ir.OpReduce {
		return nil
	}
	op, isPlain := in.Regions[0].PlainCombiner()
	x, axes := in.Args[0], in.Attrs.(*ir.OnAxes).Axes
	sumsInF32 := x.DType.IsFloat() && x.DType.Size() < 4
	if !isPlain || len(axes) != 1 || !isStacked(x, axes[0]) || sumsInF32 {
		return nil
	}
	total, shape := in.Args[1], in.Results[0].Shape
	for _, part := range x.Def.Args {
		total = b.emit(op, nil, total, b.reshape(part, shape))
	}
	return total
}
