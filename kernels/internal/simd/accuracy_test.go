package simd

import (
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/fmath"
	"github.com/amber/amber/tensor"
)

var stride = flag.Uint64("stride", 10007, "test the accuracy of every stride-th f32; 1 takes minutes")

// A function has an error bound in units in the last place, for f32 and f64.
type function struct {
	op       ir.Op
	bound    float64
	wide     func(float64) float64
	scalar32 func(float32) float32
	scalar64 func(float64) float64
	// exact returns the function's value at x, given one that is near it.
	exact func(x, near *big.Float) *big.Float
}

var functions = []function{
	{ir.OpExp, 1, math.Exp, Exp32, Exp64, func(x, _ *big.Float) *big.Float { return plus(bigExpm1(x), 1) }},
	{ir.OpExpm1, 2, math.Expm1, Expm132, Expm164, func(x, _ *big.Float) *big.Float { return bigExpm1(x) }},
	{ir.OpLog, 1.5, math.Log, Log32, Log64, func(x, y *big.Float) *big.Float { return bigLog1p(plus(x, -1), y) }},
	{ir.OpLog1p, 1.5, math.Log1p, Log1p32, Log1p64, bigLog1p},
	{ir.OpTanh, 2.5, math.Tanh, Tanh32, Tanh64, func(x, _ *big.Float) *big.Float {
		e := bigExpm1(number().Add(x, x))
		return number().Quo(e, plus(e, 2))
	}},
	{ir.OpLogistic, 2.5, logistic, Logistic32, Logistic64, func(x, _ *big.Float) *big.Float {
		e := bigExpm1(x)
		return number().Quo(plus(e, 1), plus(e, 2))
	}},
	{op: ir.OpErf, bound: 2, wide: math.Erf, scalar32: Erf32, scalar64: Erf64, exact: bigErf},
	{op: ir.OpSin, bound: 2, wide: fmath.Sin},
	{op: ir.OpCos, bound: 2, wide: fmath.Cos},
	{op: ir.OpCbrt, bound: 0.501, wide: fmath.Cbrt, scalar32: Cbrt32},
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// number has the precision to add 1 to any f64.
func number() *big.Float                      { return new(big.Float).SetPrec(1200) }
func plus(x *big.Float, y float64) *big.Float { return number().Add(x, big.NewFloat(y)) }

// bigExpm1 sums the series for x/2²⁰, and doubles the argument twenty times.
func bigExpm1(x *big.Float) *big.Float {
	small, sum := number().SetMantExp(x, -20), number()
	for k := 12.0; k > 0; k-- {
		sum.Quo(sum.Mul(plus(sum, 1), small), big.NewFloat(k))
	}
	for range 20 {
		sum.Mul(sum, plus(sum, 2))
	}
	return sum
}

// bigLog1p takes one of Newton's steps from y, which doubles its correct digits.
func bigLog1p(x, y *big.Float) *big.Float {
	e := bigExpm1(y)
	step := number().Sub(x, e)
	return step.Add(y, step.Quo(step, plus(e, 1)))
}

// bigErf sums Taylor's series. From 7 on, erf is within 1e-22 of ±1.
func bigErf(x, _ *big.Float) *big.Float {
	size, _ := x.Float64()
	if math.Abs(size) > 7 {
		return big.NewFloat(math.Copysign(1, size))
	}
	term, _ := new(big.Float).SetPrec(200).SetString("1.12837916709551257389615890312154517") // 2/√π
	sum, square := new(big.Float).Set(term.Mul(term, x)), new(big.Float).SetPrec(200).Mul(x, x)
	for k := 1.0; k < 30+5*size*size; k++ {
		term.Quo(term.Mul(term, square), big.NewFloat(-k))
		sum.Add(sum, new(big.Float).Quo(term, big.NewFloat(2*k+1)))
	}
	return sum
}

// ulps32 returns the error of got. A zero, infinity or NaN must be met exactly.
func ulps32(want float64, got float32) float64 {
	rounded := float64(float32(want))
	switch {
	case math.IsNaN(want) || math.IsNaN(float64(got)):
		return choose(math.IsNaN(want) == math.IsNaN(float64(got)), 0, math.Inf(1))
	case want == 0 || math.IsInf(rounded, 0):
		return choose(math.Float64bits(rounded) == math.Float64bits(float64(got)), 0, math.Inf(1))
	}
	return math.Ldexp(math.Abs(float64(got)-want), 23-max(math.Ilogb(want), -126))
}

func signedEdges[T float32 | float64]() (all []T) {
	for _, x := range edges {
		all = append(all, T(x), T(-x))
	}
	return all
}

func TestAccuracyOfF32(t *testing.T) {
	for _, f := range functions {
		loop := Lookup(kernel.BestISA(), Key{Op: f.op, Type: tensor.F32})
		var worst float64
		var where float32
		in, out := signedEdges[float32](), make([]float32, 1024)
		for bits := uint64(0); len(in) > 0; {
			loop(raw.Pointer(out), raw.Pointer(in), nil, nil, len(in))
			for i, x := range in {
				if e := ulps32(f.wide(float64(x)), out[i]); e > worst {
					worst, where = e, x
				}
			}
			if f.scalar32 != nil {
				assert.Zero(t, ulps32(float64(out[0]), f.scalar32(in[0])), "%v(%g) alone", f.op, in[0])
			}
			for in = in[:0]; len(in) < len(out) && bits < 1<<32; bits += *stride {
				in = append(in, math.Float32frombits(uint32(bits)))
			}
		}
		t.Logf("%v: %.3f ULP at %g", f.op, worst, where)
		assert.LessOrEqual(t, worst, f.bound, "%v(%g)", f.op, where)
	}
}

func TestAccuracyOfF64(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, f := range functions {
		if f.scalar64 == nil {
			continue
		}
		inputs := signedEdges[float64]()
		for range 20_000_000 / *stride {
			inputs = append(inputs, math.Ldexp(r.NormFloat64(), choose(r.IntN(8) == 0, r.IntN(2100)-1075, r.IntN(14)-5)))
		}
		var worst, where float64
		for _, x := range inputs {
			got, isLog := f.scalar64(x), f.op == ir.OpLog || f.op == ir.OpLog1p
			if x == 0 || !(math.Abs(got) <= math.MaxFloat64) || !isLog && math.Abs(x) > 750 {
				assert.True(t, sameElement(tensor.F64, math.Float64bits(f.wide(x)), math.Float64bits(got)), "%v(%g) = %g", f.op, x, got)
				continue
			}
			want := f.exact(number().SetFloat64(x), number().SetFloat64(got))
			e, _ := number().SetMantExp(plus(want, -got), 53-max(want.MantExp(nil), -1021)).Float64()
			if math.Abs(e) > worst {
				worst, where = math.Abs(e), x
			}
		}
		t.Logf("%v: %.3f ULP at %g", f.op, worst, where)
		assert.LessOrEqual(t, worst, f.bound, "%v(%g)", f.op, where)
	}
}

// placesApart counts the f64 between two. A zero, infinity or NaN must be met exactly.
func placesApart(want, got float64) float64 {
	switch {
	case sameElement(tensor.F64, math.Float64bits(want), math.Float64bits(got)):
		return 0
	case want == 0 || !(math.Abs(want-got) < math.Inf(1)):
		return math.Inf(1)
	}
	return math.Abs(float64(int64(math.Float64bits(want) - math.Float64bits(got))))
}

func TestAccuracyOfF64Angles(t *testing.T) {
	r, in := rand.New(rand.NewPCG(5, 6)), signedEdges[float64]()
	for k := range 20000 {
		in = append(in, math.Ldexp(r.NormFloat64(), r.IntN(30)-5), float64(k)*math.Pi/2)
	}
	for op, bound := range map[ir.Op]float64{ir.OpSin: 2, ir.OpCos: 2, ir.OpTan: 3} {
		out := make([]float64, len(in))
		Lookup(kernel.BestISA(), Key{Op: op, Type: tensor.F64})(raw.Pointer(out), raw.Pointer(in), nil, nil, len(in))
		for i, x := range in {
			if placesApart(farFunction(op)(x), out[i]) > bound {
				t.Errorf("%v(%g) = %g", op, x, out[i])
			}
		}
	}
}

func TestAccuracyOfF64Pow(t *testing.T) {
	check := func(x, y float64) {
		if got := Pow64(x, y); placesApart(fmath.Pow(x, y), got) > 1 {
			t.Errorf("pow(%g, %g) = %g", x, y, got)
		}
	}
	for _, x := range signedEdges[float64]() {
		for _, y := range signedEdges[float64]() {
			check(x, y)
		}
	}
	r := rand.New(rand.NewPCG(7, 8))
	for range 20000 {
		x := math.Exp(math.Ldexp(r.NormFloat64(), r.IntN(12)-8))
		check(x, 300*r.NormFloat64()/math.Log(x))
	}
	for x := 2.0; x < 100; x++ {
		for y, power := 1.0, x; power < 1<<53; y, power = y+1, power*x {
			assert.Equal(t, power, Pow64(x, y))
		}
	}
}

func TestAccuracyOfPowAndAtan2(t *testing.T) {
	check := func(x, y float32) {
		if got := Pow32(x, y); ulps32(math.Pow(float64(x), float64(y)), got) > 0.501 {
			t.Errorf("pow(%g, %g) = %g", x, y, got)
		}
		if got := Angle32(x, y); ulps32(fmath.Atan2(float64(x), float64(y)), got) > 0.501 {
			t.Errorf("atan2(%g, %g) = %g", x, y, got)
		}
	}
	for _, x := range signedEdges[float32]() {
		for _, y := range signedEdges[float32]() {
			check(x, y)
		}
	}
	r := rand.New(rand.NewPCG(7, 8))
	for range 20000 {
		check(float32(math.Exp(3*r.NormFloat64())), float32(10*r.NormFloat64()))
	}
}

func TestExactValues(t *testing.T) {
	assert.Equal(t, []float32{1, 1, 1, -1, 1, -1, 1, 0.5, -1},
		[]float32{Exp32(0), nearCos32(0), Tanh32(9), Tanh32(-9), Erf32(4), Erf32(-4), Logistic32(18), Logistic32(0), Expm132(-18)})
}

func TestFMA32RoundsOnce(t *testing.T) {
	// Each product is so near half a place of c that f64 makes a tie of the sum.
	for _, c := range []float32{1 + 0x1p-23, 1 + 0x1p-22, -1 - 0x1p-23, 0x1p-127 + 0x1p-149} {
		place := math.Nextafter32(c, 2*c) - c
		for _, sign := range []float32{1, -1} {
			a, b := sign*(1+0x1p-23)*0x1p-30, place*0x1p29*(1-0x1p-23)
			assert.Equal(t, float32(exactFMA(tensor.F32, float64(a), float64(b), float64(c))), FMA32(a, b, c), "%g*%g + %g", a, b, c)
		}
	}
}
