package encoder_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// noiseFor returns normal noise of a port's type, with 3 for any size.
func noiseFor(t *testing.T, port vm.Port) *tensor.Tensor {
	shape := make([]int, len(port.Shape))
	for axis, size := range port.Shape {
		if shape[axis] = size; size == vm.AnySize {
			shape[axis] = 3
		}
	}
	noise, err := tensor.FromSlice(raw.As[float32](weights(ir.Product(shape))), shape...).Convert(port.DType)
	require.NoError(t, err)
	return noise
}

// withNoise compiles a source, and binds noise to the arguments whose names start with w.
func withNoise(t *testing.T, source string) *format.Module {
	module := compile(t, source)
	f, err := load(t, module).Func("")
	require.NoError(t, err)
	var noise encoder.Checkpoint
	for _, port := range f.Inputs() {
		if strings.HasPrefix(port.Name, "w") {
			noise.Tensors = append(noise.Tensors, tensor.Member{Name: port.Name, Tensor: noiseFor(t, port)})
		}
	}
	module, _, err = encoder.Bind(module, encoder.BindOptions{}, noise)
	require.NoError(t, err)
	return module
}

func runOnNoise(t *testing.T, module *format.Module, options ...vm.Option) []float64 {
	f, err := load(t, module, options...).Func("")
	require.NoError(t, err)
	results, err := f.Call(t.Context(), noiseFor(t, f.Inputs()[0]))
	require.NoError(t, err)
	return tensor.Values[float64](results[0])
}

func relativeError(want, got []float64) float64 {
	var change, norm float64
	for i := range want {
		change, norm = change+(got[i]-want[i])*(got[i]-want[i]), norm+want[i]*want[i]
	}
	return math.Sqrt(change / norm)
}

func TestQuantizeFindsTheAxisOfEachUse(t *testing.T) {
	for name, c := range map[string]struct {
		source, scales string
		rounds         bool
	}{
		"rows": {`public func @main(%x: ?x64xf32, %w "w": 40x64xf32) {
			%y = dot %x, %w lhs_contract=[1] rhs_contract=[1] result=f32`, "40x2", true},
		"columns, on the left": {`public func @main(%x: 64x?xf32, %w "w": 64x40xf32) {
			%y = dot %w, %x lhs_contract=[0] rhs_contract=[0] result=f32`, "2x40", true},
		"half precision": {`public func @main(%x: 2x64xf16, %w "w": 64x40xf16) {
			%y = dot %x, %w lhs_contract=[1] rhs_contract=[0] result=f16`, "2x40", true},
		"heads": {`public func @main(%x: ?x2x32xf32, %w "w": 2x32x40xf32) {
			%y = dot %x, %w lhs_contract=[1,2] rhs_contract=[0,1] result=f32`, "2x1x40", true},
		"a part, transposed for a batch": {`public func @main(%x: 2x5x64xf32, %w "w": 96x64xf32) {
			%part = slice %w start=[32,0] limit=[64,64] stride=[1,1]
			%t = transpose %part perm=[1,0]
			%b = broadcast %t shape=[2,64,32] axes=[1,2]
			%y = dot %x, %b lhs_batch=[0] rhs_batch=[0] lhs_contract=[2] rhs_contract=[1] result=f32`, "96x2", true},
		"a length that 32 does not divide": {`public func @main(%x: ?x100xf32, %w "w": 100x30xf32) {
			%y = dot %x, %w lhs_contract=[1] rhs_contract=[0] result=f32`, "5x30", false},
		"a function with other callers": {`func @f(%a: 32x32xf32, %b: 32x32xf32) -> (32x32xf32) {
				%c = dot %a, %b lhs_contract=[1] rhs_contract=[0] result=f32
				return %c
			}
			public func @main(%x: 32x32xf32, %w "w": 32x32xf32) {
			%h = call %x, %w callee=@f
			%y = call %h, %x callee=@f`, "1x32", false},
		"layers stacked for a loop": {`public func @main(%x: 4x32xf32, %w "w": 2x32x32xf32) {
			%zero = constant 0 : i32
			%n, %y, %same = while %zero, %x, %w (%i: i32, %h: 4x32xf32, %all: 2x32x32xf32) {
				%two = constant 2 : i32
				%more = compare %i, %two direction=lt
				return %more
			} (%i: i32, %h: 4x32xf32, %all: 2x32x32xf32) {
				%one = constant 1 : i32
				%next = add %i, %one
				%slice = dynamic_slice %all, %i, %zero, %zero shape=[1,32,32]
				%layer = reshape %slice shape=[32,32]
				%out = dot %h, %layer lhs_contract=[1] rhs_contract=[0] result=f32
				return %next, %out, %all
			}`, "2x1x32", true},
		"a lookup": {`public func @main(%x: ?xu8, %w "w": 10x64xf32) {
			%y = gather %w, %x window_axes=[1] collapsed_axes=[0] index_map=[0] index_axis=1 window_shape=[1,64]`, "10x2", false},
		"a convolution": {`public func @main(%x: 1x9x8xf32, %w "w": 16x8x3xf32) {
			%k = transpose %w perm=[2,1,0]
			%y = conv %x, %k strides=[1] low=[0] high=[0] input_dilation=[1] window_dilation=[1] groups=1 result=f32`, "16x1x1", false},
	} {
		t.Run(name, func(t *testing.T) {
			exact := withNoise(t, c.source+"\nreturn %y\n}")
			want := runOnNoise(t, exact)
			for dtype, bound := range map[tensor.DType]float64{tensor.I8: 0.015, tensor.I4: 0.15} {
				module, report, err := encoder.Quantize(exact, encoder.QuantizeOptions{To: dtype})
				require.NoError(t, err)
				require.Len(t, report, 1)
				assert.Less(t, report[0].Error, bound*0.7)
				assert.Equal(t, "1.0", module.Oldest().String())
				listing := asm.String(bridge.IR(module))
				assert.Contains(t, listing, c.scales+`xbf16 weight("w#scales")`)
				assert.Equal(t, c.rounds, strings.Contains(listing, "amber.round_groups"))
				got := runOnNoise(t, module)
				assert.InDelta(t, bound/2, relativeError(want, got), bound*0.499, "it must move, and not far")
				assert.Less(t, relativeError(runOnNoise(t, module, vm.WithoutOptimization()), got), 1e-3)
			}
		})
	}
}

func TestQuantizeCoversTheRangeOfFloats(t *testing.T) {
	open := compile(t, `public func @main(%x: 4xu8, %w "w": 4x64xf32) {
		%rows = iota dtype=i32 shape=[4] axis=0
		%y = gather %w, %rows window_axes=[1] collapsed_axes=[0] index_map=[0] index_axis=1 window_shape=[1,64]
		return %y
	}`)
	values := raw.As[float32](weights(4 * 64))
	for i := range values {
		values[i] *= []float32{1e-30, 1e30, 0, 1e-42}[i/64]
	}
	exact, _, err := encoder.Bind(open, encoder.BindOptions{}, checkpoint("w", tensor.FromSlice(values, 4, 64)))
	require.NoError(t, err)
	want := runOnNoise(t, exact)
	for dtype, bound := range map[tensor.DType]float64{tensor.I8: 0.01, tensor.I4: 0.12} {
		module, _, err := encoder.Quantize(exact, encoder.QuantizeOptions{To: dtype})
		require.NoError(t, err)
		got := runOnNoise(t, module)
		assert.Less(t, relativeError(want[:64], got[:64]), bound)
		assert.Less(t, relativeError(want[64:128], got[64:128]), bound)
		assert.InDeltaSlice(t, want[128:], got[128:], 1e-40)
	}
}

func TestInt4LeavesABottleneckWider(t *testing.T) {
	_, report, err := encoder.Quantize(withNoise(t, `public func @main(%x: 64xf32, %wide "wide": 64x128xf32, %narrow "w": 128x8xf32) {
		%h = dot %x, %wide lhs_contract=[0] rhs_contract=[0] result=f32
		%y = dot %h, %narrow lhs_contract=[0] rhs_contract=[0] result=f32
		return %y
	}`), encoder.QuantizeOptions{To: tensor.I4})
	require.NoError(t, err)
	assert.Equal(t, []tensor.DType{tensor.I4, tensor.I8}, []tensor.DType{report[0].To, report[1].To})
}

func TestAQuantizedWeightThatShapedTheCodeCannotChange(t *testing.T) {
	exact := withNoise(t, `public func @main(%x: 64xf32, %w "w": 64x8xf32) {
		%y = dot %x, %w lhs_contract=[0] rhs_contract=[0] result=f32
		return %y
	}`)
	weight.List(bridge.IR(exact))[0].Instrs[0].Weight.Folded = true
	module, _, err := encoder.Quantize(exact, encoder.QuantizeOptions{To: tensor.I8})
	require.NoError(t, err)

	values := raw.As[float32](weights(64 * 8))
	_, _, err = encoder.Bind(module, encoder.BindOptions{}, checkpoint("w", tensor.FromSlice(values, 64, 8)))
	require.NoError(t, err, "the value is the same")
	values[0] += 5
	_, _, err = encoder.Bind(module, encoder.BindOptions{}, checkpoint("w", tensor.FromSlice(values, 64, 8)))
	assert.ErrorContains(t, err, "built into the code")
}
