package fmath

import (
	"hash/crc32"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/amber/amber/internal/base/raw"
)

// The known values were computed by mpmath, in 2400 bits.

func TestRealFunctionsRoundCorrectly(t *testing.T) {
	for i, c := range [][2]float64{
		{Sin(0.5), 0.479425538604203},
		{Sin(-3.141592653589793), -1.2246467991473532e-16},
		{Sin(1000000.0), -0.34999350217129294},
		{Sin(5.319372648326541e+255), 1.0},
		{Sin(1e-300), 1e-300},
		{Cos(-0.5), 0.8775825618903728},
		{Cos(1.5707963267948966), 6.123233995736766e-17},
		{Cos(1e+22), 0.523214785395139},
		{Cos(5.319372648326541e+255), -4.687165924254628e-19},
		{Tan(0.25), 0.25534192122103627},
		{Tan(1.5707963267948966), 1.633123935319537e+16},
		{Tan(-1e+300), -1.4214488238747245},
		{Cbrt(27.0), 3.0},
		{Cbrt(-2.0), -1.2599210498948732},
		{Cbrt(5e-324), 1.7031839360032603e-108},
		{Cbrt(1.7e+308), 5.539658256754465e+102},
		{Pow(2.0, 1000.0), 1.0715086071862673e+301},
		{Pow(-3.0, 5.0), -243.0},
		{Pow(10.0, -320.0), 1e-320},
		{Pow(1.0000001, 7000000000.0), 1.0141969717459648e+304},
		{Pow(0.3, 0.7), 0.4305116202499342},
		{Atan2(1.0, 3.0), 0.3217505543966422},
		{Atan2(-5.0, -0.1), -1.590793660768047},
		{Atan2(1e-310, 1e-309), 0.09966865249116154},
		{Atan2(1e+308, -1.5e+308), 2.5535900500422257},
		{Hypot(3e+307, 4e+307), 5e+307},
		{Hypot(3e-320, 4e-320), 5e-320},
		{Hypot(1.0, 0.001), 1.000000499999875},
	} {
		assert.Equal(t, c[1], c[0], "case %d", i)
	}
}

func TestComplexFunctionsAtExtremeArguments(t *testing.T) {
	for i, c := range [][2]complex128{
		{ComplexSqrt(complex(-1.7e+308, 1.7e+308)), complex(5.933645827121221e+153, 1.4325088230154573e+154)},
		{ComplexSqrt(complex(5e-324, -5e-324)), complex(2.4421097261308304e-162, -1.0115549693666347e-162)},
		{ComplexRsqrt(complex(-3.0, 1e-05)), complex(9.62250448642694e-07, -0.5773502691872201)},
		{ComplexCbrt(complex(-8.0, 1e-09)), complex(1.0000000000721687, 1.7320508075272105)},
		{ComplexExp(complex(710.0, 1.3)), complex(5.975909831017166e+307, math.Inf(1))},
		{ComplexExp(complex(1000.0, 1e-300)), complex(math.Inf(1), 1.970071114017047e+134)},
		{ComplexExpm1(complex(1e-12, -1e-07)), complex(9.95000000000495e-13, -1.0000000000009983e-07)},
		{ComplexLog(complex(0.6, 0.8)), complex(2.2204460492503132e-17, 0.9272952180016123)},
		{ComplexLog(complex(1.7e+308, 1.7e+308)), complex(710.0734104835083, 0.7853981633974483)},
		{ComplexLog(complex(1.0, 1e-100)), complex(5e-201, 1e-100)},
		{ComplexLog1p(complex(-5e-11, 1e-05)), complex(1.2500063586955257e-21, 1.0000000000166668e-05)},
		{ComplexLog1p(complex(-1.0, 1e-200)), complex(-460.51701859880916, 1.5707963267948966)},
		{ComplexSin(complex(0.001, 712.0)), complex(8.253554950350519e+305, math.Inf(1))},
		{ComplexSin(complex(2.0, -1e-09)), complex(0.9092974268256817, 4.161468365471424e-10)},
		{ComplexCos(complex(4.0, -3.0)), complex(-6.580663040551157, -7.581552742746545)},
		{ComplexTan(complex(1.5707963267948966, 1e-20)), complex(1.6331238917625912e+16, 2667093716979.68)},
		{ComplexTanh(complex(-300.0, 1.0)), complex(-1.0, 4.819997531428952e-261)},
		{ComplexTanh(complex(0.1, 2.0)), complex(0.5494631300380571, -2.065378584277949)},
	} {
		for _, part := range [][2]float64{{real(c[0]), real(c[1])}, {imag(c[0]), imag(c[1])}} {
			assert.InDelta(t, 0, int64(math.Float64bits(part[0])-math.Float64bits(part[1])), 2, "case %d: got %v", i, c[0])
		}
	}
}

var specials = []float64{0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1), math.NaN()}

func assertSame(t *testing.T, want, got float64, where ...any) {
	t.Helper()
	if want != 0 && isFinite(want) {
		assert.InEpsilon(t, want, got, 1e-15, "%v", where)
	} else if !math.IsNaN(want) || !math.IsNaN(got) {
		assert.Equal(t, math.Float64bits(want), math.Float64bits(got), "%v", where)
	}
}

func TestSpecialValuesAreThoseOfC(t *testing.T) {
	for _, x := range specials {
		for name, f := range map[string][2]func(float64) float64{
			"sin": {math.Sin, Sin}, "cos": {math.Cos, Cos}, "tan": {math.Tan, Tan}, "cbrt": {math.Cbrt, Cbrt},
		} {
			assertSame(t, f[0](x), f[1](x), name, x)
		}
		for _, y := range specials {
			for name, f := range map[string][2]func(x, y float64) float64{
				"pow": {math.Pow, Pow}, "atan2": {math.Atan2, Atan2}, "hypot": {math.Hypot, Hypot}, "rem": {math.Mod, Rem},
			} {
				assertSame(t, f[0](x, y), f[1](x, y), name, x, y)
			}
			z := complex(x, y)
			assertSame(t, real(cmplx.Log(z)), real(ComplexLog(z)), "log", z)
			assertSame(t, real(cmplx.Sqrt(z)), real(ComplexSqrt(z)), "sqrt", z)
		}
	}
}

func TestBitsAreTheSameOnEveryArchitecture(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() float64 { return math.Ldexp(float64(random.Int64()>>10-1<<52), random.IntN(16)-62) }
	var results []float64
	for range 2000 {
		x, y := draw(), draw()
		results = append(results, Sin(x), Cos(x*0x1p60), Tan(x), Cbrt(x), Pow(math.Abs(x), y), Atan2(x, y), Rem(x, y))
		z, w := complex(x, y), complex(draw(), draw())
		for _, r := range []complex128{
			ComplexMul(z, w), ComplexDiv(z, w), ComplexPow(z, w), ComplexAtan2(z, w), ComplexSign(z), ComplexRsqrt(z), ComplexCbrt(z),
			ComplexExpm1(z), ComplexLog1p(z), ComplexLogistic(z), ComplexSin(z), ComplexCos(z), ComplexTan(z),
		} {
			results = append(results, real(r), imag(r))
		}
	}
	assert.Equal(t, uint32(0x5315c007), crc32.ChecksumIEEE(raw.Bytes(results)))
}
