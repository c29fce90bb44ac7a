package simplify

import (
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// Constants are folded at two moments. A scalar is folded at once, so that rewrites
// see it. A tensor waits until something that is not constant uses it, and is then
// computed whole, fused, without keeping the steps between.
//
// A value far larger than the constants it is made from, such as a mask, is
// cheaper to compute in each call than to keep and to read.
const (
	alwaysWorthKeeping = 1 << 20 // bytes
	maxGrowth          = 8
	// maxEagerOperand keeps a scalar that may turn out to be unused from costing much.
	maxEagerOperand = 1 << 12 // elements
)

// ScalarBlob returns one real element as a blob.
func ScalarBlob(dtype tensor.DType, bits uint64) *ir.Blob {
	data := raw.Alloc(dtype.Size())
	scalar.Put(dtype, data, 0, bits)
	return ir.NewBlob(data)
}

// Value returns the elements of v if they depend on constants alone, whether or not folding is on.
func (b *Builder) Value(v *ir.Value) *ir.Blob {
	switch {
	case !b.closed[v]:
		return nil
	case v.Is(ir.OpConstant):
		return v.Def.Attrs.(*ir.Constant).Data
	case b.known[v] == nil:
		r, _ := b.recipe(v)
		b.known[v] = b.Evaluate(r)
	}
	return b.known[v]
}

func (b *Builder) isClosed(in *ir.Instr) bool {
	return !slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return !b.closed[v] }) &&
		!slices.ContainsFunc(in.Regions, func(r *ir.Region) bool { return len(r.Captures()) > 0 })
}

// folded replaces a constant scalar by its value.
func (b *Builder) folded(results []*ir.Value) []*ir.Value {
	if !b.Fold || len(results) != 1 {
		return results
	}
	v := results[0]
	if !b.closed[v] || v.Len() != 1 || v.Is(ir.OpConstant) || v.Is(ir.OpBroadcast) ||
		slices.ContainsFunc(v.Def.Args, func(arg *ir.Value) bool { return arg.Len() > maxEagerOperand }) {
		return results
	}
	return []*ir.Value{b.Constant(v.Type, b.Value(v))}
}

func (b *Builder) precomputed(values []*ir.Value) []*ir.Value {
	if !b.Fold {
		return values
	}
	values = slices.Clone(values)
	for i, v := range values {
		values[i] = b.precompute(v)
	}
	return values
}

// precompute folds what lies under the views of v. The views cost nothing, and keep shared weights shared.
func (b *Builder) precompute(v *ir.Value) *ir.Value {
	if !b.closed[v] || v.Is(ir.OpConstant) || v.Is(ir.OpIota) {
		return v
	}
	if view := v.Def; view.Op.Has(ir.ViewCopy) {
		if under := b.precompute(view.Args[0]); under != view.Args[0] {
			return b.again(view, view.Attrs, under)
		}
		return v
	}
	if b.known[v] == nil {
		r, read := b.recipe(v)
		if v.ByteLen() > alwaysWorthKeeping && v.ByteLen()/maxGrowth > read {
			return v
		}
		b.known[v] = b.Evaluate(r)
	}
	return b.Constant(v.Type, b.known[v])
}

// recipe returns a region that computes the closed value v, and the bytes of the constants that it reads.
func (b *Builder) recipe(v *ir.Value) (r *ir.Region, read int) {
	r = &ir.Region{}
	copies := map[*ir.Value]*ir.Value{}
	var copyOf func(v *ir.Value) *ir.Value
	copyOf = func(v *ir.Value) *ir.Value {
		if copies[v] != nil {
			return copies[v]
		}
		in, originals := *v.Def, v.Def.Results
		if data := b.known[v]; data != nil {
			in = ir.Instr{Op: ir.OpConstant, Attrs: &ir.Constant{DType: v.DType, Shape: v.Shape, Data: data}}
			originals = []*ir.Value{v}
		}
		if in.Op == ir.OpConstant {
			read += v.ByteLen()
		}
		in.Args = slices.Clone(in.Args)
		for i, arg := range in.Args {
			in.Args[i] = copyOf(arg)
		}
		in.SetResults(ir.Types(originals))
		for i, original := range originals {
			copies[original] = in.Results[i]
		}
		r.Body = append(r.Body, &in)
		return copies[v]
	}
	r.Results = []*ir.Value{copyOf(v)}
	return r, read
}
