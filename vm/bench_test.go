package vm_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// BenchmarkCallers gives the time for each call completed, as more goroutines share one program.
func BenchmarkCallers(b *testing.B) {
	artifact, err := encoder.Encode(bridge.Seal(asm.MustParse(`public func @main(%x: 256x256xf32) {
		%square = dot %x, %x lhs_contract=[1] rhs_contract=[0] result=f32
		%hidden = tanh %square
		%y = dot %hidden, %x lhs_contract=[1] rhs_contract=[0] result=f32
		return %y
	}`)), encoder.Options{})
	require.NoError(b, err)
	program, err := vm.Load(artifact)
	require.NoError(b, err)
	x := tensor.New(tensor.F32, 256, 256)
	for _, callers := range []int{1, 8} {
		b.Run(fmt.Sprint(callers), func(b *testing.B) {
			var calls atomic.Int64
			var running sync.WaitGroup
			for range callers {
				running.Go(func() {
					for calls.Add(1) <= int64(b.N) {
						_, err := program.Call(b.Context(), "main", x)
						assert.NoError(b, err)
					}
				})
			}
			running.Wait()
		})
	}
}
