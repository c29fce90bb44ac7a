package gemm

import (
	"math"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/tensor"
)

// A rescaler does in one pass the dozen steps with which a quantized network
// brings its sums back to bytes. See [micro.Rescaling].
type rescaler struct {
	set *micro.Set
	// table is indexed by constant and then by column.
	table []int32
	cols  int
	// bySign is 1 if some column rounds negative products differently.
	bySign int
}

// run rescales a block of sums, some rows at a time so that they stay in L1. Strides count elements.
func (r *rescaler) run(dst, sums unsafe.Pointer, dstStride, stride, rows, col, cols int) {
	const fewestRows, stripSums = 8, 4 << 10
	height := max(stripSums/cols, fewestRows)
	job := micro.Rescaling{DstStride: dstStride, SumStride: 4 * stride, Cols: cols, Table: raw.Pointer(r.table[col:]), TableStride: 4 * r.cols, BySign: r.bySign}
	for row := 0; row < rows; row += height {
		job.Dst, job.Sums, job.Rows = unsafe.Add(dst, row*dstStride), unsafe.Add(sums, row*job.SumStride), min(height, rows-row)
		r.set.Rescale(&job)
	}
}

// matchRescaler returns the rescaler that computes a node of an epilogue, and that node. It returns nil if there is none.
func matchRescaler(isa kernel.ISA, epilogue *kernel.Program, layout Layout) (*rescaler, int) {
	c := newChain(epilogue, layout)
	c.at = slices.IndexFunc(c.Nodes, func(n kernel.Node) bool {
		return n.Kind == kernel.Apply && n.Op == ir.OpShiftRightArithmetic && n.DType == tensor.I64
	})
	if c.dtype != tensor.I32 || c.at < 0 || c.cols() > mostScaledCols {
		return nil, 0
	}
	r := &rescaler{set: micro.Lookup(isa, tensor.I32, tensor.I32), table: make([]int32, micro.RescaleRows*c.cols()), cols: c.cols()}
	if !r.matchScaling(c) || !r.matchNarrowing(c) {
		return nil, 0
	}
	// The sums themselves are gone once they are rescaled.
	if slices.ContainsFunc(startingAt(epilogue, c.at).Nodes[1:], func(n kernel.Node) bool { return n.Kind == kernel.Accumulated }) {
		return nil, 0
	}
	return r, c.at
}

func (r *rescaler) row(constant int) []int32 { return r.table[constant*r.cols:][:r.cols] }

// args returns the arguments of node i if it applies op and gives that type.
func (c *chain) args(i int, op ir.Op, dtype tensor.DType) []int {
	if n := &c.Nodes[i]; n.Kind == kernel.Apply && n.Op == op && n.DType == dtype {
		return n.Args
	}
	return nil
}

// integers returns a node's value in each column, if that is known now.
func (c *chain) integers(node *kernel.Node) []int64 {
	bits := c.constant(node)
	if bits == nil {
		return nil
	}
	values := make([]int64, c.cols())
	for col := range values {
		values[col] = scalar.Int(node.DType, bits[min(col, len(bits)-1)])
	}
	return values
}

// withConstant takes apart a node that applies a commutative op to a constant.
func (c *chain) withConstant(i int, op ir.Op, dtype tensor.DType) (other int, values []int64) {
	args := c.args(i, op, dtype)
	for side, arg := range args {
		if values := c.integers(&c.Nodes[arg]); values != nil {
			return args[1-side], values
		}
	}
	return i, nil
}

// roundings returns what a node adds where v is at least 0, and where it is negative.
func (c *chain) roundings(i, v int) (rounding, negative []int64) {
	choice := c.args(i, ir.OpSelect, tensor.I64)
	if choice == nil {
		rounding = c.integers(&c.Nodes[i])
		return rounding, rounding
	}
	test := c.args(choice[0], ir.OpCompare, tensor.Bool)
	if test == nil || test[0] != v || c.Nodes[choice[0]].Attrs.(*ir.Compare).Direction != ir.LT || !slices.Equal(c.constant(&c.Nodes[test[1]]), []uint64{0}) {
		return nil, nil
	}
	return c.integers(&c.Nodes[choice[2]]), c.integers(&c.Nodes[choice[1]])
}

// matchScaling looks back from the chain's shift for (i64(sum + bias) * multiplier + rounding) >> shift.
func (r *rescaler) matchScaling(c *chain) bool {
	shifted := c.args(c.at, ir.OpShiftRightArithmetic, tensor.I64)
	if shifted == nil {
		return false
	}
	terms, shifts := c.args(shifted[0], ir.OpAdd, tensor.I64), c.integers(&c.Nodes[shifted[1]])
	side := slices.IndexFunc(terms, func(term int) bool { return c.args(term, ir.OpMul, tensor.I64) != nil })
	if side < 0 || shifts == nil {
		return false
	}
	wide, multipliers := c.withConstant(terms[side], ir.OpMul, tensor.I64)
	v := c.args(wide, ir.OpConvert, tensor.I64)
	if v == nil {
		return false
	}
	sum, biases := c.withConstant(v[0], ir.OpAdd, tensor.I32)
	rounding, negative := c.roundings(terms[1-side], v[0])
	if sum != 0 || rounding == nil || negative == nil {
		return false
	}
	if !slices.Equal(rounding, negative) {
		r.bySign = 1
	}
	for col, bias := range biases {
		r.row(micro.RescaleBias)[col] = int32(bias)
	}
	for col, m := range multipliers {
		// The routine tests the sign of the product, and not of v.
		s := shifts[col]
		if s < 32 || s > 63 || m < 0 || m > math.MaxInt32 || m == 0 && rounding[col]>>s != negative[col]>>s {
			return false
		}
		for i, x := range []int64{m, rounding[col], rounding[col] >> 32, negative[col], negative[col] >> 32, s - 32} {
			r.row(micro.RescaleMultiplier + i)[col] = int32(x)
		}
	}
	return true
}

// matchNarrowing follows the chain from its shift through i32, a zero point and clamps, to bytes.
func (r *rescaler) matchNarrowing(c *chain) bool {
	if c.convert() != tensor.I32 {
		return false
	}
	if l := c.next(); l.op == ir.OpAdd && c.integers(l.other) != nil {
		for col, zero := range c.integers(l.other) {
			r.row(micro.RescaleZero)[col] = int32(zero)
		}
		c.advance()
	}
	low, high := c.foldClamps(math.MinInt32, math.MaxInt32)
	narrow := c.convert()
	if narrow != tensor.I8 && narrow != tensor.U8 {
		return false
	}
	if least, greatest := scalar.Range(narrow); least <= low && high <= int64(greatest) {
		low, high = c.foldClamps(low, high)
	}
	for col := range r.cols {
		r.row(micro.RescaleLow)[col], r.row(micro.RescaleHigh)[col] = int32(low), int32(high)
	}
	return true
}

// convert advances over a conversion and returns its type, or returns 0.
func (c *chain) convert() tensor.DType {
	if next := c.user[c.at]; next <= 0 || c.Nodes[next].Op != ir.OpConvert {
		return 0
	}
	c.advance()
	return c.Nodes[c.at].DType
}

// foldClamps advances over maxima and minima with single integers, and returns the range that remains of one given.
func (c *chain) foldClamps(low, high int64) (int64, int64) {
	for {
		l := c.next()
		bits := c.constant(l.other)
		if len(bits) != 1 || l.op != ir.OpMax && l.op != ir.OpMin {
			return low, high
		}
		if bound := scalar.Int(l.other.DType, bits[0]); l.op == ir.OpMax {
			low, high = max(low, bound), max(high, bound)
		} else {
			low, high = min(low, bound), min(high, bound)
		}
		c.advance()
	}
}
