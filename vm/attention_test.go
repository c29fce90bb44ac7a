package vm_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func noise(r *rand.Rand, shape ...int) *tensor.Tensor {
	x := tensor.New(tensor.F32, shape...)
	for i := range x.Len() {
		tensor.Data[float32](x)[i] = r.Float32() - 0.5
	}
	return x
}

// softmaxOf is the code that makes %weights from %masked, for a shape with so many leading axes.
func softmaxOf(shape string, leading int) string {
	axes := strings.Join(strings.Split("0123"[:leading], ""), ", ")
	return fmt.Sprintf(`
		%%low = constant -inf : f32
		%%zero = constant 0 : f32
		%%top = reduce %%masked, %%low axes=[%[2]d] %[4]s
		%%tops = broadcast %%top shape=[%[1]s] axes=[%[3]s]
		%%shifted = sub %%masked, %%tops
		%%e = exp %%shifted
		%%total = reduce %%e, %%zero axes=[%[2]d] %[5]s
		%%totals = broadcast %%total shape=[%[1]s] axes=[%[3]s]
		%%weights = div %%e, %%totals
`, shape, leading, axes, largest, sum)
}

// Each spelling takes queries [batch, 4, s, 8], keys and values [batch, 2, t, 8], and a bias [batch, s, t].
const attentionStart = `public func @main(%queries: ?x4x?x8xf32, %k: ?x2x?x8xf32, %v: ?x2x?x8xf32, %bias: ?x?x?xf32) {
	%b = dim %queries axis=0
	%s = dim %queries axis=2
	%t = dim %k axis=2
	%k5 = broadcast %k shape=[%b, 2, 2, %t, 8] axes=[0, 1, 3, 4]
	%keys = reshape %k5 shape=[%b, 4, %t, 8]
	%v5 = broadcast %v shape=[%b, 2, 2, %t, 8] axes=[0, 1, 3, 4]
	%values = reshape %v5 shape=[%b, 4, %t, 8]
	%biases = broadcast %bias shape=[%b, 4, %s, %t] axes=[0, 2, 3]
`

var attentionSpellings = map[string]string{
	"added mask, scaled keys": `
		%half = constant 0.7 : f32
		%turned = transpose %keys perm=[0, 1, 3, 2]
		%scaled = mul %turned, %half
		%scores = dot %queries, %scaled lhs_batch=[0, 1] rhs_batch=[0, 1] lhs_contract=[3] rhs_contract=[2] result=f32
		%masked = add %scores, %biases` + softmaxOf("%b, 4, %s, %t", 3) + `
		%y = dot %weights, %values lhs_batch=[0, 1] rhs_batch=[0, 1] lhs_contract=[3] rhs_contract=[2] result=f32`,
	"selecting mask, operands the other way round, keys reversed": `
		%backwards = reverse %keys axes=[2]
		%turned = dot %backwards, %queries lhs_batch=[0, 1] rhs_batch=[0, 1] lhs_contract=[3] rhs_contract=[3] result=f32
		%scores = transpose %turned perm=[0, 1, 3, 2]
		%hidden = constant -1e4 : f32
		%hides = compare %biases, %hidden direction=lt
		%masked = select %hides, %hidden, %scores` + softmaxOf("%b, 4, %s, %t", 3) + `
		%y = dot %values, %weights lhs_batch=[0, 1] rhs_batch=[0, 1] lhs_contract=[2] rhs_contract=[3] result=f32`,
	"batch and heads merged": `
		%four = constant 4 : i64
		%n = mul %b, %four
		%q3 = reshape %queries shape=[%n, %s, 8]
		%k3 = reshape %keys shape=[%n, %t, 8]
		%v3 = reshape %values shape=[%n, %t, 8]
		%flat = dot %q3, %k3 lhs_batch=[0] rhs_batch=[0] lhs_contract=[2] rhs_contract=[2] result=f32
		%scores = reshape %flat shape=[%b, 4, %s, %t]
		%masked = add %biases, %scores` + softmaxOf("%b, 4, %s, %t", 3) + `
		%w3 = reshape %weights shape=[%n, %s, %t]
		%y = dot %w3, %v3 lhs_batch=[0] rhs_batch=[0] lhs_contract=[2] rhs_contract=[1] result=f32`,
}

// attentionInputs lets each query see the first positions up to the count that visible gives.
func attentionInputs(r *rand.Rand, batch, queries, positions int, visible func(query int) int) []*tensor.Tensor {
	bias := tensor.New(tensor.F32, batch, queries, positions)
	for i := range bias.Len() {
		if i%positions >= visible(i/positions) {
			tensor.Data[float32](bias)[i] = -math.MaxFloat32
		}
	}
	return []*tensor.Tensor{noise(r, batch, 4, queries, 8), noise(r, batch, 2, positions, 8), noise(r, batch, 2, positions, 8), bias}
}

func TestAttentionInEachSpelling(t *testing.T) {
	for name, code := range attentionSpellings {
		t.Run(name, func(t *testing.T) {
			text, r := attentionStart+code+"\nreturn %y\n}", rand.New(rand.NewPCG(1, 5))
			static := strings.NewReplacer("?x4x?x", "2x4x3x", "?x2x?x", "2x2x300x", "?x?x?x", "2x3x300x").Replace(text)
			found, plan := steps(t, static)
			require.True(t, slices.ContainsFunc(found, func(step string) bool { return strings.HasPrefix(step, "attention") }), "%q", found)
			require.Less(t, plan.ArenaBytes, 2*2*300*8*4, "the keys or the values are copied")

			plain, raised := entry(t, text, vm.WithoutOptimization()), entry(t, text)
			for _, inputs := range [][]*tensor.Tensor{
				attentionInputs(r, 1, 1, 1, func(int) int { return 1 }),
				attentionInputs(r, 3, 5, 7, func(query int) int { return 1 + query%7 }),
				attentionInputs(r, 2, 1, 700, func(query int) int { return 31 + query }),
				attentionInputs(r, 1, 301, 400, func(query int) int { return query + 1 }),
				// A query that sees nothing has equal weights everywhere.
				attentionInputs(r, 2, 2, 300, func(query int) int { return query % 2 * 9 }),
			} {
				want, err := plain.Call(t.Context(), inputs...)
				require.NoError(t, err)
				out, err := raised.Call(t.Context(), inputs...)
				require.NoError(t, err)
				require.InDeltaSlice(t, tensor.Data[float32](want[0]), tensor.Data[float32](out[0]), 1e-5, "%v", inputs[3].Shape())
			}
		})
	}
}

func TestAttentionReadsOnlyTheFilledPartOfACache(t *testing.T) {
	f := entry(t, attentionStart+attentionSpellings["added mask, scaled keys"]+"\nreturn %y\n}")
	inputs := attentionInputs(rand.New(rand.NewPCG(1, 6)), 1, 1, 1000, func(int) int { return 40 })
	want, err := f.Call(t.Context(), inputs...)
	require.NoError(t, err)
	for _, cache := range inputs[1:3] {
		for i := range cache.Len() {
			if position := i / 8 % 1000; position >= 100 {
				tensor.Data[float32](cache)[i] = float32(math.NaN())
			}
		}
	}
	found, err := f.Call(t.Context(), inputs...)
	require.NoError(t, err)
	require.Equal(t, want[0].Bytes(), found[0].Bytes())
}

func TestAttentionGivesARowTheSameBitsInAnyBatch(t *testing.T) {
	for name, code := range attentionSpellings {
		f := entry(t, attentionStart+code+"\nreturn %y\n}")
		for _, positions := range []int{20, 300} {
			batch := attentionInputs(rand.New(rand.NewPCG(1, 7)), 9, 2, positions, func(query int) int { return positions - query*positions/19 })
			var last []*tensor.Tensor
			for _, x := range batch {
				last = append(last, tensor.FromSlice(tensor.Data[float32](x)[x.Len()/9*8:], append([]int{1}, x.Shape()[1:]...)...))
			}
			together, err := f.Call(t.Context(), batch...)
			require.NoError(t, err)
			alone, err := f.Call(t.Context(), last...)
			require.NoError(t, err)
			require.Equal(t, alone[0].Bytes(), together[0].Bytes()[8*len(alone[0].Bytes()):], name)
		}
	}
}

func TestAttentionOverMillionsOfPositionsKeepsToTheMemoryLimit(t *testing.T) {
	// The scores are all equal, so each result is the value that all positions hold.
	program := func(positions int) string {
		return fmt.Sprintf(`public func @main(%%queries: 3x2xf32, %%value: 2xf32) {
			%%values = broadcast %%value shape=[%d, 2] axes=[1]
			%%masked = dot %%queries, %%values lhs_contract=[1] rhs_contract=[1] result=f32`, positions) +
			softmaxOf(fmt.Sprint("3, ", positions), 1) + `
			%y = dot %weights, %values lhs_contract=[1] rhs_contract=[0] result=f32
			return %y
		}`
	}
	inputs := []*tensor.Tensor{tensor.FromSlice([]float32{1, 2, 3, 4, 5, 6}, 3, 2), tensor.FromSlice([]float32{1, -2}, 2)}
	limit := vm.WithMemoryLimit(20 << 20) // less than the scores of all three rows

	results, err := load(t, program(1<<21), limit).Call(t.Context(), "main", inputs...)
	require.NoError(t, err)
	require.Equal(t, []float32{1, -2, 1, -2, 1, -2}, tensor.Data[float32](results[0]))

	_, err = load(t, program(1<<24), limit).Call(t.Context(), "main", inputs...)
	require.ErrorIs(t, err, vm.ErrMemoryLimit)
}
