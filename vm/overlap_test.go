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
