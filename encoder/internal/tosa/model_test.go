package tosa_test

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// These tests compare integer ops, on random values near their limits, with models that follow the pseudocode step by step.

// A model computes in int64, and notes whether a REQUIRE has failed.
type model struct{ failed bool }

func (m *model) require(ok bool) { m.failed = m.failed || !ok }

func (m *model) fit(n int64) int64 {
	m.require(n == int64(int32(n)))
	return n
}

// edgy draws integers of a width, which are often small or near its limits.
func edgy(bits int) *rapid.Generator[int64] {
	top := int64(1)<<(bits-1) - 1
	return rapid.OneOf(rapid.Int64Range(-top-1, top), rapid.Int64Range(-3, 3), rapid.Int64Range(top-2, top), rapid.Int64Range(-top-1, 1-top))
}

// randomTensor returns elements of a width, and the value that holds them.
func randomTensor(t *rapid.T, bits int, shape ...int) ([]int64, value) {
	elements := rapid.SliceOfN(edgy(bits), ir.Product(shape), ir.Product(shape)).Draw(t, "elements")
	return elements, valueOf(elements, bits, shape...)
}

func valueOf(elements []int64, bits int, shape ...int) value {
	var digits []byte
	for _, n := range elements {
		digits = append(digits, binary.LittleEndian.AppendUint64(nil, uint64(n))[:bits/8]...)
	}
	return value{strings.TrimSuffix(ir.TensorOf(0, shape...).String(), "opaque") + fmt.Sprint("i", bits), fmt.Sprintf(`"0x%X"`, digits)}
}

// expect checks that an example gives a result, or traps if the model has failed.
func (m *model) expect(t *rapid.T, e example, result value) {
	e.results = []value{result}
	wanted := 0
	if m.failed {
		e.results[0].elements, wanted = "", runs
	}
	require.Len(t, e.check(t), wanted)
}

func TestRescaleFollowsThePseudocode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		widths := rapid.SampledFrom([]int{8, 16, 32})
		from, to, channels := widths.Draw(t, "from"), widths.Draw(t, "to"), rapid.IntRange(1, 2).Draw(t, "channels")
		scale32 := rapid.Bool().Draw(t, "scale32")
		rounding, factorBits := "SINGLE_ROUND", 16
		if scale32 {
			rounding, factorBits = rapid.SampledFrom([]string{rounding, "DOUBLE_ROUND"}).Draw(t, "rounding"), 32
		}
		zero := func(bits int) int64 {
			if bits != 8 {
				return 0
			}
			return edgy(8).Draw(t, "zero")
		}
		inZero, outZero := zero(from), zero(to)
		factors := rapid.OneOf(rapid.Int64Range(0, 1<<(factorBits-1)-1), rapid.Just(int64(1)<<(factorBits-2)))
		multipliers := rapid.SliceOfN(factors, channels, channels).Draw(t, "multipliers")
		shifts := rapid.SliceOfN(rapid.OneOf(rapid.Int64Range(2, 62), rapid.Int64Range(28, 36)), channels, channels).Draw(t, "shifts")
		x, input := randomTensor(t, from, 2, channels)

		var m model
		for i := range x {
			v, shift := x[i]-inZero, shifts[i%channels]
			round := int64(1) << (shift - 1)
			m.require(!scale32 || -round <= v && v < round)
			if rounding == "DOUBLE_ROUND" && shift > 31 {
				round += 1<<30 + v>>63<<31
			}
			x[i] = min(max(m.fit(m.fit((v*multipliers[i%channels]+round)>>shift)+outZero), -1<<(to-1)), 1<<(to-1)-1)
		}
		m.expect(t, example{
			name: "rescale",
			op:   fmt.Sprintf("{input_unsigned = false, output_unsigned = false, per_channel = %t, rounding_mode = %s, scale32 = %t}", channels > 1, rounding, scale32),
			operands: []value{
				input, valueOf(multipliers, factorBits, channels), valueOf(shifts, 8, channels), valueOf([]int64{inZero}, from, 1), valueOf([]int64{outZero}, to, 1),
			},
		}, valueOf(x, to, 2, channels))
	})
}

// axis is one spatial axis of a convolution.
type axis struct{ input, kernel, before, after, stride, dilation, output int }

func randomAxis(t *rapid.T, transposed bool) axis {
	draw := func(low, high int) int { return rapid.IntRange(low, high).Draw(t, "size") }
	a := axis{input: draw(1, 3), kernel: draw(1, 3), before: draw(0, 1), stride: draw(1, 2), dilation: draw(1, 2)}
	if transposed {
		a.before, a.after = draw(1-a.kernel, 1), draw(0, 1)
		a.output = (a.input-1)*a.stride + a.before + a.after + a.kernel
		return a
	}
	travel := a.input + a.before - (a.kernel-1)*a.dilation - 1
	for ; travel < 0 || travel%a.stride != 0; travel++ {
		a.after++
	}
	a.output = travel/a.stride + 1
	return a
}

// source returns the input position that an output and a tap read, and whether there is one.
func (a axis) source(output, tap int, transposed bool) (int, bool) {
	i := output*a.stride - a.before + tap*a.dilation
	if transposed {
		if i = output - a.before - tap; i%a.stride != 0 {
			return 0, false
		}
		i /= a.stride
	}
	return i, 0 <= i && i < a.input
}

// With i16 weights, which the profiles lack, a few terms can overflow i32, and so show the order of the partial sums.
func TestConvolutionsFollowThePseudocode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"conv2d", "depthwise_conv2d", "transpose_conv2d"}).Draw(t, "op")
		transposed, depthwise := name == "transpose_conv2d", name == "depthwise_conv2d"
		bits := rapid.SampledFrom([]int{8, 16}).Draw(t, "bits")
		rows, cols := randomAxis(t, transposed), randomAxis(t, transposed)
		channels, outputs := rapid.IntRange(1, 2).Draw(t, "channels"), rapid.IntRange(1, 2).Draw(t, "outputs")
		weightShape := []int{outputs, rows.kernel, cols.kernel, channels}
		if depthwise {
			weightShape, outputs = []int{rows.kernel, cols.kernel, channels, outputs}, channels*outputs
		}
		x, input := randomTensor(t, bits, 1, rows.input, cols.input, channels)
		w, weights := randomTensor(t, bits, weightShape...)
		bias, _ := randomTensor(t, rapid.SampledFrom([]int{16, 16, 32}).Draw(t, "bias"), outputs)
		zeros := []int64{0, 0}
		if bits == 8 {
			zeros = []int64{edgy(8).Draw(t, "input_zp"), rapid.OneOf(rapid.Just(int64(0)), edgy(8)).Draw(t, "weight_zp")}
		}

		var m model
		taps := rows.kernel * cols.kernel
		result := make([]int64, rows.output*cols.output*outputs)
		for i := range result {
			o, position := i%outputs, i/outputs
			for k := range taps * channels {
				tap, c := k/channels, k%channels
				row, inRows := rows.source(position/cols.output, tap/cols.kernel, transposed)
				col, inCols := cols.source(position%cols.output, tap%cols.kernel, transposed)
				weight := o*taps*channels + k
				if depthwise {
					weight = tap*outputs + o
				}
				if inRows && inCols && (!depthwise || c == o/weightShape[3]) {
					result[i] = m.fit(result[i] + (x[(row*cols.input+col)*channels+c]-zeros[0])*(w[weight]-zeros[1]))
				}
			}
			result[i] = m.fit(result[i] + bias[o])
		}
		m.expect(t, example{
			name: name,
			op: fmt.Sprintf("{acc_type = i32, dilation = array<i64: %d, %d>, pad = %s, out_pad = %[3]s, stride = array<i64: %d, %d>}", rows.dilation, cols.dilation,
				fmt.Sprintf("array<i64: %d, %d, %d, %d>", rows.before, rows.after, cols.before, cols.after), rows.stride, cols.stride),
			operands: []value{input, weights, valueOf(bias, 32, outputs), valueOf(zeros[:1], bits, 1), valueOf(zeros[1:], bits, 1)},
		}, valueOf(result, 32, 1, rows.output, cols.output, outputs))
	})
}

// chainOps are ops on the scalars %x and %y, whose type T is i32.
var chainOps = []struct {
	text  string
	apply func(m *model, x, y int64) int64
}{
	{"add %x, %y : (T, T)", func(m *model, x, y int64) int64 { return m.fit(x + y) }},
	{"sub %x, %y : (T, T)", func(m *model, x, y int64) int64 { return m.fit(x - y) }},
	{"abs %x : (T)", func(m *model, x, _ int64) int64 { return m.fit(max(x, -x)) }},
	{"negate %x, %zero, %zero : (T, T, T)", func(m *model, x, _ int64) int64 { return m.fit(-x) }},
	{"maximum %x, %y : (T, T)", func(_ *model, x, y int64) int64 { return max(x, y) }},
	{"minimum %x, %y : (T, T)", func(_ *model, x, y int64) int64 { return min(x, y) }},
	{"bitwise_and %x, %y : (T, T)", func(_ *model, x, y int64) int64 { return x & y }},
	{"clz %x : (T)", func(_ *model, x, _ int64) int64 { return int64(bits.LeadingZeros32(uint32(x))) }},
	{"mul %x, %y, %by0 : (T, T, tensor<1xi8>)", func(_ *model, x, y int64) int64 { return int64(int32(x * y)) }},
	{"mul %x, %y, %by3 : (T, T, tensor<1xi8>)", func(m *model, x, y int64) int64 { return m.fit((x*y + 4) >> 3) }},
	{"intdiv %x, %y : (T, T)", func(m *model, x, y int64) int64 {
		m.require(y != 0)
		return m.fit(x / cmp.Or(y, 1))
	}},
	{"logical_left_shift %x, %y : (T, T)", func(m *model, x, y int64) int64 {
		m.require(y == y&31)
		return int64(int32(x) << (y & 31))
	}},
	{"arithmetic_right_shift %x, %y {round = true} : (T, T)", func(m *model, x, y int64) int64 {
		m.require(y == y&31)
		return (x + 1<<(y&31)>>1) >> (y & 31)
	}},
}

// A check that the interval analysis wrongly drops shows here as a missing trap.
func TestChainsFollowThePseudocode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var body strings.Builder
		define := func(name string, v value) {
			op, _ := v.constant()
			fmt.Fprintf(&body, "%%%s = %s\n", name, op)
		}
		define("zero", value{"i32", "0"})
		define("by0", value{"1xi8", "0"})
		define("by3", value{"1xi8", "3"})
		values := []int64{edgy(8).Draw(t, "a"), edgy(16).Draw(t, "b"), edgy(32).Draw(t, "c")}
		inputs := make([]*tensor.Tensor, 3)
		for i, width := range []int{8, 16, 32} {
			fmt.Fprintf(&body, "%%%d = tosa.cast %%in%[1]d : (tensor<i%d>) -> T\n", i, width)
			input, err := tensor.Parse(fmt.Sprintf("i%d=%d", width, values[i]))
			require.NoError(t, err)
			inputs[i] = input
			values = append(values, edgy(width).Draw(t, "constant"))
			define(strconv.Itoa(3+i), value{"i32", fmt.Sprint(values[3+i])})
		}
		var m model
		x := rapid.IntRange(0, 5).Draw(t, "start")
		for range rapid.IntRange(1, 5).Draw(t, "length") {
			op, y := chainOps[rapid.IntRange(0, len(chainOps)-1).Draw(t, "op")], rapid.IntRange(0, len(values)-1).Draw(t, "other")
			if strings.Contains(op.text, "%y") && rapid.Bool().Draw(t, "swap") {
				x, y = y, x
			}
			fmt.Fprintf(&body, "%%%d = tosa.%s -> T\n", len(values), strings.NewReplacer("%x", fmt.Sprint("%", x), "%y", fmt.Sprint("%", y)).Replace(op.text))
			x, values = len(values), append(values, op.apply(&m, values[x], values[y]))
		}
		text := fmt.Sprintf("func.func @main(%%in0: tensor<i8>, %%in1: tensor<i16>, %%in2: T) -> T {\n%sreturn %%%d : T\n}", &body, x)
		program, err := vm.Load(encode(t, strings.ReplaceAll(text, "T", "tensor<i32>")))
		require.NoError(t, err)
		results, err := program.Call(context.Background(), "main", inputs...)
		if m.failed {
			require.ErrorAs(t, err, new(*vm.Trap), text)
			return
		}
		require.NoError(t, err, text)
		require.EqualValues(t, values[x], raw.As[int32](results[0].Bytes())[0], text)
	})
}
