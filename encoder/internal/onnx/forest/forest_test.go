package forest_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/forest"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

var numbers = []float64{math.Inf(-1), -2, -0.1, math.Copysign(0, -1), 0, 0.1, 1, 3, math.Inf(1), math.NaN()}

func pick(r *rand.Rand) float64 { return numbers[r.IntN(len(numbers))] }

type shape struct {
	trees, leaves, features int
	boosted                 bool
	tests                   int // how many of the kinds of test occur
}

func grow(r *rand.Rand, f *forest.Forest, s shape, leaves, target int) int {
	n := forest.Node{Test: forest.Leaf, Votes: []forest.Vote{{Target: target, Weight: float64(r.IntN(99) - 49)}}}
	if !s.boosted {
		n.Votes[0].Target = r.IntN(f.Targets)
	}
	if leaves > 1 {
		left := 1 + r.IntN(leaves-1)
		n = forest.Node{Test: forest.Test(r.IntN(s.tests)), Feature: r.IntN(s.features), Values: []float64{pick(r)},
			MissingIsYes: r.IntN(2) == 0}
		if n.Test == forest.Member {
			n.Values = append(n.Values, pick(r), pick(r))
		}
		n.Yes = grow(r, f, s, left, target)
		n.No = grow(r, f, s, leaves-left, target)
	}
	f.Nodes = append(f.Nodes, n)
	return len(f.Nodes) - 1
}

// follow is the plain way of finding a row's leaf.
func follow(f *forest.Forest, n forest.Node, row []float64) forest.Vote {
	for n.Test != forest.Leaf {
		x, t := row[n.Feature], n.Values[0]
		passes := []bool{x <= t, x < t, x >= t, x > t, x == t, x != t, slices.Contains(n.Values, x)}[n.Test]
		if passes || n.MissingIsYes && math.IsNaN(x) {
			n = f.Nodes[n.Yes]
		} else {
			n = f.Nodes[n.No]
		}
	}
	return n.Votes[0]
}

func scores(t *testing.T, f *forest.Forest, dtype tensor.DType, x *tensor.Tensor) []float64 {
	b := ir.NewBuilder()
	b.Func("main", []ir.Type{ir.TensorOf(tensor.F64, ir.Dynamic, ir.Dynamic)}, func(p []*ir.Value) []*ir.Value {
		return []*ir.Value{f.Scores(lower.Of(b, p[0]).To(dtype)).To(tensor.F64).Value}
	}).Public = true
	artifact, err := encoder.Encode(bridge.Seal(b.Module), encoder.Options{})
	require.NoError(t, err)
	program, err := vm.Load(artifact, vm.WithThreads(1))
	require.NoError(t, err)
	defer program.Close()
	results, err := program.Call(t.Context(), "main", x)
	require.NoError(t, err)
	return tensor.Data[float64](results[0])
}

func TestScoresAreThoseOfFollowingEachTree(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	const rows, targets, allTests, orderTests = 601, 3, 7, 4 // several blocks, of which the last overlaps
	for name, s := range map[string]shape{
		"one word, two groups": {140, 20, 5, true, orderTests},
		"two words":            {9, 60, 5, true, orderTests},
		"a walk":               {130, 150, 5, false, allTests},
		"too many features":    {20, 40, 900, false, allTests},
	} {
		for _, dtype := range []tensor.DType{tensor.F32, tensor.F64} {
			f := &forest.Forest{Targets: targets, Combine: ir.OpAdd}
			for tree := range s.trees {
				f.Roots = append(f.Roots, grow(r, f, s, s.leaves, tree%targets))
			}
			x, want := make([]float64, rows*s.features), make([]float64, rows*targets)
			for i := range x {
				if x[i] = pick(r); dtype == tensor.F32 {
					x[i] = float64(float32(x[i])) // the thresholds are not rounded
				}
			}
			for row := range rows {
				for _, root := range f.Roots {
					vote := follow(f, f.Nodes[root], x[row*s.features:])
					want[row*targets+vote.Target] += vote.Weight
				}
			}
			require.True(t, slices.Equal(want, scores(t, f, dtype, tensor.FromSlice(x, rows, s.features))),
				"%s, in %s", name, dtype)
		}
	}
}
