package prepare

import (
	"bytes"
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels"
	"github.com/amber/amber/tensor"
)

// Constants are folded at two moments. A scalar is folded at once, so that rules see it.
// A tensor waits for the fold pass, and is then computed whole, without keeping the steps between.
const (
	// SmallConstant is the size in bytes up to which a pass may look into a constant.
	SmallConstant = 16 << 10
	// A value far larger than the constants it is made from, such as a mask, is
	// cheaper to compute in each call than to keep and to read.
	alwaysWorthKeeping = 1 << 20 // bytes
	maxGrowth          = 8
	// maxEagerOperand keeps a scalar that may turn out to be unused from costing much.
	maxEagerOperand = 1 << 12 // elements
)

// fold replaces the constant tensors that other code uses by their values. It also does so for those that
// several others are computed from, so that no work is repeated. Views stay: they cost nothing, and keep shared weights shared.
func fold(b *builder) {
	b.wanted = map[*ir.Value]bool{}
	seen := map[*ir.Value]bool{}
	use := func(values []*ir.Value, byConstant bool) {
		for _, v := range values {
			if !b.constant[v] {
				continue
			}
			if under := underViews(v); !byConstant || seen[v] {
				b.wanted[under] = !under.Is(ir.OpIota)
			}
			seen[v] = true
		}
	}
	use(b.root.Results, false)
	for in := range b.root.All() {
		use(in.Args, len(in.Results) > 0 && b.constant[in.Results[0]])
		for _, r := range in.Regions {
			use(r.Results, false)
		}
	}
	b.apply(nil)
	b.wanted = nil
}

func underViews(v *ir.Value) *ir.Value {
	for v.Def != nil && v.Def.Op.Has(ir.ViewCopy) {
		v = v.Def.Args[0]
	}
	return v
}

// folded replaces those of an instruction's results that are due by their values.
func (b *builder) folded(results []*ir.Value) []*ir.Value {
	if b.KeepConstants || len(results) == 0 || !b.constant[results[0]] || results[0].Is(ir.OpConstant) {
		return results
	}
	results = slices.Clone(results)
	for i, v := range results {
		isLarge := func(arg *ir.Value) bool { return arg.Len() > maxEagerOperand }
		isEager := v.Len() == 1 && len(results) == 1 && !v.Is(ir.OpBroadcast) && !slices.ContainsFunc(v.Def.Args, isLarge)
		if isEager || b.wanted[v] && isWorthKeeping(v) {
			results[i] = b.tensor(v.Type, valueOf(v, b.Evaluate))
		}
	}
	return results
}

func isWorthKeeping(v *ir.Value) bool {
	if v.ByteLen() <= alwaysWorthKeeping {
		return true
	}
	read := 0
	for _, in := range recipe(v).Body {
		if in.Op == ir.OpConstant {
			read += in.Results[0].ByteLen()
		}
	}
	return v.ByteLen()/maxGrowth <= read
}

// valueOf computes a value that depends on constants alone.
func valueOf(v *ir.Value, evaluate func(*ir.Region) *ir.Blob) *ir.Blob {
	in := v.Def
	isComputed := func(arg *ir.Value) bool { return !arg.Is(ir.OpConstant) }
	switch {
	case in.Op == ir.OpConstant:
		return in.Attrs.(*ir.Constant).Data
	case v.Len() != 1 || slices.ContainsFunc(in.Args, isComputed):
	case in.Op == ir.OpReshape:
		return valueOf(in.Args[0], nil)
	case in.Op.Has(ir.Pointwise):
		// Models have thousands of these, which are not worth a plan each.
		var operands [3][]byte
		for i, arg := range in.Args {
			operands[i] = kernel.Bytes(valueOf(arg, nil))
		}
		result := raw.Alloc(v.ByteLen())
		loop := kernels.Loop(kernel.Portable, in.Op, in.Attrs, in.Args[len(in.Args)-1].DType)
		loop(raw.Pointer(result), raw.Pointer(operands[0]), raw.Pointer(operands[1]), raw.Pointer(operands[2]), 1)
		return ir.NewBlob(result)
	}
	return evaluate(recipe(v))
}

// recipe returns a region without parameters that computes v.
func recipe(v *ir.Value) *ir.Region {
	r, values := &ir.Region{}, copies{}
	isMissing := func(v *ir.Value) bool { return values[v] == nil }
	// The chain may be too long for recursion.
	for pending := []*ir.Value{v}; len(pending) > 0; {
		next := pending[len(pending)-1]
		if !isMissing(next) {
			pending = pending[:len(pending)-1]
		} else if i := slices.IndexFunc(next.Def.Args, isMissing); i >= 0 {
			pending = append(pending, next.Def.Args[i])
		} else {
			r.Body = append(r.Body, clone(next.Def, values))
		}
	}
	r.Results = []*ir.Value{values[v]}
	return r
}

// peek returns the elements of v if it is a small constant, and otherwise nil.
func (b *builder) peek(v *ir.Value) []byte {
	if b.KeepConstants || !b.constant[v] || v.ByteLen() > SmallConstant {
		return nil
	}
	return kernel.Bytes(valueOf(v, b.Evaluate))
}

// dropRequire removes a check that constants satisfy.
func dropRequire(b *builder, in *ir.Instr) *ir.Value {
	if in.Op != ir.OpRequire {
		return nil
	}
	condition := in.Args[1]
	if condition.Is(ir.OpBroadcast) && hasElements(condition) {
		condition = condition.Def.Args[0]
	}
	if known := b.peek(condition); isEmpty(condition) || known != nil && bytes.IndexByte(known, 0) < 0 {
		return in.Args[0]
	}
	return nil
}

func scalarBlob(dtype tensor.DType, bits uint64) *ir.Blob {
	data := raw.Alloc(dtype.Size())
	scalar.Put(dtype, data, 0, bits)
	return ir.NewBlob(data)
}
