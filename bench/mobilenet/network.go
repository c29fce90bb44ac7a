package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/amber/amber/tensor"
)

// A grid gives the real value of an int8 q, which is (q - zero) * scale.
type grid struct {
	scale float64
	zero  int8
}

var (
	pixels = grid{1.0 / 128, 0}
	relu6  = grid{6.0 / 255, -128}
	linear = grid{1.0 / 32, 3}
)

// activation is a square image in the program.
type activation struct {
	name           string
	size, channels int
	grid           grid
}

type layer struct {
	outputs, kernel, stride int
	grid                    grid
	depthwise               bool
}

// network writes layers as TensorFlow Lite's converter does. Both forms draw the same random numbers.
type network struct {
	quantized bool
	random    *rand.Rand
	body      strings.Builder
	values    int
}

// operand is a value in the program, with its type.
type operand struct{ name, typ string }

func tensorType(element string, shape ...int) string {
	var sizes strings.Builder
	for _, size := range shape {
		fmt.Fprintf(&sizes, "%dx", size)
	}
	return "tensor<" + sizes.String() + element + ">"
}

func (a activation) as(element string) string {
	return tensorType(element, 1, a.size, a.size, a.channels)
}

func (n *network) typeOf(a activation) string {
	if n.quantized {
		return a.as("i8")
	}
	return a.as("f32")
}

func (n *network) operand(a activation) operand { return operand{a.name, n.typeOf(a)} }

func (n *network) op(name, attributes, result string, operands ...operand) operand {
	var names, types []string
	for _, o := range operands {
		names, types = append(names, o.name), append(types, o.typ)
	}
	n.values++
	fmt.Fprintf(&n.body, "  %%%d = tosa.%s %s {%s} : (%s) -> %s\n", n.values, name, strings.Join(names, ", "), attributes, strings.Join(types, ", "), result)
	return operand{fmt.Sprint("%", n.values), result}
}

// constant appends a tensor, which is a vector unless it is given a shape.
func constant[T int8 | int32 | float32](n *network, elements []T, shape ...int) operand {
	if shape == nil {
		shape = []int{len(elements)}
	}
	t := tensor.FromSlice(elements, shape...)
	typ := tensorType(t.DType().String(), shape...)
	return n.op("const", fmt.Sprintf(`values = dense<"0x%X"> : %s`, t.Bytes(), typ), typ)
}

func (n *network) zeroPoint(zero int8) operand {
	if n.quantized {
		return constant(n, []int8{zero})
	}
	return constant(n, []float32{0})
}

// bytes returns random numbers from -127 to 127.
func (n *network) bytes(count int) []int8 {
	values := make([]int8, count)
	for i := range values {
		values[i] = int8(n.random.IntN(255) - 127)
	}
	return values
}

func dequantized[T int8 | int32](values []T, scale func(i int) float64) []float32 {
	reals := make([]float32, len(values))
	for i, q := range values {
		reals[i] = float32(float64(q) * scale(i))
	}
	return reals
}

// conv appends a convolution whose weights keep the variance of its input, with a ReLU6 if its grid is that.
func (n *network) conv(x activation, l layer) activation {
	y := activation{size: x.size / l.stride, channels: l.outputs, grid: l.grid}
	name, shape, terms := "conv2d", []int{l.outputs, l.kernel, l.kernel, x.channels}, l.kernel*l.kernel*x.channels
	channel := func(i int) int { return i / terms }
	if l.depthwise {
		name, shape, terms = "depthwise_conv2d", []int{l.kernel, l.kernel, l.outputs, 1}, l.kernel*l.kernel
		channel = func(i int) int { return i % l.outputs }
	}
	gain := 0.8
	if l.grid == relu6 {
		gain = math.Sqrt2
	}
	const weightDeviation = 73.6
	weights, bias := n.bytes(terms*l.outputs), make([]int32, l.outputs)
	steps, factors := make([]float64, l.outputs), make([]float64, l.outputs)
	for i := range steps {
		steps[i] = gain * (0.75 + n.random.Float64()/2) / weightDeviation / math.Sqrt(float64(terms))
		bias[i] = int32(0.1 * n.random.NormFloat64() / (x.grid.scale * steps[i]))
		factors[i] = x.grid.scale * steps[i] / y.grid.scale
	}
	padding := l.kernel - l.stride
	attributes := fmt.Sprintf("dilation = array<i64: 1, 1>, pad = array<i64: %d, %d, %[1]d, %[2]d>, stride = array<i64: %d, %[3]d>",
		padding/2, padding-padding/2, l.stride)

	if n.quantized {
		acc := n.op(name, "acc_type = i32, "+attributes, y.as("i32"),
			n.operand(x), constant(n, weights, shape...), constant(n, bias), n.zeroPoint(x.grid.zero), n.zeroPoint(0))
		return n.finish(y, n.rescale(acc, y.as("i8"), constant(n, []int32{0}), n.zeroPoint(y.grid.zero), factors...), "-128 : i8", "127 : i8")
	}
	realWeights := dequantized(weights, func(i int) float64 { return steps[channel(i)] })
	realBias := dequantized(bias, func(i int) float64 { return x.grid.scale * steps[i] })
	acc := n.op(name, "acc_type = f32, "+attributes, y.as("f32"),
		n.operand(x), constant(n, realWeights, shape...), constant(n, realBias), n.zeroPoint(0), n.zeroPoint(0))
	return n.finish(y, acc, "0.0 : f32", "6.0 : f32")
}

// finish names y after the value that it holds, which a ReLU6 clamps.
func (n *network) finish(y activation, value operand, low, high string) activation {
	if y.grid == relu6 {
		value = n.op("clamp", fmt.Sprintf("max_val = %s, min_val = %s", high, low), value.typ, value)
	}
	y.name = value.name
	return y
}

// rescale multiplies by one factor, or by one for each channel.
func (n *network) rescale(x operand, result string, inputZero, outputZero operand, factors ...float64) operand {
	multipliers, shifts := make([]int32, len(factors)), make([]int8, len(factors))
	for i, factor := range factors {
		fraction, exponent := math.Frexp(factor)
		multipliers[i], shifts[i] = int32(fraction*(1<<31)), int8(31-exponent)
	}
	attributes := fmt.Sprintf("input_unsigned = false, output_unsigned = false, per_channel = %t, rounding_mode = DOUBLE_ROUND, scale32 = true", len(factors) > 1)
	return n.op("rescale", attributes, result, x, constant(n, multipliers), constant(n, shifts), inputZero, outputZero)
}

// add appends the sum of two activations. In int8 they meet on a far finer grid.
func (n *network) add(x, y activation) activation {
	sum := activation{size: x.size, channels: x.channels, grid: grid{1.15 * x.grid.scale, x.grid.zero}}
	if !n.quantized {
		sum.name = n.op("add", "", x.as("f32"), n.operand(x), n.operand(y)).name
		return sum
	}
	fine := max(x.grid.scale, y.grid.scale) / (1 << 19)
	widen := func(a activation) operand {
		return n.rescale(n.operand(a), a.as("i32"), n.zeroPoint(a.grid.zero), constant(n, []int32{0}), a.grid.scale/fine)
	}
	wide := n.op("add", "", x.as("i32"), widen(x), widen(y))
	sum.name = n.rescale(wide, x.as("i8"), constant(n, []int32{0}), n.zeroPoint(sum.grid.zero), fine/sum.grid.scale).name
	return sum
}

// average appends the mean of each channel.
func (n *network) average(x activation) activation {
	y, acc := activation{size: 1, channels: x.channels, grid: x.grid}, "f32"
	if n.quantized {
		acc = "i32"
	}
	attributes := fmt.Sprintf("acc_type = %s, kernel = array<i64: %d, %[2]d>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>", acc, x.size)
	y.name = n.op("avg_pool2d", attributes, n.typeOf(y), n.operand(x), n.zeroPoint(x.grid.zero), n.zeroPoint(x.grid.zero)).name
	return y
}
