package vm_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

const stateful = `
var @totals: 3xf32 = 1
var @last: f32

public func @add(%x: f32) {
	%old = load variable=@totals
	%new = add %old, %x
	store %new variable=@totals
	store %x variable=@last
	return %old
}

public func @recall() {
	%x = load variable=@last
	return %x
}

public func @draw() {
	%a = seed
	%b = seed
	return %a, %b
}`

func TestVariables(t *testing.T) {
	bothWays(t, func(t *testing.T, options ...vm.Option) {
		program, two := load(t, stateful, options...), tensor.Scalar[float32](2)
		session := program.NewSession()
		_, err := session.Call(t.Context(), "recall")
		require.ErrorContains(t, err, `trap: load: variable "last" is read before it is written`)
		for _, want := range []string{"3xf32=1", "3xf32=3", "3xf32=5"} {
			out, err := session.Call(t.Context(), "add", two)
			require.NoError(t, err)
			requireTensors(t, out, want)
			out, err = program.Call(t.Context(), "add", two)
			require.NoError(t, err)
			requireTensors(t, out, "3xf32=1")
		}
		out, err := session.Call(t.Context(), "recall")
		require.NoError(t, err)
		requireTensors(t, out, "f32=2")

		session.Reset(0)
		add, err := session.Func("add")
		require.NoError(t, err)
		out, err = add.Call(t.Context(), two)
		require.NoError(t, err)
		requireTensors(t, out, "3xf32=1")
	})
}

func TestSaveAndRestore(t *testing.T) {
	step := func(s *vm.Session) string {
		totals, err := s.Call(t.Context(), "add", tensor.Scalar[float32](2))
		require.NoError(t, err)
		seeds, err := s.Call(t.Context(), "draw")
		require.NoError(t, err)
		return totals[0].String() + seeds[0].String()
	}
	original, restored := load(t, stateful).NewSession(), load(t, stateful, vm.WithSeed(7)).NewSession()
	first := step(original)
	var saved bytes.Buffer
	require.NoError(t, original.Save(&saved))
	require.NoError(t, restored.Restore(saved.Bytes()))
	require.Error(t, restored.Restore(saved.Bytes()[:saved.Len()-1]))
	second := step(original)
	require.NotEqual(t, first, second)
	require.Equal(t, second, step(restored))

	require.ErrorContains(t, load(t, sumAndSwap).NewSession().Restore(saved.Bytes()), "from another program")
}

func TestSeeds(t *testing.T) {
	draw := func(program *vm.Program) [2]string {
		out, err := program.Call(t.Context(), "draw")
		require.NoError(t, err)
		return [2]string{out[0].String(), out[1].String()}
	}
	program := load(t, stateful, vm.WithSeed(1))
	seeds := draw(program)
	require.NotEqual(t, seeds[0], seeds[1], "two draws were merged")
	require.Equal(t, seeds, draw(program))
	require.Equal(t, seeds, draw(load(t, stateful, vm.WithSeed(1), vm.WithoutOptimization())))
	require.NotEqual(t, seeds, draw(load(t, stateful, vm.WithSeed(2))))
}
