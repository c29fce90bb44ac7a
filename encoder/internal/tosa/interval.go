package tosa

import (
	"iter"
	"math"
	"math/big"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// interval holds every value that the elements of an integer tensor can have, both ends included.
type interval struct{ low, high int64 }

var everything = interval{math.MinInt64, math.MaxInt64}

func point(n int64) interval { return interval{n, n} }

// inside reports whether r is known to lie within s. Everything stands for what exceeds int64 too.
func (r interval) inside(s interval) bool {
	return s.low <= r.low && r.high <= s.high && r != everything
}

func (r interval) union(s interval) interval { return interval{min(r.low, s.low), max(r.high, s.high)} }

// clipped moves the ends of r into s.
func (r interval) clipped(s interval) interval {
	return interval{min(max(r.low, s.low), s.high), min(max(r.high, s.low), s.high)}
}

// corners returns the interval of a function that is monotonic in each operand, or everything if that exceeds int64.
func corners(r, s interval, f func(result, x, y *big.Int) *big.Int) interval {
	hull := interval{math.MaxInt64, math.MinInt64}
	for _, x := range [...]int64{r.low, r.high} {
		for _, y := range [...]int64{s.low, s.high} {
			corner := f(new(big.Int), big.NewInt(x), big.NewInt(y))
			if !corner.IsInt64() {
				return everything
			}
			hull = hull.union(point(corner.Int64()))
		}
	}
	return hull
}

func (r interval) add(s interval) interval { return corners(r, s, (*big.Int).Add) }
func (r interval) sub(s interval) interval { return corners(r, s, (*big.Int).Sub) }
func (r interval) mul(s interval) interval { return corners(r, s, (*big.Int).Mul) }

func (r interval) shift(s interval, f func(result, x *big.Int, n uint) *big.Int) interval {
	if !s.inside(interval{0, 63}) {
		return everything
	}
	return corners(r, s, func(result, x, n *big.Int) *big.Int { return f(result, x, uint(n.Int64())) })
}

// interval returns the values that x can hold.
func (im *translator) interval(x array) interval { return im.intervalOf(x.Value) }

func (im *translator) intervalOf(v *ir.Value) interval {
	r, known := im.intervals[v]
	if !known {
		r = exactly(v.DType).limits()
		if v.DType == tensor.U64 { // which int64 cannot bound
			r = everything
		} else if v.Def != nil {
			if derived := im.derive(v.Def); derived.inside(r) { // or else it may wrap
				r = derived
			}
		}
		im.intervals[v] = r
	}
	return r
}

// bounded records that v is known to lie within r, wherever it is in scope.
func (im *translator) bounded(v *ir.Value, r interval) array {
	if !v.Is(ir.OpConstant) { // whose elements are read only if they matter
		im.intervals[v] = im.intervalOf(v).clipped(r)
	}
	return im.Array(v)
}

// derive returns the interval of an instruction's integer result, before it wraps.
func (im *translator) derive(in *ir.Instr) interval {
	arg := func(i int) interval { return im.intervalOf(in.Args[i]) }
	switch in.Op {
	case ir.OpConstant:
		return hull(elements(in.Results[0]))
	case ir.OpBroadcast, ir.OpReshape, ir.OpTranspose, ir.OpReverse, ir.OpSlice, ir.OpGather, ir.OpRequire:
		return arg(0)
	case ir.OpConvert:
		if !in.Args[0].DType.IsFloat() {
			return arg(0)
		}
	case ir.OpConcat, ir.OpPad:
		r := arg(0)
		for i := range in.Args {
			r = r.union(arg(i))
		}
		return r
	case ir.OpSelect:
		return arg(1).union(arg(2))
	case ir.OpAdd, ir.OpAddV2:
		return arg(0).add(arg(1))
	case ir.OpSub, ir.OpSubV2:
		return arg(0).sub(arg(1))
	case ir.OpMul:
		return arg(0).mul(arg(1))
	case ir.OpMax:
		return interval{max(arg(0).low, arg(1).low), max(arg(0).high, arg(1).high)}
	case ir.OpMin:
		return interval{min(arg(0).low, arg(1).low), min(arg(0).high, arg(1).high)}
	case ir.OpShiftLeft:
		return arg(0).shift(arg(1), (*big.Int).Lsh)
	case ir.OpShiftRightArithmetic:
		if in.Args[0].DType.IsSigned() {
			return arg(0).shift(arg(1), (*big.Int).Rsh)
		}
	case ir.OpAnd:
		if mask := arg(1); mask.low >= 0 {
			return interval{0, mask.high}
		}
	case ir.OpLeadingZeros:
		return interval{0, int64(in.Args[0].DType.Bits())}
	}
	return everything
}

// elements yields the numbered elements of an integer constant.
func elements(constant *ir.Value) iter.Seq2[int, int64] {
	data, _ := constant.Def.Attrs.(*ir.Constant).Data.Bytes() // an importer's blobs are in memory
	return func(yield func(int, int64) bool) {
		for i := range constant.Len() {
			if !yield(i, scalar.Int(constant.DType, scalar.Get(constant.DType, data, i))) {
				return
			}
		}
	}
}

// hull returns the least interval that holds the values.
func hull(values iter.Seq2[int, int64]) (r interval) {
	for i, n := range values {
		if i == 0 {
			r = point(n)
		}
		r = r.union(point(n))
	}
	return r
}

// composite wraps a lowering in a named composite, through which intervals pass.
func (im *translator) composite(name, attributes string, args []array, body func(args []array) array) array {
	var inner *ir.Value
	outer := im.Composite(name, attributes, lower.Values(args), func(params []*ir.Value) []*ir.Value {
		for i, p := range params {
			im.bounded(p, im.interval(args[i]))
		}
		inner = body(lower.Arrays(im.Builder, params)).Value
		return []*ir.Value{inner}
	})[0]
	return im.bounded(outer, im.intervalOf(inner))
}
