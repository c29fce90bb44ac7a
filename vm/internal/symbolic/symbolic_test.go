package symbolic

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEqualExpressionsHaveOneName(t *testing.T) {
	z := New()
	past, length := z.Symbol("past", 5), z.Symbol("length", 3)
	z.Know(0, past)
	z.Know(1, length)
	total := z.Add(past, length)
	assert.Equal(t, z.Mul(total, 64), z.Add(z.Mul(64, length), z.Mul(past, 64)))
	assert.Equal(t, past, z.Sub(total, length))
	assert.Equal(t, z.Div(z.Add(length, 1), 2), z.Add(z.Div(z.Add(length, -1), 2), 1))
	assert.Equal(t, total, z.Max(total, past))
	assert.Equal(t, "past*length - 2*past + 1", z.Format(z.Add(z.Mul(past, z.Add(length, -2)), 1)))

	quotient, exact := z.Quotient(z.Mul(z.Mul(total, length), 12), z.Mul(total, 4))
	assert.True(t, exact)
	assert.Equal(t, z.Mul(length, 3), quotient)
	_, exact = z.Quotient(total, length)
	assert.False(t, exact)
}

func TestAnswersBecomeGuards(t *testing.T) {
	z := New()
	rows, flat := z.Symbol("rows", 3), z.Symbol("flat", 12)
	require.True(t, z.Equal(flat, z.Mul(rows, 4)))
	require.False(t, z.AtMost(8, rows))
	assert.Equal(t, z.Mul(rows, 4), z.Resolve(flat))
	assert.True(t, z.Proves(flat, 28))
	for symbols, want := range map[[2]int64]bool{{7, 28}: true, {8, 32}: false, {3, 13}: false, {1 << 62, 0}: false} {
		_, inClass := z.Evaluate(symbols[:])
		assert.Equal(t, want, inClass, "%v", symbols)
	}
}

func TestLongExpressionsAreRefused(t *testing.T) {
	z := New()
	sum := z.Add(z.Add(z.Symbol("a", 0), z.Symbol("b", 0)), z.Add(z.Symbol("c", 0), 1))
	assert.PanicsWithValue(t, ErrTooComplex, func() {
		for power := sum; ; {
			power = z.Mul(power, sum)
		}
	})
}

// Whatever the algebra has said must be true of every call that passes its guards.
func TestAnswersHoldThroughoutTheClass(t *testing.T) {
	type number = func(symbols []int64) int64
	checked := 0
	for seed := range uint64(400) {
		r, z := rand.New(rand.NewPCG(seed, 7)), New()
		var sizes []int
		var meanings []number
		var claims []func(symbols []int64) bool
		for i := range 3 {
			sizes = append(sizes, z.Symbol("s", r.Int64N(6)), i+1)
			meanings = append(meanings, func(s []int64) int64 { return s[i] }, func([]int64) int64 { return int64(i + 1) })
			z.Know(0, sizes[2*i])
		}
		for range 16 {
			i, k := r.IntN(len(sizes)), r.IntN(len(sizes))
			a, b, x, y := sizes[i], sizes[k], meanings[i], meanings[k]
			add := func(size int, meaning func(x, y int64) int64) {
				sizes = append(sizes, size)
				meanings = append(meanings, func(s []int64) int64 { return meaning(x(s), y(s)) })
			}
			claim := func(answer bool, meaning func(x, y int64) bool) {
				claims = append(claims, func(s []int64) bool { return meaning(x(s), y(s)) == answer })
			}
			switch choice := r.IntN(9); {
			case choice == 0:
				add(z.Add(a, b), func(x, y int64) int64 { return x + y })
			case choice == 1:
				add(z.Sub(a, b), func(x, y int64) int64 { return x - y })
			case choice == 2 && k < 6:
				add(z.Mul(a, b), func(x, y int64) int64 { return x * y })
			case choice == 3 && z.AtMost(1, b):
				add(z.Div(a, b), func(x, y int64) int64 { return x / y })
			case choice == 4:
				add(z.Max(a, b), func(x, y int64) int64 { return max(x, y) })
			case choice == 5:
				add(z.Min(a, b), func(x, y int64) int64 { return min(x, y) })
			case choice == 6:
				claim(z.Equal(a, b), func(x, y int64) bool { return x == y })
			case choice == 7:
				claim(z.AtMost(a, b), func(x, y int64) bool { return x <= y })
			case z.Proves(a, b):
				claim(true, func(x, y int64) bool { return x <= y })
			}
		}
		sizes = z.ResolveAll(sizes)
		for i := range int64(7 * 7 * 7) {
			symbols := []int64{i % 7, i / 7 % 7, i / 49}
			values, inClass := z.Evaluate(symbols)
			if !inClass {
				continue
			}
			checked++
			for k, size := range sizes {
				if found := int64(values.Of(size)); found != meanings[k](symbols) {
					t.Fatalf("seed %d at %v: %s is %d, expected %d", seed, symbols, z.Format(size), found, meanings[k](symbols))
				}
			}
			for k, holds := range claims {
				if !holds(symbols) {
					t.Fatalf("seed %d at %v: answer %d is wrong", seed, symbols, k)
				}
			}
		}
	}
	assert.Greater(t, checked, 20_000)
}

func TestDivisionOfWhatWasLearntToBeANumber(t *testing.T) {
	z := New()
	n := z.Symbol("n", 1)
	require.True(t, z.Equal(z.Add(z.Mul(n, 2), 1), 3))
	assert.EqualValues(t, 2, z.Example(z.Div(z.Add(z.Mul(n, 5), 1), 3)))
}

func TestLearningMakesNoCircle(t *testing.T) {
	z := New()
	n, k := z.Symbol("n", 5), z.Symbol("k", 2)
	product := z.Mul(n, k)
	double := z.Mul(n, 2)
	assert.True(t, z.Equal(product, double))
	assert.True(t, z.Equal(k, 2))
	assert.Equal(t, double, z.Resolve(product))
	assert.Equal(t, double, z.Resolve(double))
}
