package stablehlo_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder/internal/mlir/mlirtest"
	"github.com/amber/amber/encoder/internal/stablehlo"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func importText(text []byte) (*ir.Module, []string, error) {
	tree, err := stablehlo.Parse("f.mlir", text)
	if err != nil {
		return nil, nil, err
	}
	return stablehlo.Import(tree)
}

func TestInvalidPrograms(t *testing.T) {
	mlirtest.Refusals(t, "testdata/invalid.mlir", func(text []byte) error {
		_, _, err := importText(text)
		return err
	})
}

func TestNamesDonationAndLocations(t *testing.T) {
	m, warnings, err := importText([]byte(`
		func.func @main(%a: tensor<f32> {tf.aliasing_output = 0 : i32} loc("state"), %t: !stablehlo.token,
		    %b: tuple<tensor<i32>, tensor<f32>> {mhlo.result_alias = #mhlo.result_alias<tuple_indices = [1], result_index = [0], must_alias>} loc("pair"))
		    -> (tensor<f32> {jax.result_info = "result.next"}) {
		  %0 = stablehlo.negate %a : tensor<f32> loc("jit(step)/neg"("model.py":7:9))
		  %1 = stablehlo.abs %0 : tensor<f32>
		  %unused = stablehlo.abs %1 : tensor<f32>
		  return %1 : tensor<f32>
		}`))
	require.NoError(t, err)
	assert.Empty(t, warnings)
	require.Len(t, m.Funcs, 1)
	f := m.Funcs[0]
	assert.Equal(t, []string{"state", "pair[0]", "pair[1]"}, f.ParamNames)
	assert.Equal(t, []string{"result.next"}, f.ResultNames)
	assert.Equal(t, []int{0, 2}, f.Donated)
	require.Len(t, f.Body.Body, 2)
	assert.Equal(t, "model.py:7:9: stablehlo.negate (jit(step)/neg)", f.Body.Body[0].Place())
	assert.Equal(t, "f.mlir:6:5: stablehlo.abs", f.Body.Body[1].Place())
}

func TestSourceWithoutMeaningWarnsAndTraps(t *testing.T) {
	for reason, body := range map[string]string{
		"function @elsewhere has no body": `func.call @elsewhere() : () -> ()`,
		`"mystery"`:                       `stablehlo.custom_call @mystery() {has_side_effect = true} : () -> ()`,
		"cannot compute with tensor<*xf32>": `%0 = stablehlo.constant dense<1.0> : tensor<f32>
			%1 = stablehlo.negate %0 : (tensor<f32>) -> tensor<*xf32>`,
	} {
		text := "func.func @main() {\n" + body + "\nreturn }"
		if reason[0] == 'f' {
			text += " func.func private @elsewhere()"
		}
		_, warnings, err := importText([]byte(text))
		require.NoError(t, err)
		require.NotEmpty(t, warnings, reason)
		assert.Contains(t, warnings[len(warnings)-1], reason)
		_, err = load(t, text).Call(t.Context(), "main")
		assert.ErrorContains(t, err, "trap:")
		assert.ErrorContains(t, err, reason)
	}
}

func TestBoundsAreEnforced(t *testing.T) {
	program := load(t, `!t = tensor<?xf32, #stablehlo.bounds<3>>
		func.func @main(%x: !t, %n: tensor<i32>) -> !t {
		  %0 = stablehlo.set_dimension_size %x, %n, dim = 0 : (!t, tensor<i32>) -> !t
		  return %0 : !t
		}`)
	call := func(x []float32, n int32) ([]*tensor.Tensor, error) {
		return program.Call(t.Context(), "main", tensor.FromSlice(x), tensor.Scalar(n))
	}
	results, err := call([]float32{1, 2}, 3)
	require.NoError(t, err)
	assert.Equal(t, []float32{1, 2, 0}, tensor.Data[float32](results[0]))
	_, err = call([]float32{1, 2}, 4)
	assert.ErrorContains(t, err, "size 4 is not between 0 and its bound of 3")
	_, err = call([]float32{1, 2, 3, 4}, 1)
	assert.ErrorContains(t, err, "axis 0 of argument 0 has size 4, above its bound of 3")
}

func TestHostFunctionsGetTheirConfiguration(t *testing.T) {
	for attributes, want := range map[string]string{
		`backend_config = "raw\00bytes"`: "raw\x00bytes",
		`api_version = 4, backend_config = {on, b = array<i64: 1, 2>, a = dense<0.5> : tensor<2xf32>, t = f16, s = "x"}`: `{"a":[0.5,0.5],"b":[1,2],"on":true,"s":"x","t":"f16"}`,
	} {
		got := ""
		record := vm.WithHostFunc("note", func(_ context.Context, config string, _ []*tensor.Tensor) ([]*tensor.Tensor, error) {
			got = config
			return nil, nil
		})
		text := `func.func @main() { stablehlo.custom_call @note() {has_side_effect = true, ` + attributes + `} : () -> () return }`
		_, err := load(t, text, record).Call(t.Context(), "main")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

// FuzzText holds that any text is refused with a place, or becomes a module that verifies.
func FuzzText(f *testing.F) {
	for _, program := range selfChecking(f) {
		f.Add([]byte(program.Text))
	}
	for _, path := range []string{"testdata/invalid.mlir", "../mlir/testdata/errors.mlir"} {
		for _, program := range mlirtest.Chunks(f, path) {
			f.Add([]byte(program.Text))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		m, _, err := importText(text)
		if err == nil {
			require.NoError(t, ir.Verify(m))
			return
		}
		require.Regexp(t, `^f\.mlir:\d+:\d+: `, err, "the error has no place")
	})
}

func TestPlacesOfConstantsDoNotMatter(t *testing.T) {
	program := func(outside, inside string) []byte {
		return compile(t, `func.func @main(%p: tensor<i1>, %x: tensor<2xf32>) -> tensor<2xf32> {`+outside+`
			%r = "stablehlo.if"(%p) ({ stablehlo.return %x : tensor<2xf32> }, {`+inside+`
			  %0 = stablehlo.clamp %low, %x, %high : tensor<2xf32>
			  stablehlo.return %0 : tensor<2xf32>
			}) : (tensor<i1>) -> tensor<2xf32>
			return %r : tensor<2xf32> }`)
	}
	const (
		low   = " %low = stablehlo.constant dense<0.0> : tensor<2xf32>"
		spelt = " %zero = stablehlo.constant dense<0.0> : tensor<f32> %low = stablehlo.broadcast %zero, sizes = [2] : (tensor<f32>) -> tensor<2xf32>"
		high  = " %high = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32>"
		dead  = " %dead = stablehlo.sine %high : tensor<2xf32>"
	)
	want := program("", low+high)
	assert.Equal(t, want, program(high+dead+low, ""))
	assert.Equal(t, want, program(spelt, high))
	assert.NotEqual(t, want, program(strings.Replace(low, "0.0", "-0.0", 1), high))
}
