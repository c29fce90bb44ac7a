package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

const digits = "../digits/digits.bc"

func TestMain(m *testing.M) { ptest.MainWithDefault(m, "prism") }

func TestScoresEachFileAndListsTheBadOnes(t *testing.T) {
	members, err := tensor.ReadFile("../digits/images.npy")
	require.NoError(t, err)
	pixels := tensor.Data[uint8](members[0].Tensor)
	in, out := t.TempDir(), t.TempDir()
	files := map[string]*tensor.Tensor{
		"monday/a.npz":  tensor.FromSlice(pixels[:3*64], 3, 8, 8),
		"monday/b.npy":  tensor.FromSlice(pixels[3*64:8*64], 5, 8, 8),
		"tuesday/a.npz": tensor.FromSlice(pixels[8*64:], 56, 8, 8),
	}
	for name, images := range files {
		path := filepath.Join(in, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, tensor.WriteFile(path, tensor.Member{Name: "images", Tensor: images}))
	}
	require.NoError(t, tensor.WriteFile(filepath.Join(in, "tuesday/flat.npy"), tensor.Member{Tensor: tensor.FromSlice(pixels)}))

	pipeline, scope := beam.NewPipelineWithRoot()
	Score(scope, digits, in+"/*/*.np?", out)
	assert.EqualValues(t, 1, count(ptest.RunAndValidate(t, pipeline), failedCounter))

	program, err := vm.Open(digits)
	require.NoError(t, err)
	defer program.Close()
	for name, images := range files {
		want, err := program.Call(t.Context(), "", images)
		require.NoError(t, err)
		got, err := tensor.ReadFile(filepath.Join(out, name+".results.npz"))
		require.NoError(t, err)
		assert.Equal(t, "confidence", got[1].Name)
		assert.Equal(t, want[0].Bytes(), got[0].Tensor.Bytes())
		assert.Equal(t, want[1].Bytes(), got[1].Tensor.Bytes())
	}
	failures, err := os.ReadFile(filepath.Join(out, failuresName))
	require.NoError(t, err)
	assert.Regexp(t, `^".*flat.npy": "wrong inputs.*4096xu8"\n$`, string(failures))
}
