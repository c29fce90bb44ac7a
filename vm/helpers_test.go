package vm_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func poison(s *settings.Settings) { s.Poison = true }

func loadModule(t require.TestingT, m *ir.Module, options ...vm.Option) *vm.Program {
	artifact, err := encoder.Encode(bridge.Seal(m), encoder.Options{})
	require.NoError(t, err)
	program, err := vm.Load(artifact, append(options, poison)...)
	require.NoError(t, err)
	return program
}

func load(t *testing.T, text string, options ...vm.Option) *vm.Program {
	t.Helper()
	program := loadModule(t, asm.MustParse(text), options...)
	t.Cleanup(func() { require.NoError(t, program.Close()) })
	return program
}

func entry(t *testing.T, text string, options ...vm.Option) *vm.Func {
	t.Helper()
	f, err := load(t, text, options...).Func("")
	require.NoError(t, err)
	return f
}

// tensors parses literals such as "2xf32=1,2".
func tensors(t *testing.T, literals ...string) []*tensor.Tensor {
	t.Helper()
	list := make([]*tensor.Tensor, len(literals))
	for i, literal := range literals {
		var err error
		list[i], err = tensor.Parse(literal)
		require.NoError(t, err)
	}
	return list
}

func requireTensors(t *testing.T, found []*tensor.Tensor, literals ...string) {
	t.Helper()
	require.Len(t, found, len(literals))
	for i, want := range tensors(t, literals...) {
		require.Equal(t, want.String(), found[i].String(), "result %d", i)
	}
}

// bothWays runs a test with and without optimization.
func bothWays(t *testing.T, test func(t *testing.T, options ...vm.Option)) {
	t.Run("optimized", func(t *testing.T) { test(t) })
	t.Run("plain", func(t *testing.T) { test(t, vm.WithoutOptimization()) })
}
