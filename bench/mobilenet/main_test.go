package main

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// load returns a function that runs the network, and the format version of its artifact.
func load(t testing.TB, size int, quantized bool) (run func() *tensor.Tensor, version string) {
	source, image := mobileNet(size, quantized)
	module, _, err := encoder.Compile("mobilenet.mlir", source)
	require.NoError(t, err)
	artifact, err := encoder.Encode(module, encoder.Options{})
	require.NoError(t, err)
	file, err := decoder.Read(artifact, format.Current())
	require.NoError(t, err)
	program, err := vm.Load(artifact)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, program.Close()) })
	return func() *tensor.Tensor {
		results, err := program.Call(t.Context(), "main", image)
		require.NoError(t, err)
		return results[0]
	}, file.Version.String()
}

func TestBothFormsAreOneNetwork(t *testing.T) {
	quantized, version := load(t, 32, true)
	assert.Equal(t, "1.0", version, "every check is proven when compiling")
	exact, _ := load(t, 32, false)
	var signal, noise float64
	logits := quantized().Bytes()
	for i, want := range raw.As[float32](exact().Bytes()) {
		miss := (float64(int8(logits[i]))-float64(linear.zero))*linear.scale - float64(want)
		signal, noise = signal+float64(want*want), noise+miss*miss
	}
	assert.Less(t, math.Sqrt(noise/signal), 0.15)
}

func BenchmarkMobileNet(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(forms)) {
		b.Run(name, func(b *testing.B) {
			run, _ := load(b, imageSize, forms[name])
			run()
			for b.Loop() {
				run()
			}
		})
	}
}
