package optest

import (
	"pgregory.net/rapid"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// DTypes draws a type of each size, and of each route that kernels take.
var DTypes = rapid.SampledFrom([]tensor.DType{tensor.F32, tensor.I32, tensor.F64, tensor.U64, tensor.BF16, tensor.I8, tensor.C128})

// Combiner returns the region that applies a binary op.
func Combiner(op ir.Op, dtype tensor.DType) *ir.Region { return ir.NewBuilder().Combiner(op, dtype) }

// DrawCombiner returns a combiner and the types of its results, of which there are at most most.
// Several of them give away the order in which they are applied.
func DrawCombiner(t *rapid.T, most int) (*ir.Region, []tensor.DType) {
	dtype := DTypes.Draw(t, "dtype")
	dtypes := []tensor.DType{dtype}
	var body func(b *ir.Builder, p []*ir.Value) []*ir.Value
	switch kind := rapid.IntRange(0, 3+most).Draw(t, "combiner"); kind {
	case 0, 1, 2:
		return Combiner([]ir.Op{ir.OpAdd, ir.OpMax, ir.OpSub}[kind], dtype), dtypes
	case 3:
		body = func(_ *ir.Builder, p []*ir.Value) []*ir.Value { return p[1:] }
	case 4:
		body = func(b *ir.Builder, p []*ir.Value) []*ir.Value { return []*ir.Value{b.Op(ir.OpSub, p[1], p[0])} }
	default:
		dtypes = append(dtypes, tensor.I16)
		body = func(b *ir.Builder, p []*ir.Value) []*ir.Value {
			stays := b.Compare(ir.GE, p[1], p[3])
			return []*ir.Value{b.Select(stays, p[0], p[2]), b.Select(stays, p[1], p[3])}
		}
	}
	return Region(body, append(dtypes, dtypes...)...), dtypes
}
