package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/vm/internal/symbolic"
)

// maxRowCodeDepth bounds the search from weights back to scores. Real softmaxes take about twenty steps.
const maxRowCodeDepth = 40

// rowCode is the code between the two products of attention, rewritten for a single row.
type rowCode struct {
	// scores is the first dot, or a transpose of it.
	scores *ir.Value
	// others are the operands that do not come from the scores. Each is a scalar or has an element for every score.
	others []*ir.Value
	weigh  *ir.Region
	// reduced is the leading shape that the scores have where they are reduced.
	reduced []int

	z               *symbolic.Algebra
	rows, positions int
	// inRow gives the value of weigh that stands for a tensor. It is a scalar if that is the same all along each row.
	inRow   map[*ir.Value]*ir.Value
	derived map[*ir.Value]bool
	uses    map[*ir.Value]int
}

// matchRowCode looks back from the weights of a product for the scores that they are made of.
func (b *builder) matchRowCode(weights *ir.Value, uses map[*ir.Value]int) (*rowCode, bool) {
	last := weights.Rank() - 1
	c := &rowCode{
		z: b.z, rows: b.z.Product(weights.Shape[:last]), positions: weights.Shape[last],
		inRow: map[*ir.Value]*ir.Value{}, derived: map[*ir.Value]bool{}, uses: map[*ir.Value]int{weights: 1},
	}
	if c.positions == 1 || !c.findScores(b, weights, 0) {
		return nil, false
	}
	c.weigh = ir.NewRegion(ir.TensorOf(c.scores.DType, c.positions))
	c.inRow[c.scores] = c.weigh.Params[0]
	result := c.translate(weights)
	c.weigh.Results = []*ir.Value{result}

	hasExp := slices.ContainsFunc(c.weigh.Body, func(in *ir.Instr) bool { return in.Op == ir.OpExp })
	if result == nil || result.Rank() == 0 || c.reduced == nil || !hasExp {
		return nil, false
	}
	// Scores or weights that are needed elsewhere have to be stored anyway.
	for v := range c.inRow {
		if c.derived[v] && c.uses[v] != uses[v] {
			return nil, false
		}
	}
	return c, true
}

// findScores reports whether v comes from the scores, which are the first suitable dot that it meets.
func (c *rowCode) findScores(b *builder, v *ir.Value, depth int) bool {
	if derived, seen := c.derived[v]; seen || v.Def == nil || depth == maxRowCodeDepth {
		return derived
	}
	derived := false
	switch under, _ := untransposed(v); {
	case under.Is(ir.OpDot):
		derived = c.scores == nil && c.isFull(v) && !b.constant[under.Def.Args[0]] && !b.constant[under.Def.Args[1]]
		if derived {
			c.scores = v
		}
	case v.Def.Op.Has(ir.Pointwise), v.Is(ir.OpReduce), v.Is(ir.OpReshape), v.Is(ir.OpBroadcast):
		for _, arg := range v.Def.Args {
			derived = c.findScores(b, arg, depth+1) || derived
		}
	}
	c.derived[v] = derived
	return derived
}

// isFull reports whether v has an element for every score, with the positions last.
func (c *rowCode) isFull(v *ir.Value) bool {
	last := v.Rank() - 1
	return last >= 0 && v.Shape[last] == c.positions && c.z.Product(v.Shape[:last]) == c.rows
}

// translate returns the value of weigh for v, or nil if v mixes rows.
func (c *rowCode) translate(v *ir.Value) *ir.Value {
	translated, seen := c.inRow[v]
	switch {
	case seen:
	case c.derived[v]:
		translated = c.translateInstr(v.Def)
	case v.Rank() == 0 || c.isFull(v):
		translated = &ir.Value{Type: ir.TensorOf(v.DType, v.Shape[max(v.Rank()-1, 0):]...), Index: len(c.weigh.Params)}
		c.weigh.Params = append(c.weigh.Params, translated)
		c.others = append(c.others, v)
	}
	c.inRow[v] = translated
	return translated
}

func (c *rowCode) translateInstr(in *ir.Instr) *ir.Value {
	args := make([]*ir.Value, len(in.Args))
	for i, arg := range in.Args {
		c.uses[arg]++
		if args[i] = c.translate(arg); args[i] == nil {
			return nil
		}
	}
	x, result := in.Args[0], in.Results[0]
	step := &ir.Instr{Op: in.Op, Attrs: in.Attrs, Args: args, Loc: in.Loc}
	switch in.Op {
	case ir.OpReshape, ir.OpBroadcast:
		if !c.keepsRows(in) {
			return nil
		}
		return args[0]
	case ir.OpReduce:
		_, isPlain := in.Regions[0].PlainCombiner()
		isAlongRows := slices.Equal(in.Attrs.(*ir.OnAxes).Axes, []int{x.Rank() - 1}) && args[0].Rank() == 1
		if !isPlain || !isAlongRows || c.derived[in.Args[1]] {
			return nil
		}
		c.reduced = append([]int{}, result.Shape...)
		step.Attrs = &ir.OnAxes{Axes: []int{0}}
		step.Regions = clones(in.Regions, copies{})
	}
	types, err := ir.InferWith(c.z, step)
	if err != nil {
		panic(err)
	}
	step.SetResults(types)
	c.weigh.Body = append(c.weigh.Body, step)
	return step.Results[0]
}

// keepsRows reports whether a reshape or a broadcast leaves each element in its row.
func (c *rowCode) keepsRows(in *ir.Instr) bool {
	x, result := in.Args[0], in.Results[0]
	count := c.z.Product(x.Shape)
	a, isBroadcast := in.Attrs.(*ir.Broadcast)
	switch {
	case isBroadcast && !slices.IsSorted(a.Axes):
		return false
	case count == c.z.Product(result.Shape):
		return count == c.rows || c.isFull(result)
	}
	return isBroadcast && count == c.rows && c.isFull(result) && !slices.Contains(a.Axes, result.Rank()-1)
}
