package encoder_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

func compile(t *testing.T, source string) *format.Module {
	t.Helper()
	module, _, err := encoder.Compile("/home/alice/model.mlir", []byte(source))
	require.NoError(t, err)
	return module
}

func TestArtifactsHoldNoAbsolutePaths(t *testing.T) {
	listing := asm.String(bridge.IR(compile(t, `func.func @main(%x: tensor<i1>) -> tensor<i1> {
		%0 = stablehlo.not %x : tensor<i1>
		%1 = stablehlo.not %0 : tensor<i1> loc("/home/alice/unix.py":1:1)
		%2 = stablehlo.not %1 : tensor<i1> loc("C:\\Users\\alice\\windows.py":1:1)
		%3 = stablehlo.not %2 : tensor<i1> loc("../../alice/parent.py":1:1)
		%4 = stablehlo.not %3 : tensor<i1> loc("models/relative.py":1:1)
		%5 = stablehlo.not %4 : tensor<i1> loc("f at /Users/alice smith/scope.py:3 and /home/alice/second.py")
		%6 = stablehlo.not %5 : tensor<i1> loc("/encoder/layer.0/Not")
		stablehlo.custom_call @shape_assertion(%6) {has_side_effect = true,
			error_message = "a / b (/home/alice/check.py:9), see https://example.org/a/b.py"} : (tensor<i1>) -> ()
		return %6 : tensor<i1>
	}`)))
	assert.NotContains(t, listing, "alice")
	for _, kept := range []string{
		`"model.mlir"`, `"unix.py"`, `"windows.py"`, `"parent.py"`, `"models/relative.py"`, `"f at scope.py:3 and second.py"`,
		`"/encoder/layer.0/Not"`, `"a / b (check.py:9), see https://example.org/a/b.py"`,
	} {
		assert.Contains(t, listing, kept)
	}
}

func TestNoPanicEscapes(t *testing.T) {
	for _, module := range []*format.Module{nil, {}} {
		assert.ErrorContains(t, encoder.Write(io.Discard, module, encoder.Options{}), "expected a module")
		assert.Equal(t, "1.0", module.Oldest().String())
	}
	m := returning(tensor.F32, weights(100))
	m.Funcs[0].Body.Body[0].Attrs.(*ir.Constant).Data = ir.LazyBlob(400, func() ([]byte, error) { panic(fs.ErrInvalid) })
	_, err := encoder.Encode(bridge.Seal(m), encoder.Options{})
	assert.ErrorContains(t, err, "internal error: invalid argument")
	assert.Error(t, new(decoder.File).Verify())
}

func TestAFileThatShrinksGivesAnError(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not truncate a file that is open")
	}
	path := filepath.Join(t.TempDir(), "model.bc")
	require.NoError(t, os.WriteFile(path, encode(t, returning(tensor.F32, weights(1<<20)), encoder.Options{}), 0o666))
	file, err := decoder.Open(path)
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, os.Truncate(path, 0))
	for _, err := range []error{file.Verify(), encoder.Write(io.Discard, file.Module, encoder.Options{})} {
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "internal error")
	}
}
