package standard_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/encoder/internal/mlir/mlirtest"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/weight"
)

// hosts has, for each importer, text that makes a module its own.
var hosts = map[string]string{
	"stablehlo": "",
	"tosa":      "\ntosa.variable @unused : tensor<f32>",
}

func TestOpsGiveKnownValues(t *testing.T) {
	for outer, marker := range hosts {
		t.Run(outer, func(t *testing.T) {
			mlirtest.Calls(t, "testdata/ops.mlir", func(text string) []byte {
				module, _, err := encoder.Compile("f.mlir", []byte(text+marker))
				require.NoError(t, err)
				require.Equal(t, outer, bridge.IR(module).Dialect)
				artifact, err := encoder.Encode(module, encoder.Options{})
				require.NoError(t, err)
				return artifact
			})
		})
	}
}

func TestEveryOpIsRun(t *testing.T) {
	text, err := os.ReadFile("testdata/ops.mlir")
	require.NoError(t, err)
	for name := range standard.Ops() {
		isAlias := strings.HasPrefix(name, "quantfork.") || name == "quant.stats" // of tensor.cast's row, or of quant's
		assert.True(t, isAlias || strings.Contains(string(text), name), "no program runs %s", name)
	}
}

func TestInvalidPrograms(t *testing.T) {
	for _, marker := range hosts {
		mlirtest.Refusals(t, "testdata/invalid.mlir", func(text []byte) error {
			_, _, err := encoder.Compile("f.mlir", append(text, marker...))
			return err
		})
	}
}

func TestWeightsGetTheNamesThatTheSourceOffers(t *testing.T) {
	const text = `
		ml_program.global private @"dense/kernel"(dense<[1.0, 2.0]> : tensor<2xf32>) : tensor<2xf32>
		func.func @main() -> (!t, !t, !t, !t, !t, !t) {
		  %0 = ml_program.global_load @"dense/kernel" : !t
		  %1 = arith.constant dense_resource<embedding> : !t
		  %2 = arith.constant dense<0.0> : !t loc("first/bias")
		  %3 = arith.constant dense<0.0> : !t loc("second/bias")
		  %4 = arith.constant dense<3.0> : !t loc("shared")
		  %5 = arith.constant dense<4.0> : !t loc("shared")
		  return %0, %1, %2, %3, %4, %5 : !t, !t, !t, !t, !t, !t
		}
		{-# dialect_resources: {builtin: {embedding: "0x040000000000803F00000040"}} #-}`
	for outer, marker := range hosts {
		module, _, err := encoder.Compile("f.mlir", []byte("!t = tensor<2xf32>"+text+marker))
		require.NoError(t, err)
		var names []string
		for _, w := range weight.List(bridge.IR(module)) {
			names = append(names, w.Names...)
			assert.False(t, w.Folded, "%s: %s", outer, w.Name())
		}
		assert.Equal(t, []string{"dense/kernel", "embedding", "first/bias", "second/bias"}, names, outer)
	}
}
