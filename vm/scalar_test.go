package vm_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// The accumulator and the joined instructions must round exactly as Go does, one op at a time.
func TestScalarLoopsRoundEachOp(t *testing.T) {
	t.Run("f32", scalarLoops[float32])
	t.Run("f64", scalarLoops[float64])
}

func scalarLoops[T float32 | float64](t *testing.T) {
	const trips, width = 9, 3 // too many trips to unroll
	apply := map[ir.Op]func(a, b T) T{
		ir.OpAdd: func(a, b T) T { return a + b }, ir.OpSub: func(a, b T) T { return a - b },
		ir.OpMul: func(a, b T) T { return a * b }, ir.OpDiv: func(a, b T) T { return a / b },
	}
	type step struct {
		op   ir.Op
		a, b int
	}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		var steps []step
		operand := func() int { return max(width+len(steps)-1-r.IntN(2)*r.IntN(6), 0) }
		for range 2 + r.IntN(8) {
			steps = append(steps, step{[]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMul, ir.OpDiv}[r.IntN(5)], operand(), operand()})
		}
		carried := []int{operand(), operand(), r.IntN(width)}

		state := []T{T(r.Float64()), T(r.Float64()), T(r.Float64())}
		inputs := []*tensor.Tensor{tensor.Scalar(state[0]), tensor.Scalar(state[1]), tensor.Scalar(state[2])}
		for range trips {
			for _, s := range steps {
				state = append(state, apply[s.op](state[s.a], state[s.b]))
			}
			state = ir.Pick(state, carried)
		}

		b, scalar := ir.NewBuilder(), ir.TensorOf(inputs[0].DType())
		b.Func("main", []ir.Type{scalar, scalar, scalar}, func(args []*ir.Value) []*ir.Value {
			return b.While(append(args[:width:width], b.Int(tensor.I32, 0)),
				func(v []*ir.Value) *ir.Value { return b.Compare(ir.LT, v[width], b.Int(tensor.I32, trips)) },
				func(v []*ir.Value) []*ir.Value {
					count, values := v[width], v[:width:width]
					for _, s := range steps {
						values = append(values, b.Op(s.op, values[s.a], values[s.b]))
					}
					return append(ir.Pick(values, carried), b.Op(ir.OpAdd, count, b.Int(tensor.I32, 1)))
				})[:width]
		}).Public = true
		out, err := loadModule(t, b.Module).Call(t.Context(), "", inputs...)
		require.NoError(t, err)
		for i, want := range state {
			require.Equal(t, tensor.Scalar(want).String(), out[i].String(), "seed %d", seed)
		}
	}
}
