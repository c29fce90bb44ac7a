package prepare

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// A score that has hiddenBias or less added to it counts as hidden. One that is replaced counts if the new value is at most hiddenScore.
const (
	hiddenBias  = -1e9
	hiddenScore = -1e4
)

// A mask is an operand of attention that hides positions.
type mask struct {
	operand *ir.Value
	// hidesIfTrue is for booleans. Floats hide by being very low.
	hidesIfTrue bool
}

// visibleLengths returns, for each query, one more than the last position that it can see.
// All the layers of a model have one mask, so they share this work.
func (b *builder) visibleLengths(c *rowCode, leading []int) *ir.Value {
	m, found := b.findMask(c)
	if !found {
		return b.filled(b.scalar(tensor.I32, math.MaxInt32), leading)
	}
	source, axes := m.operand, ir.Axes(m.operand.Rank())
	last := len(axes) - 1
	if source.Is(ir.OpBroadcast) && slices.Contains(source.Def.Attrs.(*ir.Broadcast).Axes, last) {
		source, axes = source.Def.Args[0], source.Def.Attrs.(*ir.Broadcast).Axes
	}
	along := slices.Index(axes, last)

	hidden := source
	if source.DType != tensor.Bool {
		limit := b.scalar(source.DType, scalar.FromFloat(source.DType, hiddenBias))
		hidden = b.emit(ir.OpCompare, &ir.Compare{Direction: ir.LE}, source, limit)
	} else if !m.hidesIfTrue {
		hidden = b.emit(ir.OpNot, nil, source)
	}
	zero := b.scalar(tensor.I32, 0)
	positions := b.emit(ir.OpIota, &ir.Iota{DType: tensor.I32, Shape: source.Shape, Axis: along})
	ends := b.emit(ir.OpSelect, nil, hidden, zero, b.emit(ir.OpAdd, nil, positions, b.scalar(tensor.I32, 1)))
	lengths := b.make(&ir.Instr{
		Op: ir.OpReduce, Attrs: &ir.OnAxes{Axes: []int{along}}, Args: []*ir.Value{ends, zero},
		Regions: []*ir.Region{ir.NewBuilder().Combiner(ir.OpMax, tensor.I32)}, Loc: b.loc,
	})[0]
	return b.reshape(b.broadcast(lengths, m.operand.Shape[:last], slices.Delete(slices.Clone(axes), along, along+1)), leading)
}

// findMask returns the last mask, if a softmax is all that follows it.
func (b *builder) findMask(c *rowCode) (m mask, found bool) {
	operand := func(v *ir.Value, rank int) *ir.Value {
		if v.Def == nil && v.Index > 0 && v.Rank() == rank {
			return c.others[v.Index-1]
		}
		return nil
	}
	isLow := func(v *ir.Value) bool {
		if v = operand(v, 0); v == nil {
			return false
		}
		bits, known := ir.SplatBits(v)
		return known && v.DType.IsFloat() && scalar.Float(v.DType, bits) <= hiddenScore
	}
	for i, in := range slices.Backward(c.weigh.Body) {
		switch {
		case in.Op == ir.OpSelect && (isLow(in.Args[1]) || isLow(in.Args[2])):
			m = mask{operand(in.Args[0], 1), isLow(in.Args[1])}
		case in.Op == ir.OpAdd && in.Args[0].DType.IsFloat() && in.Args[0].DType.Bits() >= 16:
			if m = (mask{operand: operand(in.Args[1], 1)}); m.operand == nil {
				m.operand = operand(in.Args[0], 1)
			}
		}
		if m.operand != nil {
			return m, ignoresHidden(c.weigh, i)
		}
	}
	return m, false
}

// ignoresHidden reports whether the code after a mask does the same for one hidden position as for many.
// That holds if they stay alike, and the only sums are of their exponentials, which are zero if their weights are.
func ignoresHidden(weigh *ir.Region, masking int) bool {
	alike := map[*ir.Value]bool{weigh.Body[masking].Results[0]: true}
	differs := func(v *ir.Value) bool { return v.Rank() > 0 && !alike[v] }
	for i, in := range weigh.Body {
		if in.Op != ir.OpReduce {
			alike[in.Results[0]] = i == masking || !slices.ContainsFunc(in.Args, differs)
			continue
		}
		term := in.Args[0]
		for term.Is(ir.OpConvert) {
			term = term.Def.Args[0]
		}
		op, _ := in.Regions[0].PlainCombiner()
		ignoresRepeats := op == ir.OpMax || op == ir.OpMin || op == ir.OpOr || op == ir.OpAnd
		if differs(in.Args[0]) || !ignoresRepeats && (op != ir.OpAdd || !term.Is(ir.OpExp)) {
			return false
		}
	}
	return alike[weigh.Results[0]]
}
