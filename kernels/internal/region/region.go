// Package region recognizes the combiners of scatters and windows, so that the
// usual ones run as plain loops.
package region

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/tensor"
)

// Replace stands for the combiner that returns its second parameter.
const Replace ir.Op = 0xFFFF

var commutative = []ir.Op{ir.OpAdd, ir.OpMul, ir.OpMax, ir.OpMin, ir.OpAnd, ir.OpOr, ir.OpXor}

// Combiner is a region that takes accumulated values, then new ones, and returns their combination.
type Combiner struct {
	// Types and Sizes describe the elements of each result.
	Types []tensor.DType
	Sizes []int
	// Op and Loop are set if the region is one op, or Replace, on its two parameters.
	Op   ir.Op
	Loop kernel.Loop

	region  *ir.Region
	lanes   kernel.Lanes
	scatter simd.Scatter
}

// NewCombiner studies region i of an instruction.
func NewCombiner(isa kernel.ISA, op *kernel.Op, i int) *Combiner {
	r := op.Instr.Regions[i]
	c := &Combiner{region: r, lanes: op.Regions[i]}
	for _, result := range r.Results {
		c.Types, c.Sizes = append(c.Types, result.DType), append(c.Sizes, result.DType.Size())
	}
	if len(r.Results) > 1 {
		return c
	}
	switch def := r.Results[0].Def; {
	case r.Results[0] == r.Params[1]:
		size := c.Sizes[0]
		c.Op, c.Loop = Replace, func(dst, _, b, _ unsafe.Pointer, n int) { strided.Move(dst, b, n*size) }
	case def == nil || !def.Op.Has(ir.Pointwise):
	case slices.Equal(def.Args, r.Params),
		slices.Equal(def.Args, []*ir.Value{r.Params[1], r.Params[0]}) && slices.Contains(commutative, def.Op):
		c.setOp(isa, def.Op, def.Attrs)
	}
	return c
}

func (c *Combiner) setOp(isa kernel.ISA, op ir.Op, attrs any) {
	c.Op = op
	c.Loop = tile.Loop(isa, op, attrs, c.Types[0])
	c.scatter = simd.LookupScatter(isa, op, c.Types[0])
}

// Name says how the combiner runs, for a kernel's name.
func (c *Combiner) Name() string {
	switch {
	case c.Loop == nil:
		return "region"
	case c.Op == Replace:
		return "replace"
	}
	return c.Op.String()
}

// Apply combines n lanes. The results may be the very buffers of parameters.
func (c *Combiner) Apply(t *kernel.Thread, n int, params, results [][]byte) {
	if c.Loop != nil {
		c.Loop(raw.Pointer(results[0]), raw.Pointer(params[0]), raw.Pointer(params[1]), nil, n)
		return
	}
	mark := t.Mark()
	c.lanes(t, n, params, results)
	t.Release(mark)
}

// Rows combines rows of width elements of src into dst, in order. They start at the
// elements that from and to give. The combiner must have a Loop.
func (c *Combiner) Rows(dst, src []byte, to, from []int, width int) {
	switch size := c.Sizes[0]; {
	case c.scatter != nil:
		c.scatter(raw.Pointer(dst), raw.Pointer(src), raw.Pointer(to), raw.Pointer(from), len(to), width)
	case c.Op == Replace:
		strided.Transfer(raw.Pointer(dst), raw.Pointer(src), to, from, size, width*size)
	default:
		for i, offset := range to {
			row := strided.At(dst, offset*size)
			c.Loop(row, row, strided.At(src, from[i]*size), nil, width)
		}
	}
}

// Params returns scratch buffers for n lanes of each parameter.
func (c *Combiner) Params(t *kernel.Thread, n int) [][]byte {
	params := t.Buffers(2 * len(c.Sizes))
	for i := range params {
		params[i] = t.Scratch(n * c.Sizes[i%len(c.Sizes)])
	}
	return params
}

// Number is a type whose elements Combine takes one at a time, where vectors cannot help.
type Number interface {
	float32 | float64 | int32 | int64
}

// Scalar returns the one of four instances of a function, for f32, f64, i32 and
// i64, that may apply the combiner through Combine. If none may, it returns the zero F.
func Scalar[F any](c *Combiner, f32, f64, i32, i64 F) (chosen F) {
	wraps := c.Op == ir.OpAdd || c.Op == ir.OpMul
	if !wraps && c.Op != ir.OpMax && c.Op != ir.OpMin {
		return chosen
	}
	switch dtype := c.Types[0]; {
	case dtype == tensor.F32:
		return f32
	case dtype == tensor.F64:
		return f64
	case dtype == tensor.I32, dtype == tensor.U32 && wraps:
		return i32
	case dtype == tensor.I64, dtype == tensor.U64 && wraps:
		return i64
	}
	return chosen
}

// Combine applies an op that Scalar accepts.
func Combine[T Number](op ir.Op, x, y T) T {
	switch op {
	case ir.OpAdd:
		return x + y
	case ir.OpMul:
		return T(x * y) //nolint:unconvert // it keeps the product from fusing with a later sum
	case ir.OpMax:
		return max(x, y)
	}
	return min(x, y)
}
