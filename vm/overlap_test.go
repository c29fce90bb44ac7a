package vm_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func TestOverlappingOutputsAreRefused(t *testing.T) {
	f := entry(t, sumAndSwap)
	memory := []float32{1, 2, 3, 4, 5, 6, 7, 8}
	at := func(start int) *tensor.Tensor { return tensor.FromSlice(memory[start : start+2]) }
	for message, outputs := range map[string][]*tensor.Tensor{
		"outputs 0 and 1 share memory":        {at(5), at(4)},
		"output 1 shares memory with input 0": {nil, at(1)},
		"output 0 shares memory with input 1": {at(3), at(6)},
	} {
		err := f.CallInto(t.Context(), outputs, at(0), at(2))
		require.ErrorIs(t, err, vm.ErrSignature)
		require.ErrorContains(t, err, message)
	}
	require.NoError(t, f.CallInto(t.Context(), []*tensor.Tensor{at(4), at(6)}, at(0), at(2)))
	require.Equal(t, []float32{1, 2, 3, 4, 4, 6}, memory[:6])
}

// The first output is of another type, so it is replaced. The second must still be seen to be the input.
func TestAReplacedOutputHidesNoDonation(t *testing.T) {
	bothWays(t, func(t *testing.T, options ...vm.Option) {
		f := entry(t, `public func @main(%x: 6xf32) {
			%n = constant 1 : i32
			%y = reverse %x axes=[0]
			%z = neg %x
			return %n, %y, %z, %x
		}`, options...)
		x := tensors(t, "6xf32=1,2,3,4,5,6")[0]
		outputs := []*tensor.Tensor{x, x, nil, nil}
		require.NoError(t, f.CallInto(t.Context(), outputs, x))
		requireTensors(t, outputs, "i32=1", "6xf32=6,5,4,3,2,1", "6xf32=-1,-2,-3,-4,-5,-6", "6xf32=1,2,3,4,5,6")
	})
}
