package encoder_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func load(t *testing.T, module *format.Module, options ...vm.Option) *vm.Program {
	t.Helper()
	program, err := vm.Load(encode(t, bridge.IR(module), encoder.Options{}), options...)
	require.NoError(t, err)
	t.Cleanup(func() { program.Close() })
	return program
}

func checkpoint(name string, value *tensor.Tensor) encoder.Checkpoint {
	return encoder.Checkpoint{Tensors: []tensor.Member{{Name: name, Tensor: value}}}
}

func TestEditsLeaveTheirArgumentAlone(t *testing.T) {
	original := compile(t, `meta "k" "old"
		var @state: 2xf32 = 0
		public func @main(%x "x": ?xf32 dims("n"), %open "open": 2xf32) {
			%w = constant [1, 2] : 2xf32 weight("w")
			return %w
		}`)
	before := asm.String(bridge.IR(original))
	pair := tensor.FromSlice([]float32{3, 4})
	noWarnings := func(m *format.Module, warnings []string, err error) (*format.Module, error) {
		assert.Empty(t, warnings)
		return m, err
	}
	check := func(edited *format.Module, err error) {
		t.Helper()
		require.NoError(t, err)
		after := asm.String(bridge.IR(edited))
		assert.NotEqual(t, before, after)
		assert.Contains(t, after, `dims("n")`)
		assert.Equal(t, before, asm.String(bridge.IR(original)))
	}
	for _, name := range []string{"w", "open", "state"} {
		check(noWarnings(encoder.Bind(original, encoder.BindOptions{}, checkpoint(name, pair))))
	}
	check(encoder.Rename(original, "", map[string]string{"x": "open", "open": "x"}))
	check(noWarnings(encoder.Merge(encoder.Part{Name: "a", Module: original}, encoder.Part{Name: "b", Module: original})))
	check(encoder.SetMeta(original, "k", "new"))
	check(encoder.Attach(original, "labels", []byte("cat")))
	check(encoder.AddSample(original, encoder.Sample{Inputs: []*tensor.Tensor{pair, pair}, Results: []*tensor.Tensor{pair}}))

	_, err := encoder.AddSample(original, encoder.Sample{Inputs: []*tensor.Tensor{pair, tensor.Scalar(true)}, Results: []*tensor.Tensor{pair}})
	assert.EqualError(t, err, "input 1: expected 2xf32, found i1")
	_, _, err = encoder.Bind(nil, encoder.BindOptions{})
	assert.ErrorContains(t, err, "expected a module")
}

func TestMergedProgramsShareVariablesAndWeights(t *testing.T) {
	const writer = `var @cache: 2xf32 = 0
		public func @main(%x: 2xf32) {
			%old = load variable=@cache
			%new = add %old, %x
			store %new variable=@cache
			return %new
		}`
	// An importer makes a weight of the state that its program only reads.
	const reader = `public func @main() {
			%cache = constant [0, 9] : 2xf32 weight("cache")
			return %cache
		}`
	large := bridge.Seal(returning(tensor.F32, weights(10_000)))
	merged, warnings, err := encoder.Merge(
		encoder.Part{Name: "peek", Module: compile(t, reader)},
		encoder.Part{Name: "prefill", Module: compile(t, writer)}, encoder.Part{Name: "decode", Module: compile(t, writer)},
		encoder.Part{Name: "a", Module: large}, encoder.Part{Name: "b", Module: bridge.Seal(returning(tensor.F32, weights(10_000)))},
	)
	require.NoError(t, err)
	assert.Equal(t, []string{`the shared variable "cache" starts with its first value, and not the one that "peek" has`}, warnings)
	assert.Less(t, len(encode(t, bridge.IR(merged), encoder.Options{})), 41_000)

	session := load(t, merged).NewSession()
	for _, function := range []string{"prefill", "decode"} {
		_, err := session.Call(t.Context(), function, tensor.FromSlice([]float32{1, 2}))
		require.NoError(t, err)
	}
	results, err := session.Call(t.Context(), "peek")
	require.NoError(t, err)
	assert.Equal(t, []float32{2, 4}, tensor.Data[float32](results[0]))
}

func TestAProgramReadsItsAttachments(t *testing.T) {
	content := []byte("cat\ndog\n")
	module, err := encoder.Attach(compile(t, "public func @main() { return }"), "labels", content)
	require.NoError(t, err)
	clear(content)
	program := load(t, module)
	assert.Equal(t, []string{"labels"}, program.Attachments())
	labels, err := program.Attachment("labels")
	require.NoError(t, err)
	assert.Equal(t, "cat\ndog\n", string(labels))
	_, err = program.Attachment("tokenizer.json")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestADigestIsGivenOnlyOnceChecked(t *testing.T) {
	artifact := encode(t, returning(tensor.F32, weights(1000)), encoder.Options{})
	for _, damaged := range []bool{false, true} {
		program, err := vm.Load(artifact)
		require.NoError(t, err)
		digest, err := program.Digest()
		assert.Equal(t, damaged, err != nil)
		assert.Equal(t, damaged, digest == [32]byte{})
		require.NoError(t, program.Close())
		artifact[len(artifact)-1]++
	}
}

func TestEditsKeepGridsWorking(t *testing.T) {
	part := func(name, op string) encoder.Part {
		return encoder.Part{Name: name, Module: compile(t, `func.func @main(%x: tensor<i32> {jax.arg_info = "x"}) -> tensor<i32> {
			%y = "interpreter.run_parallel"(%x) {programs = [[@each]]} : (tensor<i32>) -> tensor<i32>
			return %y : tensor<i32>
		}
		func.func @each(%x: tensor<i32> {jax.arg_info = "x"}) -> tensor<i32> {
			%y = stablehlo.`+op+` %x, %x : tensor<i32>
			return %y : tensor<i32>
		}`)}
	}
	merged, _, err := encoder.Merge(part("double", "add"), part("square", "multiply"))
	require.NoError(t, err)
	bound, _, err := encoder.Bind(merged, encoder.BindOptions{}, checkpoint("x", tensor.Scalar(int32(3))))
	require.NoError(t, err)
	session := load(t, bound).NewSession()
	for function, want := range map[string]int32{"double": 6, "square": 9} {
		results, err := session.Call(t.Context(), function)
		require.NoError(t, err)
		assert.Equal(t, []int32{want}, tensor.Data[int32](results[0]))
	}
}

func TestMergeDropsTheSamplesThatItOutdates(t *testing.T) {
	part := func(name, start string) encoder.Part {
		module := compile(t, "var @n: i32 = "+start+"\npublic func @main() {\n%n = load variable=@n\nreturn %n\n}")
		result, err := tensor.Parse("i32=" + start)
		require.NoError(t, err)
		module, err = encoder.AddSample(module, encoder.Sample{Results: []*tensor.Tensor{result}})
		require.NoError(t, err)
		return encoder.Part{Name: name, Module: module}
	}
	merged, warnings, err := encoder.Merge(part("a", "1"), part("b", "2"), part("c", "1"))
	require.NoError(t, err)
	assert.Len(t, warnings, 1)
	var sampled []string
	for _, sample := range bridge.IR(merged).Samples {
		sampled = append(sampled, sample.Func)
	}
	assert.Equal(t, []string{"a", "c"}, sampled)
}

func TestRenamePrefersANameToAPosition(t *testing.T) {
	module := compile(t, `public func @main(%a "input1": f32, %b "input2": f32) { return }`)
	renamed, err := encoder.Rename(module, "", map[string]string{"input1": "left", "input2": "right"})
	require.NoError(t, err)
	assert.Equal(t, []string{"left", "right"}, bridge.IR(renamed).Funcs[0].ParamNames)

	_, err = encoder.Rename(module, "", map[string]string{"input0": "left", "input1": "right"})
	assert.EqualError(t, err, `"input0" and "input1" are the same argument or result`)
}

func TestAConstantOfLooseTypeIsNoWeight(t *testing.T) {
	module := compile(t, `public func @main() {
		%c = constant dtype=f32 shape=[100] data=[`+strings.Repeat("1,", 99)+`2] : ?xf32
		return %c
	}`)
	assert.Empty(t, weight.List(bridge.IR(module)))
}
