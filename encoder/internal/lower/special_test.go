package lower_test

import (
	"fmt"
	"math"
	"math/big"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

type unary = func(*ir.Builder, *ir.Value) *ir.Value

// apply runs a unary or binary lowering on vectors.
func apply(t *testing.T, lowering any, args ...*tensor.Tensor) *tensor.Tensor {
	b := ir.NewBuilder()
	var types []ir.Type
	for _, arg := range args {
		types = append(types, ir.TensorOf(arg.DType(), arg.Shape()...))
	}
	b.Func("main", types, func(p []*ir.Value) []*ir.Value {
		if f, ok := lowering.(unary); ok {
			return []*ir.Value{f(b, p[0])}
		}
		return []*ir.Value{lowering.(func(*ir.Builder, *ir.Value, *ir.Value) *ir.Value)(b, p[0], p[1])}
	}).Public = true
	artifact, err := encoder.Encode(bridge.Seal(b.Module), encoder.Options{})
	require.NoError(t, err)
	program, err := vm.Load(artifact)
	require.NoError(t, err)
	defer program.Close()
	results, err := program.Call(t.Context(), "main", args...)
	require.NoError(t, err)
	return results[0]
}

func floatVector(dtype tensor.DType, values ...float64) *tensor.Tensor {
	v := tensor.New(dtype, len(values))
	for i, x := range values {
		scalar.Put(dtype, v.Bytes(), i, scalar.FromFloat(dtype, x))
	}
	return v
}

func floatAt(v *tensor.Tensor, i int) float64 {
	return scalar.Float(v.DType(), scalar.Get(v.DType(), v.Bytes(), i))
}

// ulpsOff returns the error of got in units of the last place of want, or of floor if that is greater.
func ulpsOff(dtype tensor.DType, got, want, floor float64) float64 {
	epsilon, least := 0x1p-52, math.SmallestNonzeroFloat64
	if dtype == tensor.F32 {
		epsilon, least = 0x1p-23, math.SmallestNonzeroFloat32
	}
	rounded := scalar.Float(dtype, scalar.FromFloat(dtype, want))
	if got == rounded || math.IsNaN(got) && math.IsNaN(want) {
		return 0
	}
	if off := math.Abs(got-want) / max(epsilon*max(math.Abs(want), floor), least); !math.IsNaN(off) {
		return off
	}
	return math.Inf(1)
}

var precisions = []tensor.DType{tensor.F32, tensor.F64}

func TestRealFunctionsAgreeWithPackageMath(t *testing.T) {
	// math.Lgamma is itself up to 29 ULPs off.
	lgamma := func(x float64) float64 { return math.Log(math.Abs(math.Gamma(x))) }
	for name, c := range map[string]struct {
		lowering    unary
		want        func(float64) float64
		low, high   float64
		ulps, floor float64 // package math errs too, most where these are large
	}{
		"erfc":            {lower.Erfc, math.Erfc, -6, 30, 6, 0},
		"erf_inv":         {lower.ErfInv, math.Erfinv, -0.9, 0.9, 8, 0},
		"lgamma":          {lower.Lgamma, lgamma, 0, 20, 6, 1},
		"negative lgamma": {lower.Lgamma, lgamma, -29.5, -0x1p-10, 8, 4},
		"sinh":            {lower.Sinh, math.Sinh, -95, 95, 4, 0},
		"cosh":            {lower.Cosh, math.Cosh, -95, 95, 4, 0},
		"asin":            {lower.Asin, func(x float64) float64 { return imag(cmplx.Log(complex(math.Sqrt((1-x)*(1+x)), x))) }, -1, 1, 4, 0},
		"acos":            {lower.Acos, func(x float64) float64 { return 2 * math.Atan(math.Sqrt((1-x)/(1+x))) }, -1, 1, 4, 0},
		"atan":            {lower.Atan, math.Atan, -50, 50, 4, 0},
		"asinh":           {lower.Asinh, math.Asinh, -1e30, 1e30, 4, 0},
		"acosh":           {lower.Acosh, math.Acosh, 0, 1e10, 4, 0},
		"atanh":           {lower.Atanh, math.Atanh, -1.1, 1.1, 4, 0},
	} {
		for _, dtype := range precisions {
			t.Run(fmt.Sprint(name, " ", dtype), func(t *testing.T) {
				random := rand.New(rand.NewPCG(1, 2))
				points := []float64{math.NaN(), c.low, c.high}
				for i := range 2000 { // evenly, and then nearer and nearer to 0
					points = append(points, math.Ldexp(c.low+(c.high-c.low)*random.Float64(), -max(i-1000, 0)/8))
				}
				x := floatVector(dtype, points...)
				y := apply(t, c.lowering, x)
				for i := range points {
					at := floatAt(x, i)
					require.LessOrEqual(t, ulpsOff(dtype, floatAt(y, i), c.want(at), c.floor), c.ulps, "at %v: %v, expected %v", at, floatAt(y, i), c.want(at))
				}
			})
		}
	}
}

func TestKnownValuesAndPoles(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for name, c := range map[string]struct {
		lowering any
		rows     [][]float64 // arguments, then the value from mpmath
	}{
		"erfc":    {lower.Erfc, [][]float64{{inf, 0}, {-inf, 2}, {0, 1}}},
		"erf_inv": {lower.ErfInv, [][]float64{{1, inf}, {-1, -inf}, {2, nan}, {1 - 0x1p-10, 2.3314677736219477}}},
		"lgamma":  {lower.Lgamma, [][]float64{{1, 0}, {2, 0}, {1 + 0x1p-20, -5.5047500661488667e-7}, {0, inf}, {-3, inf}, {inf, inf}, {-inf, inf}}},
		"digamma": {lower.Digamma, [][]float64{
			{0x1p-20, -1048576.5772140962}, {0.25, -4.2274535333762654}, {1, -0.57721566490153286}, {1.5, 0.036489973978576521},
			{7.5, 1.9467574842460868}, {8, 2.01564147795561}, {1000, 6.9072551956488121}, {-0.25, 2.9141391202135278},
			{-7.75, -1.0307688328309315}, {0, nan}, {-2, nan}, {inf, inf},
		}},
		"bessel_i1e": {lower.BesselI1e, [][]float64{
			{0x1p-30, 4.6566128687405839e-10}, {0.5, 0.1564208031848717}, {-3, -0.19682671329730085}, {7.75, 0.13605110008033911},
			{8, 0.13414249329269818}, {40, 0.062482229074442061}, {0x1p40, 3.8046100654725706e-7}, {inf, 0},
		}},
		"zeta": {lower.Zeta, [][]float64{
			{2, 1, 1.6449340668482264}, {1.125, 0.25, 12.980836927210345}, {30, 2, 9.3132743241966818e-10}, {3, 4096, 2.9809599233487898e-8},
			{4, -2.5, 32.457979369864604}, {1e6, 1, 1}, {1, 3, inf}, {0.5, 3, nan}, {2, -1, inf}, {3, -1, nan}, {2.5, -0.5, nan},
		}},
		"polygamma": {lower.Polygamma, [][]float64{
			{0, 3, 0.92278433509846714}, {1, 1, 1.6449340668482264}, {2, 0.5, -16.82879664423432}, {7, 12, 2.6599144024323066e-5}, {1.5, 1, nan}, {-1, 1, nan},
		}},
	} {
		for _, dtype := range precisions {
			t.Run(fmt.Sprint(name, " ", dtype), func(t *testing.T) {
				for _, row := range c.rows {
					var args []*tensor.Tensor
					for _, x := range row[:len(row)-1] {
						args = append(args, floatVector(dtype, x))
					}
					got := floatAt(apply(t, c.lowering, args...), 0)
					assert.LessOrEqual(t, ulpsOff(dtype, got, row[len(row)-1], 0), 6.0, "%v: got %v", row, got)
				}
			})
		}
	}
}

func TestComplexFunctions(t *testing.T) {
	var points []complex128
	for _, re := range []float64{-3, -0.75, 0.125, 1, 2.5} {
		for _, im := range []float64{-2, -0.5, 0.25, 1.5} {
			points = append(points, complex(re, im))
		}
	}
	for name, c := range map[string]struct {
		lowering unary
		want     func(complex128) complex128
		far      complex128 // the value at 1e300 + 1e300i, where squares overflow
	}{
		"asin":  {lower.Asin, cmplx.Asin, complex(math.Pi/4, 691.8152486690536)},
		"acos":  {lower.Acos, cmplx.Acos, complex(math.Pi/4, -691.8152486690536)},
		"asinh": {lower.Asinh, cmplx.Asinh, complex(691.8152486690536, math.Pi/4)},
		"acosh": {lower.Acosh, cmplx.Acosh, complex(691.8152486690536, math.Pi/4)},
		"atan":  {lower.Atan, cmplx.Atan, complex(math.Pi/2, 5e-301)},
		"atanh": {lower.Atanh, cmplx.Atanh, complex(5e-301, math.Pi/2)},
		"sinh":  {lower.Sinh, cmplx.Sinh, 0},
		"cosh":  {lower.Cosh, cmplx.Cosh, 0},
		"conj":  {lower.Conj, cmplx.Conj, 1e300 - 1e300i},
	} {
		t.Run(name, func(t *testing.T) {
			got := tensor.Data[complex128](apply(t, c.lowering, tensor.FromSlice(append(points, 1e300+1e300i))))
			for i, z := range points {
				assert.Less(t, cmplx.Abs(got[i]/c.want(z)-1), 1e-14, "at %v", z)
			}
			if far := got[len(points)]; c.far != 0 {
				assert.InEpsilonSlice(t, []float64{real(c.far), imag(c.far)}, []float64{real(far), imag(far)}, 1e-15)
			}
		})
	}
}

func TestNextAfter(t *testing.T) {
	edges := []float64{math.Inf(-1), -math.MaxFloat64, -1, -5e-324, math.Copysign(0, -1), 0, 5e-324, 1, math.Inf(1), math.NaN()}
	var xs, ys []float64
	for _, x := range edges {
		for _, y := range edges {
			xs, ys = append(xs, x), append(ys, y)
		}
	}
	for i, got := range tensor.Data[float64](apply(t, lower.NextAfter, tensor.FromSlice(xs), tensor.FromSlice(ys))) {
		want := math.Nextafter(xs[i], ys[i])
		if xs[i] == ys[i] {
			want = ys[i] // as in C
		}
		assert.Equal(t, fmt.Sprint(want), fmt.Sprint(got), "from %v to %v", xs[i], ys[i])
	}
	narrow := apply(t, lower.NextAfter, floatVector(tensor.F8E5M2FNUZ, 1, -0x1p-17), floatVector(tensor.F8E5M2FNUZ, 2, 1))
	assert.Equal(t, []float64{1.25, 0}, []float64{floatAt(narrow, 0), floatAt(narrow, 1)})
}

func TestMulHigh(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, dtype := range []tensor.DType{tensor.I8, tensor.U16, tensor.I32, tensor.U32, tensor.I64, tensor.U64} {
		x, y := tensor.New(dtype, 100), tensor.New(dtype, 100)
		for i := range 100 {
			scalar.Put(dtype, x.Bytes(), i, random.Uint64())
			scalar.Put(dtype, y.Bytes(), i, random.Uint64())
		}
		at := func(v *tensor.Tensor, i int) *big.Int {
			if bits := scalar.Get(dtype, v.Bytes(), i); dtype.IsSigned() {
				return big.NewInt(scalar.Int(dtype, bits))
			}
			return new(big.Int).SetUint64(scalar.Get(dtype, v.Bytes(), i))
		}
		high := apply(t, lower.MulHigh, x, y)
		for i := range 100 {
			want := new(big.Int).Mul(at(x, i), at(y, i))
			require.Equal(t, want.Rsh(want, uint(dtype.Bits())).String(), at(high, i).String(), dtype)
		}
	}
}
