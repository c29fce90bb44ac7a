package prepare

import (
	"slices"
	"sort"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// raiseAttention finds
//
//	dot(weigh(dot(query, keys)), values)
//
// where weigh is any code on each row of scores by itself that has an exponential: a softmax, however it
// is spelled, with its scale and masks. As one op, its scores are never stored whole, and it need not read what a mask hides.
func raiseAttention(b *builder) {
	uses := map[*ir.Value]int{}
	for v := range (&ir.Instr{Regions: []*ir.Region{b.root}}).Uses() {
		uses[v]++
	}
	b.apply(after(one(func(b *builder, in *ir.Instr) *ir.Value {
		if in.Op != ir.OpDot || b.constant[in.Args[0]] || b.constant[in.Args[1]] || !in.Args[0].DType.IsFloat() {
			return nil
		}
		for side := range in.Args {
			if a, found := b.matchAttention(in, side, uses); found {
				return b.attention(a)
			}
		}
		return nil
	})))
}

// A rowProduct is a dot, seen as rows times matrices that some of the rows share.
type rowProduct struct {
	rows, matrices *ir.Value
	// rowAxes lists the axes of rows: the leading ones, then the contracted one.
	rowAxes []int
	// batch gives, for each leading axis, that of matrices, or -1.
	batch []int
	// depth and columns are the other two axes of matrices.
	depth, columns int
	// resultAxes lists the axes of the dot's result: the leading ones, then the columns.
	resultAxes []int
}

// asRowProduct views the dot so, with the operand on one side as the rows, and leading axes in the order of the result.
func asRowProduct(dot *ir.Instr, side int) (p rowProduct, ok bool) {
	a := dot.Attrs.(*ir.Dot)
	batch, contracted := [2][]int{a.LhsBatch, a.RhsBatch}, [2][]int{a.LhsContract, a.RhsContract}
	p.rows, p.matrices = dot.Args[side], dot.Args[1-side]
	free := ir.Axes(p.rows.Rank(), batch[side], contracted[side])
	columns := ir.Axes(p.matrices.Rank(), batch[1-side], contracted[1-side])
	if len(a.LhsContract) != 1 || len(columns) != 1 {
		return p, false
	}
	p.rowAxes = slices.Concat(batch[side], free, contracted[side])
	p.batch = slices.Concat(batch[1-side], slices.Repeat([]int{-1}, len(free)))
	p.depth, p.columns = contracted[1-side][0], columns[0]
	rank := len(p.rowAxes)
	column := [2]int{rank - 1, len(a.LhsBatch)}[side]
	p.resultAxes = append(ir.Axes(rank, []int{column}), column)
	return p, true
}

// reordered returns p with its leading axes in the order that one of its lists has them in want, which must end alike.
func (p rowProduct) reordered(list, want []int) (rowProduct, bool) {
	last := len(want) - 1
	order := ir.Pick(ir.Inverse(list), want)
	if order[last] != last {
		return p, false
	}
	p.rowAxes = ir.Pick(p.rowAxes, order)
	p.resultAxes = ir.Pick(p.resultAxes, order)
	p.batch = ir.Pick(p.batch, order[:last])
	return p, true
}

func (p rowProduct) leading() []int { return ir.Pick(p.rows.Shape, p.rowAxes[:len(p.batch)]) }

// untransposed returns what v is a transpose of, and which of its axes each one of v is.
func untransposed(v *ir.Value) (*ir.Value, []int) {
	if v.Is(ir.OpTranspose) {
		return v.Def.Args[0], permOf(v)
	}
	return v, ir.Axes(v.Rank())
}

// An attentionMatch is all that is needed to build the op.
type attentionMatch struct {
	scoring, mixing rowProduct
	*rowCode
	leading            []int
	keyAxes, valueAxes []int
	result             tensor.DType
}

func (b *builder) matchAttention(mix *ir.Instr, side int, uses map[*ir.Value]int) (a attentionMatch, ok bool) {
	weights, perm := untransposed(mix.Args[side])
	if a.mixing, ok = asRowProduct(mix, side); !ok {
		return a, false
	}
	if a.mixing, ok = a.mixing.reordered(a.mixing.rowAxes, ir.Inverse(perm)); !ok {
		return a, false
	}
	if a.rowCode, ok = b.matchRowCode(weights, uses); !ok {
		return a, false
	}
	scores, perm := untransposed(a.scores)
	for side := range scores.Def.Args {
		if a.scoring, ok = asRowProduct(scores.Def, side); ok {
			if a.scoring, ok = a.scoring.reordered(a.scoring.resultAxes, perm); ok {
				a.result = mix.Results[0].DType
				return a, b.chooseLeading(&a)
			}
		}
	}
	return a, false
}

// chooseLeading finds a shape for the leading axes that both products can take. Reshapes between them may have
// merged some. The one with the most axes comes first, since splitting an axis of a view costs nothing.
func (b *builder) chooseLeading(a *attentionMatch) bool {
	candidates := [][]int{a.reduced, a.scoring.leading(), a.mixing.leading()}
	sort.SliceStable(candidates, func(i, j int) bool { return len(ir.WideAxes(candidates[i])) > len(ir.WideAxes(candidates[j])) })
	fits := func(leading []int) bool {
		keyAxes, keysFit := b.batchAxes(a.scoring, leading)
		valueAxes, valuesFit := b.batchAxes(a.mixing, leading)
		if keysFit && valuesFit {
			a.leading, a.keyAxes, a.valueAxes = leading, keyAxes, valueAxes
		}
		return keysFit && valuesFit
	}
	if !slices.ContainsFunc(candidates, fits) {
		return false
	}
	// Keys that are repeated for groups of heads need no copy once each group has an axis.
	group := repeatCount(a.scoring.matrices)
	for _, axis := range slices.Backward(a.keyAxes) {
		if heads, exact := b.z.Quotient(a.leading[axis], group); exact && group > 1 && heads != 1 {
			fits(slices.Replace(slices.Clone(a.leading), axis, axis+1, heads, group))
			break
		}
	}
	return true
}

// batchAxes returns those axes of another leading shape along which a product's matrices differ.
func (b *builder) batchAxes(p rowProduct, leading []int) (axes []int, ok bool) {
	own, wide := p.leading(), ir.WideAxes(leading)
	for rest := ir.WideAxes(own); len(rest) > 0; {
		// Take a run of axes that are all batch axes or all not, and then the same elements of the other shape.
		isBatch, count := p.batch[rest[0]] >= 0, 1
		for ; len(rest) > 0 && p.batch[rest[0]] >= 0 == isBatch; rest = rest[1:] {
			count = b.z.Mul(count, own[rest[0]])
		}
		for ; count != 1; wide = wide[1:] {
			if len(wide) == 0 {
				return nil, false
			}
			if count, ok = b.z.Quotient(count, leading[wide[0]]); !ok {
				return nil, false
			}
			if isBatch {
				axes = append(axes, wide[0])
			}
		}
	}
	return axes, len(wide) == 0
}

// repeatCount returns how often a broadcast that lies under a reshape of v repeats its operand, or 1.
func repeatCount(v *ir.Value) int {
	isReshaped := false
	for v.Def != nil && v.Def.Op.Has(ir.ViewCopy) && !v.Is(ir.OpBroadcast) || isScaled(v) {
		isReshaped = isReshaped || v.Is(ir.OpReshape)
		v = v.Def.Args[0]
	}
	if isReshaped && v.Is(ir.OpBroadcast) {
		for _, axis := range slices.Backward(ir.Axes(v.Rank(), v.Def.Attrs.(*ir.Broadcast).Axes)) {
			if v.Shape[axis] > 1 {
				return v.Shape[axis]
			}
		}
	}
	return 1
}

func isScaled(v *ir.Value) bool {
	return v.Is(ir.OpMul) && v.DType == tensor.F32 && v.Rank() > 0 && v.Def.Args[1].Rank() == 0
}

// unscaled takes a scalar factor out from under the views of v. Scaling the query instead spares a pass over a whole cache.
func (b *builder) unscaled(v *ir.Value) (rest, scale *ir.Value) {
	switch {
	case isScaled(v):
		return v.Def.Args[0], v.Def.Args[1]
	case v.Def != nil && v.Def.Op.Has(ir.ViewCopy) && v.Def.Args[0].Rank() > 0:
		if rest, scale = b.unscaled(v.Def.Args[0]); scale != nil {
			return b.again(v.Def, v.Def.Attrs, rest), scale
		}
	}
	return v, nil
}

// attention builds the op, and returns its result as the second dot would have.
func (b *builder) attention(a attentionMatch) *ir.Value {
	query := a.scoring.rows
	keys, scale := b.unscaled(a.scoring.matrices)
	if scale != nil {
		query = b.emit(ir.OpMul, nil, query, scale)
	}
	args := []*ir.Value{
		b.regrouped(b.transpose(query, a.scoring.rowAxes), a.leading, 1),
		b.matrices(keys, a.scoring, ir.Pick(a.leading, a.keyAxes), a.scoring.columns, a.scoring.depth),
		b.matrices(a.mixing.matrices, a.mixing, ir.Pick(a.leading, a.valueAxes), a.mixing.depth, a.mixing.columns),
		b.visibleLengths(a.rowCode, a.leading),
	}
	for _, other := range a.others {
		if other.Rank() > 0 {
			other = b.regrouped(other, a.leading, 1)
		}
		args = append(args, other)
	}
	attrs := &ir.Attention{KeyAxes: a.keyAxes, ValueAxes: a.valueAxes, Result: a.result}
	mixed := b.make(&ir.Instr{Op: ir.OpAttention, Attrs: attrs, Args: args, Regions: []*ir.Region{a.weigh}, Loc: b.loc})[0]
	return b.transpose(b.regrouped(mixed, a.mixing.leading(), 1), ir.Inverse(a.mixing.resultAxes))
}

// matrices lays x out as [batch..., positions, features].
func (b *builder) matrices(x *ir.Value, p rowProduct, batch []int, positions, features int) *ir.Value {
	order := slices.DeleteFunc(slices.Clone(p.batch), func(axis int) bool { return axis < 0 })
	return b.regrouped(b.transpose(x, append(order, positions, features)), batch, 2)
}

// regrouped reshapes all but the last axes of x.
func (b *builder) regrouped(x *ir.Value, leading []int, kept int) *ir.Value {
	return b.reshape(x, slices.Concat(leading, x.Shape[x.Rank()-kept:]))
}
