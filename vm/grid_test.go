package vm_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func entryOf(t *testing.T, source string) *vm.Func {
	module, _, err := encoder.Compile("grid.mlir", []byte(source))
	require.NoError(t, err)
	artifact, err := encoder.Encode(module, encoder.Options{})
	require.NoError(t, err)
	program, err := vm.Load(artifact)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, program.Close()) })
	f, err := program.Func("")
	require.NoError(t, err)
	return f
}

func oneEach(values ...int32) (lists [][]*tensor.Tensor) {
	for _, n := range values {
		lists = append(lists, []*tensor.Tensor{tensor.Scalar(n)})
	}
	return lists
}

// Each replica adds up the values of all, as many times as its own value says.
const repeatedSum = `func.func @main(%n: tensor<i32>) -> tensor<i32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %x = %one) : tensor<i32>, tensor<i32> cond {
    %more = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %sum = "stablehlo.cross-replica-sum"(%x) {replica_groups = dense<> : tensor<0x0xi64>} : (tensor<i32>) -> tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %sum : tensor<i32>, tensor<i32>
  }
  return %r#1 : tensor<i32>
}`

func TestGridRunsCollectivesInLoops(t *testing.T) {
	f := entryOf(t, repeatedSum)
	results, err := f.CallGrid(t.Context(), vm.Grid{Replicas: 3}, oneEach(4, 4, 4)...)
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprint(oneEach(81, 81, 81)), fmt.Sprint(results))

	alone, err := f.Call(t.Context(), tensor.Scalar[int32](4))
	require.NoError(t, err)
	assert.Equal(t, []int32{1}, tensor.Data[int32](alone[0]))

	_, err = f.CallGrid(t.Context(), vm.Grid{Replicas: 3}, oneEach(4, 4)...)
	assert.ErrorIs(t, err, vm.ErrSignature)
}

func TestGridDeadlockIsATrap(t *testing.T) {
	_, err := entryOf(t, repeatedSum).CallGrid(t.Context(), vm.Grid{Replicas: 2}, oneEach(1, 2)...)
	var trap *vm.Trap
	require.ErrorAs(t, err, &trap)
	assert.Equal(t, "stablehlo.cross-replica-sum", trap.Op)
	assert.ErrorContains(t, err, "deadlock: replica 0 has finished; replica 1 waits in grid.mlir:8:5: stablehlo.cross-replica-sum")
}

func TestGridTalksToTheHost(t *testing.T) {
	f := entryOf(t, `func.func @main(%t: !stablehlo.token) {
	  %x:2 = "stablehlo.infeed"(%t) : (!stablehlo.token) -> (tensor<i32>, !stablehlo.token)
	  %y = stablehlo.negate %x#0 : tensor<i32>
	  "stablehlo.send"(%y, %x#1) {channel_handle = #stablehlo.channel_handle<handle = 7, type = 2>, is_host_transfer = true} : (tensor<i32>, !stablehlo.token) -> !stablehlo.token
	  return
	}`)
	var mu sync.Mutex
	sent := map[[2]int]int32{}
	_, err := f.CallGrid(t.Context(), vm.Grid{
		Partitions: 2,
		Receive: func(_ context.Context, process, channel int) ([]*tensor.Tensor, error) {
			assert.Equal(t, vm.FeedChannel, channel)
			return oneEach(int32(10 + process))[0], nil
		},
		Send: func(_ context.Context, process, channel int, values []*tensor.Tensor) error {
			mu.Lock()
			defer mu.Unlock()
			sent[[2]int{process, channel}] = tensor.Data[int32](values[0])[0]
			return nil
		},
	}, nil, nil)
	require.NoError(t, err)
	assert.Equal(t, map[[2]int]int32{{0, 7}: -10, {1, 7}: -11}, sent)

	_, err = f.Call(t.Context())
	assert.ErrorContains(t, err, "stablehlo.infeed: it transfers to or from the host")
}

func TestExportsRunAsPythonCallsThem(t *testing.T) {
	call := func(name string, inputs ...*tensor.Tensor) []float32 {
		source, err := os.ReadFile("../encoder/testdata/jax/" + name)
		require.NoError(t, err)
		results, err := entryOf(t, string(source)).Call(t.Context(), inputs...)
		require.NoError(t, err)
		return tensor.Data[float32](results[0])
	}
	for _, name := range []string{"sharded.jaxexport", "sharded.mlir"} {
		assert.Equal(t, []float32{4, 6, 112, 114}, call(name, tensor.FromSlice([]float32{1, 2, 3, 4, 5, 6, 7, 8})), name)
	}
	// The second platform is the CPU, and two of the arguments are unused.
	assert.Equal(t, []float32{3, 6}, call("scale.jaxexport",
		tensor.Scalar[float32](3), tensor.New(tensor.F32, 3), tensor.New(tensor.U32, 2), tensor.FromSlice([]float32{1, 2})))
}

func TestGridMustFitTheReplicaGroups(t *testing.T) {
	f := entryOf(t, strings.Replace(repeatedSum, "dense<> : tensor<0x0xi64>", "dense<[[0, 1]]> : tensor<1x2xi64>", 1))
	_, err := f.CallGrid(t.Context(), vm.Grid{Replicas: 3}, oneEach(1, 1, 1)...)
	assert.ErrorContains(t, err, "more processes than the 2 in the replica groups")
	_, err = f.Call(t.Context(), tensor.Scalar[int32](1))
	assert.ErrorContains(t, err, "needs at least 2 replicas")
}
