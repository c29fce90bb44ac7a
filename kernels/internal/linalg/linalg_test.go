package linalg

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/optest"
	"github.com/amber/amber/tensor"
)

func op(op ir.Op, attrs any, args ...optest.Array) optest.Case {
	return optest.Case{Bind: Bind, Op: op, Attrs: attrs, Args: args}
}

func flags(a optest.Array, chance float64) optest.Array {
	values := optest.Random(1, tensor.F64, 0, 1, a.Shape[0], a.Shape[2]).Floats()
	return optest.Generate(tensor.Bool, []int{a.Shape[0], a.Shape[2]}, func(i int) float64 { return max(chance-values[i], 0) })
}

// dominant makes the diagonal of each matrix large and positive.
func dominant(a optest.Array) optest.Array {
	n, result := a.Shape[1], optest.Of(a.DType, a.Shape, a.Floats()...)
	for index := range optest.Indices(a.Shape[:2]) {
		copy(result.At(index[0], index[1], index[1]), optest.Of(a.DType, nil, float64(2*n), 0).Data)
	}
	return result
}

// eachMatrix tries real and complex batches of each shape, with entries that are plain, huge, tiny, or mostly zero.
func eachMatrix(t *testing.T, shapes [][2]int, check func(t *testing.T, a optest.Array)) {
	kinds := map[string]func(float64) float64{
		"plain":  func(x float64) float64 { return x },
		"huge":   func(x float64) float64 { return x * 1e200 },
		"tiny":   func(x float64) float64 { return x * 1e-200 },
		"sparse": func(x float64) float64 { return math.Trunc(x * 1.2) },
	}
	for _, shape := range shapes {
		for _, dtype := range []tensor.DType{tensor.F64, tensor.C128} {
			for name, entry := range kinds {
				if shape[0]*shape[1] > 500 && name != "plain" {
					continue
				}
				a := optest.Random(1, dtype, -1, 1, 2, shape[0], shape[1])
				values := a.Floats()
				t.Run(a.String()+"/"+name, func(t *testing.T) {
					check(t, optest.Generate(dtype, a.Shape, func(i int) float64 { return entry(values[i]) }))
				})
			}
		}
	}
}

var (
	squares    = [][2]int{{1, 1}, {2, 2}, {3, 3}, {5, 5}, {12, 12}, {50, 50}}
	rectangles = append([][2]int{{1, 4}, {4, 1}, {5, 4}, {4, 5}, {20, 6}, {6, 20}, {40, 35}, {35, 70}, {3, 0}, {0, 3}}, squares...)
)

func TestCholesky(t *testing.T) {
	for _, shape := range append(squares, [2]int{colsPerTask/2 + 7}) {
		for _, dtype := range []tensor.DType{tensor.F64, tensor.C128} {
			a := dominant(optest.Random(1, dtype, -1, 1, 2, shape[0], shape[0]))
			l := last(op(ir.OpCholesky, nil, a).Run(t)[0])
			requireClose(t, l.lower(), l)
			requireClose(t, last(a).hermitian(), l.times(l.adjoint()))
		}
	}
	got := op(ir.OpCholesky, nil, optest.Of(tensor.BF16, []int{2, 2, 2}, 4, 9, 2, 10, 1, 0, 2, 1)).Run(t)[0]
	require.Equal(t, "[2 0 1 3 NaN 0 NaN NaN]", fmt.Sprint(got.Floats()))
}

func TestTriangularSolve(t *testing.T) {
	for variant := range 64 {
		is := func(bit int) bool { return variant>>bit&1 != 0 }
		how, dtype := &ir.TriangularSolve{Left: is(0), Lower: is(1), UnitDiagonal: is(2), Transpose: is(3), Conjugate: is(4)}, tensor.F64
		if is(5) {
			dtype = tensor.C128
		}
		a, b := dominant(optest.Random(1, dtype, -0.3, 0.3, 2, 35, 35)), optest.Random(2, dtype, -1, 1, 2, 3, 35)
		if how.Left {
			b.Shape = []int{2, 35, 3}
		}
		m := last(a).upper()
		if how.Lower {
			m = last(a).lower()
		}
		if how.UnitDiagonal {
			m = m.withUnitDiagonal()
		}
		if how.Transpose {
			m = m.transposed()
		}
		if how.Conjugate {
			m = m.conjugate()
		}
		if x := last(op(ir.OpTriangularSolve, how, a, b).Run(t)[0]); how.Left {
			requireClose(t, last(b), m.times(x))
		} else {
			requireClose(t, last(b), x.times(m))
		}
	}
}

func TestTridiagonalSolve(t *testing.T) {
	for _, n := range []int{1, 2, 3, 20} {
		for _, dtype := range []tensor.DType{tensor.F64, tensor.C128} {
			args := []optest.Array{optest.Random(1, dtype, -1, 1, 2, n), optest.Random(2, dtype, -1, 1, 2, n), optest.Random(3, dtype, -1, 1, 2, n)}
			b := optest.Random(4, dtype, -1, 1, 2, n, 9)
			a := dense{n, n, func(i, j int) complex128 { return last(args[j-i+1]).at(i, 0) }}.band(-1, 1)
			requireClose(t, last(b), a.times(last(op(ir.OpTridiagonalSolve, nil, append(args, b)...).Run(t)[0])))
		}
	}
	ones := optest.Of(tensor.F32, []int{2}, 1, 1)
	singular := op(ir.OpTridiagonalSolve, nil, ones, ones, ones, optest.Of(tensor.F32, []int{2, 1}, 1, 2))
	require.Equal(t, "[NaN NaN]", fmt.Sprint(singular.Run(t)[0].Floats()))
}

func TestLU(t *testing.T) {
	eachMatrix(t, rectangles, func(t *testing.T, a optest.Array) {
		got := op(ir.OpLU, nil, a).Run(t)
		f, order := last(got[0]), ir.Axes(a.Shape[1])
		for i, pivot := range last(got[1]).ints() {
			order[i], order[pivot] = order[pivot], order[i]
		}
		k := min(f.rows, f.cols)
		requireClose(t, last(a).transposed().pickCols(order).transposed(), f.lower().withUnitDiagonal().cut(f.rows, k).times(f.upper()))
	})
}

// basis multiplies out the reflectors of the last item, from the given row down.
func basis(t *testing.T, factors, scales dense, top int) dense {
	size := factors.rows - top
	pack := func(shape []int, at func(i, j int) complex128) optest.Array {
		a, cols := optest.Zeros(tensor.C128, shape...), ir.Product(shape[2:])
		for i := range a.Len() {
			raw.As[complex128](a.Data)[i] = at(i/cols, i%cols)
		}
		return a
	}
	vectors := pack([]int{1, size, size}, func(i, j int) complex128 { return factors.at(i+top, min(j, max(factors.cols-1, 0))) })
	q := last(op(ir.OpHouseholderProduct, nil, vectors, pack([]int{1, scales.rows}, scales.at)).Run(t)[0])
	return dense{factors.rows, factors.rows, func(i, j int) complex128 {
		if i < top || j < top {
			return complex(float64(1-min(i+j, 1)), 0)
		}
		return q.at(i-top, j-top)
	}}
}

func TestQR(t *testing.T) {
	eachMatrix(t, rectangles, func(t *testing.T, a optest.Array) {
		for _, chance := range []float64{1, 0.3, 0} {
			got := op(ir.OpQR, nil, a, flags(a, chance)).Run(t)
			f, order := last(got[0]), last(got[2]).ints()
			if require.ElementsMatch(t, ir.Axes(f.cols), order); a.Len() == 0 {
				continue
			}
			q := basis(t, f, last(got[1]), 0)
			requireOrthonormal(t, q)
			requireClose(t, last(a).pickCols(order), q.times(f.upper()))
			require.True(t, chance < 1 || slices.IsSorted(order))
			for k := 1; k < min(f.rows, f.cols) && chance == 0; k++ {
				require.LessOrEqual(t, cmplx.Abs(f.at(k, k)), cmplx.Abs(f.at(k-1, k-1))+1e-14*cmplx.Abs(f.at(0, 0)))
			}
		}
	})
}

func TestHessenbergAndSchur(t *testing.T) {
	eachMatrix(t, squares, func(t *testing.T, a optest.Array) {
		got := op(ir.OpHessenberg, nil, a).Run(t)
		h := last(got[0])
		q := basis(t, h, last(got[1]), 1)
		requireClose(t, last(a), q.times(h.band(-1, h.cols)).times(q.adjoint()))

		got = op(ir.OpSchur, nil, a).Run(t)
		form, z := last(got[0]).band(-1, h.cols), last(got[1])
		if a.DType.IsComplex() {
			form = form.upper()
		}
		requireClose(t, form, last(got[0]))
		requireOrthonormal(t, z)
		requireClose(t, last(a), z.times(form).times(z.adjoint()))
	})
}

func TestEigh(t *testing.T) {
	eachMatrix(t, squares, func(t *testing.T, a optest.Array) {
		got := op(ir.OpEigh, nil, a).Run(t)
		v := last(got[1])
		require.True(t, slices.IsSorted(got[0].Floats()[v.cols:]))
		requireOrthonormal(t, v)
		requireClose(t, last(a).hermitian(), v.times(last(got[0]).diagonal()).times(v.adjoint()))
	})
}

func TestEig(t *testing.T) {
	eachMatrix(t, squares, func(t *testing.T, a optest.Array) {
		got := op(ir.OpEig, &ir.Eig{Left: true, Right: true}, a).Run(t)
		values, left, right := last(got[0]).diagonal(), last(got[1]), last(got[2])
		requireClose(t, last(a).times(right), right.times(values))
		requireClose(t, left.adjoint().times(last(a)), values.times(left.adjoint()))
		for _, v := range []dense{left, right} {
			requireOrthonormal(t, v.adjoint().times(v).band(0, 0))
		}
		require.Equal(t, got[2], op(ir.OpEig, &ir.Eig{Right: true}, a).Run(t)[1])
	})
}

func TestSVD(t *testing.T) {
	eachMatrix(t, append(rectangles, [2]int{rowsPerPass + 9, 3}), func(t *testing.T, a optest.Array) {
		for _, full := range []bool{false, a.Shape[1] < rowsPerPass} {
			got := op(ir.OpSVD, &ir.SVD{Vectors: true, Full: full}, a).Run(t)
			s, u, v := last(got[0]), last(got[1]), last(got[2]).adjoint()
			require.True(t, slices.IsSortedFunc(got[0].Floats()[s.rows:], func(a, b float64) int { return cmp.Compare(b, a) }))
			requireOrthonormal(t, u)
			requireOrthonormal(t, v)
			requireClose(t, last(a), u.cut(u.rows, s.rows).times(s.diagonal()).times(v.adjoint()))
			requireClose(t, s, last(op(ir.OpSVD, &ir.SVD{}, a).Run(t)[0]))
		}
	})
}

// Each reflection leaves only rounding errors of the columns before, until they are subnormal.
func TestBasesOfRankOneStayOrthonormal(t *testing.T) {
	ones := optest.Generate(tensor.F64, []int{1, 70, 70}, func(int) float64 { return 1 })
	got := op(ir.OpSVD, &ir.SVD{Vectors: true}, ones).Run(t)
	for _, vectors := range []optest.Array{got[1], got[2], op(ir.OpEigh, nil, ones).Run(t)[1], op(ir.OpSchur, nil, ones).Run(t)[1]} {
		requireOrthonormal(t, last(vectors))
	}
}

// These sizes reach every route that is blocked or parallel.
func TestLargeMatrices(t *testing.T) {
	const n = rowsPerPass + 14
	a := optest.Random(1, tensor.F64, -1, 1, 1, n, n)
	// Products with one vector check as much as whole ones would, in less time.
	x := last(optest.Random(2, tensor.F64, -1, 1, 1, n))
	got := op(ir.OpEigh, nil, a).Run(t)
	v := last(got[1])
	requireClose(t, last(a).hermitian().times(x), v.times(last(got[0]).diagonal().times(v.adjoint().times(x))))

	a = optest.Random(1, tensor.F64, -1, 1, 1, n, 150)
	got, x = op(ir.OpSVD, &ir.SVD{Vectors: true}, a).Run(t), x.cut(150, 1)
	requireClose(t, last(a).times(x), last(got[1]).times(last(got[0]).diagonal().times(last(got[2]).times(x))))

	l := dominant(optest.Random(1, tensor.F64, -1, 1, 1, n, n))
	solution := last(op(ir.OpTriangularSolve, &ir.TriangularSolve{Left: true, Lower: true}, l, a).Run(t)[0])
	requireClose(t, last(a).times(x), last(l).lower().times(solution.times(x)))
}

// The expected values are LAPACK's.
func TestSignsAndOrdersFollowLAPACK(t *testing.T) {
	square, wide := []int{1, 3, 3}, optest.Of(tensor.F32, []int{1, 2, 3}, 1, 2, 3, 4, -5, 6)
	tall := optest.Of(tensor.F32, []int{1, 3, 2}, 1, 4, 2, -5, 3, 6)
	for _, c := range []struct {
		optest.Case
		want [][]float64
	}{
		{op(ir.OpLU, nil, wide), [][]float64{{4, -5, 6, 0.25, 3.25, 1.5}, {1, 1}}},
		{op(ir.OpQR, nil, tall, flags(tall, 1)), [][]float64{{-3.741657, -3.207135, 0.421793, 8.167881, 0.63269, -0.088853}, {1.267261, 1.984334}}},
		{op(ir.OpEigh, nil, optest.Of(tensor.F32, square, 4, 1, -2, 1, 2, 0.5, -2, 0.5, 3)), [][]float64{
			{0.653924, 2.716348, 5.629728}, {-0.532324, 0.274634, -0.800754, 0.612517, 0.777889, -0.140396, -0.58434, 0.565212, 0.582307},
		}},
		{op(ir.OpSVD, &ir.SVD{Vectors: true}, wide), [][]float64{
			{8.899905, 3.433903}, {0.180987, 0.983486, 0.983486, -0.180987}, {0.462356, -0.511854, 0.724038, 0.075581, 0.836338, 0.542979},
		}},
		{op(ir.OpEig, &ir.Eig{}, optest.Of(tensor.C64, []int{1, 2, 2}, 1, 0, 0, 0, 5, 0, 2, 0)), [][]float64{{2, 0, 1, 0}}},
		{op(ir.OpEig, &ir.Eig{Right: true}, optest.Of(tensor.F64, square, 1, -2, 0, 3, 1, 1, 0, 1, 4)), [][]float64{
			{0.901454, 2.37074, 0.901454, -2.37074, 4.197091, 0},
			{0.026267, 0.63191, 0.026267, -0.63191, -0.120091, 0, 0.750341, 0, 0.750341, 0, 0.191972, 0, -0.152743, -0.116866, -0.152743, 0.116866, 0.974025, 0},
		}},
	} {
		got := c.Run(t)
		for i, want := range c.want {
			require.InDeltaSlice(t, want, got[i].Floats(), 2e-6, "result %d of %s", i, c.Op)
		}
	}
}

func iterative(a optest.Array) []optest.Case {
	return []optest.Case{op(ir.OpEigh, nil, a), op(ir.OpSVD, &ir.SVD{Vectors: true}, a), op(ir.OpEig, &ir.Eig{Right: true}, a), op(ir.OpSchur, nil, a)}
}

func TestNonFiniteInputSpoilsOnlyItsOwnMatrix(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.F32, tensor.C64} {
		for _, poison := range []float64{math.NaN(), math.Inf(-1)} {
			a := optest.Random(1, dtype, -1, 1, 2, 4, 4)
			copy(a.At(1, 2, 1), optest.Of(dtype, nil, poison, 0).Data)
			for _, c := range iterative(a) {
				for _, result := range c.Run(t) {
					values := result.Floats()
					for i, value := range values {
						require.Equal(t, i >= len(values)/2, math.IsNaN(value), c.Op)
					}
				}
			}
		}
	}
}

// With no task to poll between, a routine must look for itself.
func TestIterationsStopWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	w := realWork{place: place{plan: &plan{epsilon: epsilon}, t: &kernel.Thread{}}, free: make([]float64, 99)}
	w.t.Begin(ctx, 1)
	links := func() diagonals { return diagonals{[]float64{1, 2, 3}, []float64{0, 1, 1}, epsilon} }
	for _, iterate := range []func(){
		func() { quasiTriangularize(&w, realMatrix{[]float64{1, 2, 0, 3, 4, 5, 6, 7, 8}, 3, 3, 3}) },
		func() { (&tridiagonal{links(), w.rotor(realMatrix{})}).diagonalize() },
		func() { (&bidiagonal{links(), w.rotor(realMatrix{}), w.rotor(realMatrix{})}).diagonalize() },
	} {
		require.PanicsWithValue(t, kernel.Abort{Err: context.Canceled}, iterate)
	}
}

func BenchmarkFactorizations(b *testing.B) {
	for _, shape := range [][]int{{1, 1000, 1000}, {1, 200, 200}, {1000, 4, 4}} {
		a := optest.Random(1, tensor.F32, -1, 1, shape...)
		cases := []optest.Case{
			op(ir.OpLU, nil, a), op(ir.OpCholesky, nil, dominant(a)), op(ir.OpQR, nil, a, flags(a, 1)),
			op(ir.OpTriangularSolve, &ir.TriangularSolve{Left: true}, dominant(a), a),
		}
		for _, c := range append(cases, iterative(a)...) {
			c.Bench(b, fmt.Sprint(c.Op, shape))
		}
	}
}

func TestEigenvaluesFarSmallerThanTheMatrix(t *testing.T) {
	for _, small := range []float64{1e-100, 1e-170, 1e-250} {
		for _, dtype := range []tensor.DType{tensor.F64, tensor.C128} {
			entries := []float64{1, 0, 0, 0, 0, small, 0, -small, 0}
			parts := dtype.Size() / 8
			a := optest.Generate(dtype, []int{1, 3, 3}, func(i int) float64 { return entries[i/parts] * float64(1-i%parts) })
			got := op(ir.OpEig, &ir.Eig{Right: true}, a).Run(t)
			values := raw.As[complex128](got[0].Data)
			for _, want := range []complex128{1, complex(0, small), complex(0, -small)} {
				j := slices.IndexFunc(values, func(z complex128) bool { return cmplx.Abs(z/want-1) < 1e-14 })
				require.NotEqual(t, -1, j, "%v has no %v in %v", dtype, want, values)
				if v := raw.As[complex128](got[1].Data); want != 1 {
					require.InDelta(t, 0, cmplx.Abs(v[6+j]/v[3+j]-want/complex(small, 0)), 1e-14)
				}
			}
			for _, result := range op(ir.OpSchur, nil, a).Run(t) {
				require.False(t, slices.ContainsFunc(result.Floats(), math.IsNaN))
			}
		}
	}
}
