package lower

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Exp2 returns 2 to the power x.
func Exp2(b *ir.Builder, x *ir.Value) *ir.Value {
	if x.DType.IsComplex() {
		return Of(b, x).To(tensor.C128).Mul(math.Ln2).Exp().To(x.DType).Value
	}
	wide := widened(b, x)
	return wide.Like(2).Pow(wide).To(x.DType).Value
}

// Log2 returns the logarithm to base 2, which is exact for a power of 2.
func Log2(b *ir.Builder, x *ir.Value) *ir.Value {
	if x.DType.IsComplex() {
		re, im := Of(b, x).Log().parts()
		return re.Mul(math.Log2E).plusI(im.Mul(math.Log2E)).Value
	}
	wide := widened(b, x)
	word, mantissa := tensor.I32, int64(1)<<23-1
	if wide.DType == tensor.F64 {
		word, mantissa = tensor.I64, 1<<52-1
	}
	bits := wide.Bitcast(word)
	isSubnormalPower := bits.And(bits.Sub(1)).Eq(0)
	logarithm := wide.Log().Mul(math.Log2E)
	return logarithm.unless(bits.And(mantissa).Eq(0).Or(isSubnormalPower), logarithm.Round()).To(x.DType).Value
}

// FMA returns x * y + z with one rounding, from ops that round each time. A subnormal f64 result may be rounded twice.
//
// A sum that is rounded to odd, with two bits to spare, rounds again as the exact one would:
// Boldo and Melquiond, "Emulation of FMA and correctly rounded sums", 2008.
func FMA(b *ir.Builder, x, y, z *ir.Value) *ir.Value {
	p, q := widenedPair(b, x, y)
	_, r := widenedPair(b, x, z)
	if x.DType != tensor.F64 { // the product is exact in f64
		return sumToOdd(p.To(tensor.F64).Mul(q.To(tensor.F64)), r.To(tensor.F64)).To(x.DType).Value
	}
	// Move the terms away from overflow and underflow, by way of the factor that has room.
	rough := p.Mul(q)
	swapped := p.Abs().Lt(q.Abs())
	large, small := swapped.Where(q, p), swapped.Where(p, q)
	const step = 0x1p200
	huge := rough.Abs().Gt(0x1p1000)
	tiny := rough.Abs().Lt(0x1p-900).And(r.Abs().Lt(0x1p-700))
	down, up := huge.Where(p.Like(1/step), 1), tiny.Where(p.Like(step), 1)
	scale := down.Mul(up)

	product, productError := exactProduct(large.Mul(down), small.Mul(up))
	sum, sumError := exactSum(r.Mul(scale), product)
	rest := sumToOdd(sumError, productError)
	exact := sum.Add(rest).unless(rest.Eq(0), sum).Div(scale)
	// Infinities make the errors NaN. A product that only overflows does not cancel an infinite addend.
	finiteFactors := p.Unary(ir.OpIsFinite).And(q.Unary(ir.OpIsFinite))
	return exact.unless(rest.IsNaN(), sum.Div(scale)).unless(finiteFactors.And(r.isInf()), r).Value
}

// exactSum returns the rounded sum, and what the rounding lost.
func exactSum(x, y Array) (sum, lost Array) {
	sum = x.Add(y)
	ofY := sum.Sub(x)
	return sum, x.Sub(sum.Sub(ofY)).Add(y.Sub(ofY))
}

// exactProduct is exactSum for a product of f64.
func exactProduct(x, y Array) (product, lost Array) {
	halves := func(v Array) (high, low Array) {
		const lowBits = 27
		high = v.Bitcast(tensor.I64).Add(1 << (lowBits - 1)).And(-1 << lowBits).Bitcast(tensor.F64)
		return high, v.Sub(high)
	}
	xHigh, xLow := halves(x)
	yHigh, yLow := halves(y)
	product = x.Mul(y)
	return product, xHigh.Mul(yHigh).Sub(product).Add(xHigh.Mul(yLow)).Add(xLow.Mul(yHigh)).Add(xLow.Mul(yLow))
}

// sumToOdd returns x + y in f64: exactly if it can, and else whichever neighbour has an odd last bit.
func sumToOdd(x, y Array) Array {
	sum, lost := exactSum(x, y)
	bits := sum.Bitcast(tensor.I64)
	truncated := bits.Sub(lost.Lt(0).Ne(sum.Lt(0)).To(tensor.I64))
	return sum.unless(lost.Abs().Gt(0), truncated.Or(1).Bitcast(tensor.F64))
}
