package encoder_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/encoder/internal/jaxexport"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/vhlo"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func fromJAX(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", "jax", name))
	require.NoError(t, err)
	return data
}

func strippedBytes(t *testing.T, source []byte) []byte {
	module, _, err := encoder.Compile("program", source)
	require.NoError(t, err)
	artifact, err := encoder.Encode(module, encoder.Options{Strip: true})
	require.NoError(t, err)
	return artifact
}

func TestEveryFormOfAProgramGivesTheSameBytes(t *testing.T) {
	for text, forms := range map[string]string{
		"old.mlir": `old.0.9.0.mlirbc old.0.10.0.mlirbc old.0.12.0.mlirbc old.0.14.0.mlirbc old.0.15.0.mlirbc
			old.plain2.mlirbc old.plain5.mlirbc old.plain6.mlirbc old.vhlo.mlir`,
		"new.mlir":      "new.1.15.0.mlirbc new.vhlo.mlir",
		"newest.mlir":   "newest.1.27.0.mlirbc newest.vhlo.mlir newest.plain6.mlirbc",
		"resource.mlir": "resource.mlirbc",
	} {
		want := strippedBytes(t, fromJAX(t, text))
		for form := range strings.FieldsSeq(forms) {
			t.Run(form, func(t *testing.T) { assert.Equal(t, want, strippedBytes(t, fromJAX(t, form))) })
		}
	}
}

// edited returns data with the first of each old string replaced by the next, which is as long.
func edited(t *testing.T, data []byte, oldNew ...string) []byte {
	for i := 0; i < len(oldNew); i += 2 {
		require.True(t, bytes.Contains(data, []byte(oldNew[i])), oldNew[i])
		data = bytes.Replace(data, []byte(oldNew[i]), []byte(oldNew[i+1]), 1)
	}
	return data
}

func TestArtifactsFromLaterVersions(t *testing.T) {
	known := fromJAX(t, "new.1.15.0.mlirbc")
	later := edited(t, known, "v1.15.0", "v1.99.0")
	assert.Equal(t, strippedBytes(t, known), strippedBytes(t, later))

	_, _, err := encoder.Compile("later", edited(t, later, "exponential_v2", "exponential_v3"))
	assert.Regexp(t, `^later: offset \d+: unknown op "vhlo.exponential_v3".* StableHLO 1\.99\.0.* 1\.27\.0 or earlier`, err)

	_, _, err = encoder.Compile("later", edited(t, later, "R\x0d", "R\x0f"))
	assert.ErrorContains(t, err, "expected MLIR bytecode of version 0 to 6, found version 7")
}

func TestElidedConstantsInBytecode(t *testing.T) {
	_, _, err := encoder.Compile("elided", fromJAX(t, "elided.mlirbc"))
	assert.ErrorContains(t, err, mlir.ElidedMessage)
}

func TestExportHasThePythonSignature(t *testing.T) {
	module, warnings, err := encoder.Compile("scale", fromJAX(t, "scale.jaxexport"))
	require.NoError(t, err)
	assert.Empty(t, warnings)
	main := bridge.IR(module).Func("main")
	assert.Equal(t, []string{"parameters['gain']", "args[0]['spare']", "args[1]", "x"}, main.ParamNames)
	assert.Equal(t, []string{"f32", "3xf32", "2xu32", "2xf32"}, typeNames(main.Body.Params))
}

func TestSymbolicSizesKeepTheirNamesAndBounds(t *testing.T) {
	want := []ir.Dim{{Name: "batch", Min: 2, Max: 64}, {Name: "2*pairs"}}
	for _, name := range []string{"cubes.jaxexport", "cubes.mlirbc"} {
		module, _, err := encoder.Compile(name, fromJAX(t, name))
		require.NoError(t, err)
		main := bridge.IR(module).Func("main")
		assert.Equal(t, [][]ir.Dim{want, nil}, main.ParamDims, name)
		if name == "cubes.jaxexport" {
			assert.Equal(t, [][]ir.Dim{want}, main.ResultDims)
		}
	}
}

func TestEachVJPIsAFunction(t *testing.T) {
	module, warnings, err := encoder.Compile("cubes", fromJAX(t, "cubes.jaxexport"))
	require.NoError(t, err)
	assert.Empty(t, warnings)
	vjp := bridge.IR(module).Func("vjp")
	assert.Equal(t, []string{"x", "gain", "d_result['cubes']"}, vjp.ParamNames)
	assert.Equal(t, []string{"d_x", "d_gain"}, vjp.ResultNames)

	artifact, err := encoder.Encode(module, encoder.Options{})
	require.NoError(t, err)
	program, err := vm.Load(artifact)
	require.NoError(t, err)
	defer program.Close()
	x, ones := tensor.FromSlice([]float32{1, 2, 3, 4}, 2, 2), tensor.FromSlice([]float32{1, 1, 1, 1}, 2, 2)
	gain := tensor.Scalar[float32](2)
	first, err := program.Call(t.Context(), "vjp", x, gain, ones)
	require.NoError(t, err)
	assert.Equal(t, []float32{6, 24, 54, 96}, tensor.Data[float32](first[0]))
	assert.Equal(t, []float32{100}, tensor.Data[float32](first[1]))
	second, err := program.Call(t.Context(), "vjp2", x, gain, ones, ones, tensor.Scalar[float32](0))
	require.NoError(t, err)
	assert.Equal(t, []float32{12, 24, 36, 48}, tensor.Data[float32](second[0]))
}

func typeNames(values []*ir.Value) (names []string) {
	for _, v := range values {
		names = append(names, v.String())
	}
	return names
}

var binaryForms = []string{"old.0.9.0.mlirbc", "old.plain6.mlirbc", "new.1.15.0.mlirbc", "newest.1.27.0.mlirbc", "scale.jaxexport", "sharded.jaxexport"}

func TestDamagedArtifactsGetErrors(t *testing.T) {
	for _, name := range binaryForms {
		t.Run(name, func(t *testing.T) {
			data, refused := fromJAX(t, name), 0
			for i := 0; i < len(data); i += 5 {
				if _, err := vhlo.Read(name, data[:i]); strings.HasSuffix(name, "mlirbc") && i < len(data)/2 {
					require.ErrorContains(t, err, name+": offset ", "cut at %d", i)
				}
				damaged := bytes.Clone(data)
				damaged[i] ^= 1 << (i % 8)
				if _, _, err := encoder.Compile(name, damaged); err != nil {
					refused++
					require.ErrorContains(t, err, name, "byte %d", i)
				}
			}
			assert.Greater(t, refused, len(data)/20)
		})
	}
}

// An export whose tree of inputs has two children at each level, which are the same table.
func TestExportWithAnExponentialTreeIsRefused(t *testing.T) {
	var file []byte
	put := func(words ...uint32) {
		for _, word := range words {
			file = binary.LittleEndian.AppendUint32(file, word)
		}
	}
	const rootIndex, nodeIndex = 4, 16
	put(24, 8<<16|10, 0, 4) // the root's index has only field 2, the tree
	put(12<<16|8, 8<<16|4)  // a node's has a kind and children
	put(uint32(len(file))-rootIndex, 4)
	for range 60 {
		put(uint32(len(file))-nodeIndex, 2, 4, 2, 8, 4)
	}
	put(uint32(len(file))-nodeIndex, 0, 4, 0)
	_, _, err := jaxexport.Import("tree", file)
	assert.ErrorContains(t, err, "expand to more than 16 times the size of the file")
}

func fuzzSources(f *testing.F, pattern string) {
	names, err := filepath.Glob(filepath.Join("testdata", "jax", pattern))
	require.NoError(f, err)
	require.NotEmpty(f, names)
	for _, name := range names {
		f.Add(fromJAX(f, filepath.Base(name)))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		if _, _, err := encoder.Compile("fuzzed", source); err != nil {
			require.ErrorContains(t, err, "fuzzed")
		}
	})
}

func FuzzMLIRBytecode(f *testing.F) { fuzzSources(f, "*.mlirbc") }
func FuzzJAXExport(f *testing.F)    { fuzzSources(f, "*.jaxexport") }
