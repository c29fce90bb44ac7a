package prepare

import (
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// expand is the pass that no code can be planned without.
var expand = applying(withoutElements, numberedSize, inlineMap, one(unchecked))

// withoutElements disposes of empty tensors, so that no later pass has to reason about them.
func withoutElements(b *builder, in *ir.Instr) (results []*ir.Value) {
	switch {
	case in.Op == ir.OpConstant || len(in.Results) == 0 || b.effects.Of(in) != ir.Pure:
	case !slices.ContainsFunc(in.Results, hasElements):
		for _, v := range in.Results {
			results = append(results, b.empty(v.Type))
		}
	case in.Op == ir.OpReduce && !hasElements(in.Args[0]):
		for i, v := range in.Results {
			results = append(results, b.filled(in.Args[len(in.Results)+i], v.Shape))
		}
	case in.Op == ir.OpDynamicUpdateSlice && !hasElements(in.Args[1]):
		results = in.Args[:1]
	case in.Op == ir.OpConcat && slices.ContainsFunc(in.Args, isEmpty):
		results = []*ir.Value{b.again(in, in.Attrs, slices.DeleteFunc(slices.Clone(in.Args), isEmpty)...)}
	}
	return results
}

func isEmpty(v *ir.Value) bool     { return slices.Contains(v.Shape, 0) || v.DType.Size() == 0 }
func hasElements(v *ir.Value) bool { return !isEmpty(v) }

// empty returns a tensor without elements. Its other sizes may be symbolic, as no constant's can.
func (b *builder) empty(t ir.Type) *ir.Value {
	if t.IsStatic() {
		return b.tensor(t, ir.NewBlob(nil))
	}
	reshaped := &ir.Instr{Op: ir.OpReshape, Attrs: &ir.Shaped{Shape: t.Shape}, Loc: b.loc}
	reshaped.Args = []*ir.Value{b.empty(ir.TensorOf(t.DType, 0))}
	reshaped.SetResults([]ir.Type{t})
	b.region.Body = append(b.region.Body, reshaped) // the rules would only bring it back here
	return reshaped.Results[0]
}

// numberedSize makes a constant of a size that has turned out to be a number.
func numberedSize(b *builder, in *ir.Instr) []*ir.Value {
	if a, ok := in.Attrs.(*ir.SizeOf); ok && !ir.IsSymbolic(int(a.Size)) {
		return []*ir.Value{b.scalar(tensor.I64, uint64(a.Size))}
	}
	return nil
}

// inlineMap applies a region of pointwise ops to whole tensors.
func inlineMap(b *builder, in *ir.Instr) []*ir.Value {
	if in.Op != ir.OpMap || !isPointwise(in.Regions[0]) {
		return nil
	}
	return []*ir.Value{b.filled(b.onTensors(in.Regions[0], in.Args...)[0], in.Args[0].Shape)}
}

// onTensors applies a region of pointwise ops to tensors of one shape, or scalars. A result may be a scalar too.
func (b *builder) onTensors(r *ir.Region, args ...*ir.Value) []*ir.Value {
	values := copies{}
	values.define(r.Params, args)
	for _, step := range r.Body {
		values[step.Results[0]] = b.emit(step.Op, step.Attrs, values.of(step.Args)...)
	}
	return values.of(r.Results)
}

func isPointwise(r *ir.Region) bool {
	return !slices.ContainsFunc(r.Body, func(in *ir.Instr) bool {
		return in.Op != ir.OpConstant && !in.Op.Has(ir.Pointwise) || in.Results[0].Rank() != 0
	})
}

// plainArithmetic gives the op that wraps for each one that may trap instead.
var plainArithmetic = map[ir.Op]ir.Op{ir.OpAddV2: ir.OpAdd, ir.OpSubV2: ir.OpSub}

// unchecked turns trapping arithmetic into plain ops, which fuse, and a require.
func unchecked(b *builder, in *ir.Instr) *ir.Value {
	op, canTrap := plainArithmetic[in.Op]
	if !canTrap {
		return nil
	}
	x, y := in.Args[0], in.Args[1]
	result := b.emit(op, nil, x, y)
	if in.Attrs.(*ir.Arithmetic).Overflow == ir.Wrap || isEmpty(result) {
		return result
	}
	// A difference fits exactly when adding y back to it does.
	sum, addend, symbol := result, x, "+"
	if op == ir.OpSub {
		sum, addend, symbol = x, result, "-"
	}
	atLeast := &ir.Compare{Direction: ir.GE}
	var fits *ir.Value
	if x.DType.IsSigned() {
		signChanged := b.emit(ir.OpAnd, nil, b.emit(ir.OpXor, nil, sum, addend), b.emit(ir.OpXor, nil, sum, y))
		fits = b.emit(ir.OpCompare, atLeast, signChanged, b.scalar(x.DType, 0))
	} else {
		fits = b.emit(ir.OpCompare, atLeast, sum, y)
	}
	message := fmt.Sprintf("{0} %s {1} does not fit in %s", symbol, x.DType)
	return b.emit(ir.OpRequire, &ir.Require{Message: message}, result, fits, unbroadcast(x), unbroadcast(y))
}

// unbroadcast returns what v repeats, if require can repeat it instead.
func unbroadcast(v *ir.Value) *ir.Value {
	if v.Is(ir.OpBroadcast) {
		if source := v.Def.Args[0]; source.Rank() == 0 || slices.Equal(v.Def.Attrs.(*ir.Broadcast).Axes, ir.Axes(v.Rank())) {
			return source
		}
	}
	return v
}
