package move

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/kernels/internal/optest"
	"github.com/amber/amber/tensor"
)

// Indices of i16 take the general route, whose bits those of i32 and i64 must give, however threads share the work.
func TestScattersOfElementsAgreeWithTheGeneralRoute(t *testing.T) {
	const count = 12*chunk + 5
	for name, c := range map[string]struct {
		total  int
		change func(indices []float64)
	}{
		"in any order":       {5000, func([]float64) {}},
		"sorted":             {5000, slices.Sort[[]float64]},
		"into a few bins":    {20, func([]float64) {}},
		"with one busy bin":  {5000, func(indices []float64) { clear(indices[:300]) }},
		"sorted, with a hub": {5000, func(indices []float64) { clear(indices[:3000]); slices.Sort(indices) }},
	} {
		indices := optest.Random(1, tensor.I32, -3, float64(c.total+3), count).Floats()
		c.change(indices)
		for _, dtype := range []tensor.DType{tensor.F32, tensor.I64} {
			for _, op := range []ir.Op{ir.OpAdd, ir.OpMax} {
				x, updates := optest.Random(2, dtype, -9, 9, c.total), optest.Random(3, dtype, -9, 9, count)
				scatter := func(indexType tensor.DType) []byte {
					s := scheme{operand: x.Shape, indices: optest.Of(indexType, []int{count}, indices...)}
					s.Indexing = ir.Indexing{CollapsedAxes: []int{0}, IndexMap: []int{0}, IndexAxis: 1}
					return s.scatter([]optest.Array{x}, []optest.Array{updates}, optest.Combiner(op, dtype)).Run(t)[0].Data
				}
				want := scatter(tensor.I16)
				require.Equal(t, want, scatter(tensor.I32), "%s %v %v", name, op, dtype)
				require.Equal(t, want, scatter(tensor.I64), "%s %v %v", name, op, dtype)
			}
		}
	}
}
