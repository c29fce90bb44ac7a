package stablehlo_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
)

// apply runs one pointwise op on vectors.
func apply[T float32 | float64](t *testing.T, op string, operands ...[]T) []T {
	var inputs []*tensor.Tensor
	for _, operand := range operands {
		inputs = append(inputs, tensor.FromSlice(operand))
	}
	names := []string{"%a", "%b", "%c"}[:len(operands)]
	text := "!t = tensor<?x" + inputs[0].DType().String() + ">\nfunc.func @main(" + strings.Join(names, ": !t, ") + ": !t) -> !t {" +
		" %r = stablehlo." + op + " " + strings.Join(names, ", ") + " : !t return %r : !t }"
	results, err := load(t, text).Call(t.Context(), "main", inputs...)
	require.NoError(t, err)
	return tensor.Data[T](results[0])
}

func TestFMARoundsOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Numbers with few bits set make ties, and a nearly opposite addend cancels.
	draw := func(digits, exponents int) float64 {
		mantissa := 1 + math.Ldexp(float64(random.IntN(8)), -random.IntN(digits-3)-3)
		if random.IntN(2) == 0 {
			mantissa = 1 + random.Float64()
		}
		return math.Ldexp(mantissa, random.IntN(2*exponents)-exponents) * float64(1-2*random.IntN(2))
	}
	addend := func(product float64, digits int) float64 {
		if random.IntN(3) == 0 {
			return -product
		}
		return product * draw(digits, 3*digits)
	}

	special := []float64{0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1), math.NaN(), math.MaxFloat64, -math.MaxFloat64, 1.5}
	var a, b, c []float64
	for i := range 1000 {
		a, b, c = append(a, special[i%10]), append(b, special[i/10%10]), append(c, special[i/100])
	}
	for range 20000 {
		x, y := draw(53, 500), draw(53, 500)
		a, b, c = append(a, x), append(b, y), append(c, addend(x*y, 53))
	}
	for i, got := range apply(t, "fma", a, b, c) {
		want := math.FMA(a[i], b[i], c[i])
		isSubnormal := want != 0 && math.Abs(want) < 0x1p-1022
		if !isSubnormal && (!math.IsNaN(want) || !math.IsNaN(got)) {
			require.Equal(t, math.Float64bits(want), math.Float64bits(got), "%x * %x + %x", a[i], b[i], c[i])
		}
	}

	var p, q, r []float32
	for range 20000 {
		x, y := float32(draw(24, 20)), float32(draw(24, 20))
		p, q, r = append(p, x), append(q, y), append(r, float32(addend(float64(x*y), 24)))
	}
	for i, got := range apply(t, "fma", p, q, r) {
		exact := new(big.Float).SetPrec(400).SetFloat64(float64(p[i]) * float64(q[i]))
		want, _ := exact.Add(exact, big.NewFloat(float64(r[i]))).Float32()
		require.Equal(t, want, got, "%x * %x + %x", p[i], q[i], r[i])
	}
}

func powersOfTwo[T float32 | float64](t *testing.T, least, most int) {
	var exponents, powers []T
	for n := least; n <= most; n++ {
		exponents, powers = append(exponents, T(n)), append(powers, T(math.Ldexp(1, n)))
	}
	assert.Equal(t, powers, apply(t, "exp2", exponents))
	assert.Equal(t, exponents, apply(t, "log2", powers))
}

func TestExp2AndLog2AreExactOnPowersOfTwo(t *testing.T) {
	powersOfTwo[float32](t, -149, 127)
	powersOfTwo[float64](t, -1074, 1023)
}
