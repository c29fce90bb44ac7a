package recurrence

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/kernels/internal/optest"
	"github.com/amber/amber/tensor"
)

// Small whole numbers are exact in every type, so one reference serves for all.
func TestEveryChain(t *testing.T) {
	const length = 5
	reference := map[ir.Op]func(x, y float64) float64{
		ir.OpAdd: func(x, y float64) float64 { return x + y }, ir.OpMul: func(x, y float64) float64 { return x * y },
		ir.OpMin: math.Min, ir.OpMax: math.Max,
	}
	operands := [][]float64{{2, -1, 3, 1, -2}, {2}, {-1, 3, -2, 2, 1}}
	sequences := [][]int{nil}
	for i := 0; len(sequences[i]) < ir.MaxRecurrenceSteps; i++ {
		for _, op := range ops {
			sequences = append(sequences, append(sequences[i][:len(sequences[i]):len(sequences[i])], int(op)))
		}
	}
	for dtype := range twins {
		for _, steps := range sequences[1:] {
			c := optest.Case{Bind: Bind, Op: ir.OpRecurrence, Attrs: &ir.Recurrence{Steps: steps, Length: length}}
			c.Args = []optest.Array{optest.Of(dtype, nil, 1)}
			for _, operand := range operands[:len(steps)] {
				c.Args = append(c.Args, optest.Of(dtype, []int{length}[:len(operand)/length], operand...))
			}
			want := []float64{1}
			for i := range length {
				state := want[i]
				for k, op := range steps {
					state = reference[ir.Op(op)](state, operands[k][i%len(operands[k])])
				}
				want = append(want, state)
			}
			require.Equal(t, want, c.Run(t)[0].Floats(), "%v %v", dtype, steps)
		}
	}
}

func TestALongScanGoesOnAfterEachPoll(t *testing.T) {
	const length = 2*statesPerPoll + 3
	odd := optest.Generate(tensor.I32, []int{length}, func(i int) float64 { return float64(i % 2) })
	attrs := &ir.Recurrence{Steps: []int{int(ir.OpAdd)}, Length: length}
	states := optest.Case{Bind: Bind, Op: ir.OpRecurrence, Attrs: attrs, Args: []optest.Array{optest.Of(tensor.I32, nil, 7), odd}}.Run(t)[0]
	require.Equal(t, float64(7+length/2), states.Floats()[length])
}
