package onnx_test

import (
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/encoder/internal/onnx/proto"
	"github.com/amber/amber/format"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// The tests write their models with the functions here. Each returns fields of the message that holds it.
type fields = []byte

func message(number protowire.Number, parts ...fields) fields {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func text(number protowire.Number, values ...string) (f fields) {
	for _, value := range values {
		f = append(f, message(number, []byte(value))...)
	}
	return f
}

func number(field protowire.Number, values ...int) (f fields) {
	for _, n := range values {
		f = protowire.AppendVarint(protowire.AppendTag(f, field, protowire.VarintType), uint64(n))
	}
	return f
}

func opsets(field protowire.Number, version int) fields {
	return slices.Concat(message(field, number(2, version)), message(field, text(1, "com.microsoft"), number(2, 1)))
}

func model(opset int, graph ...fields) []byte {
	return slices.Concat(number(1, 10), message(7, graph...), opsets(8, opset))
}

// nodeFields reads "a b = domain.Op x _ y", where _ is an input that is left out.
func nodeFields(line string, attributes []fields) fields {
	outputs, rest, _ := strings.Cut(line, " = ")
	words := strings.Fields(rest)
	for i, word := range words {
		words[i] = strings.Trim(word, "_")
	}
	dot := strings.LastIndex(words[0], ".")
	return slices.Concat(text(1, words[1:]...), text(2, strings.Fields(outputs)...),
		text(4, words[0][dot+1:]), text(7, words[0][:max(dot, 0)]), slices.Concat(attributes...))
}

func node(line string, attributes ...fields) fields { return message(1, nodeFields(line, attributes)) }

func nodes(lines ...string) (f fields) {
	for _, line := range lines {
		f = append(f, node(line)...)
	}
	return f
}

func ints(name string, values ...int) fields { return message(5, text(1, name), number(8, values...)) }

func words(name string, values ...string) fields {
	return message(5, text(1, name), text(9, values...))
}

func floats(name string, values ...float32) fields {
	f := text(1, name)
	for _, x := range values {
		f = protowire.AppendFixed32(protowire.AppendTag(f, 7, protowire.Fixed32Type), math.Float32bits(x))
	}
	return message(5, f)
}

func subgraph(name string, parts ...fields) fields {
	return message(5, text(1, name), message(6, parts...))
}

func element(dtype tensor.DType) int { return slices.Index(proto.DTypes[:], dtype) }

// input declares a name with sizes such as "batch 3".
func input(name string, dtype tensor.DType, sizes string) fields {
	var shape fields
	for word := range strings.FieldsSeq(sizes) {
		dim := text(2, word)
		if n, err := strconv.Atoi(word); err == nil {
			dim = number(1, n)
		}
		shape = append(shape, message(1, dim)...)
	}
	return message(11, text(1, name), message(2, message(1, number(1, element(dtype)), message(2, shape))))
}

func ports(field protowire.Number, names string) (f fields) {
	for name := range strings.FieldsSeq(names) {
		f = append(f, message(field, text(1, name))...)
	}
	return f
}

func parameters(names string) fields { return ports(11, names) }

func outputs(names string) fields { return ports(12, names) }

func parse(literal string) *tensor.Tensor {
	x, err := tensor.Parse(literal)
	if err != nil {
		panic(err)
	}
	return x
}

func tensorHead(name string, dtype tensor.DType, shape ...int) fields {
	return slices.Concat(text(8, name), number(2, element(dtype)), number(1, shape...))
}

func tensorFields(name, literal string) fields {
	x := parse(literal)
	return slices.Concat(tensorHead(name, x.DType(), x.Shape()...), message(9, x.Bytes()))
}

func initializer(name, literal string) fields { return message(5, tensorFields(name, literal)) }

func compile(t *testing.T, folder fs.FS, source []byte) *format.Module {
	t.Helper()
	module, _, err := encoder.CompileFS(folder, "m.onnx", source)
	require.NoError(t, err)
	return module
}

func load(t *testing.T, module *format.Module) *vm.Program {
	t.Helper()
	artifact, err := encoder.Encode(module, encoder.Options{})
	require.NoError(t, err)
	program, err := vm.Load(artifact, vm.WithThreads(1))
	require.NoError(t, err)
	t.Cleanup(func() { program.Close() })
	return program
}

func call(t *testing.T, program *vm.Program, literals ...string) ([]*tensor.Tensor, error) {
	var inputs []*tensor.Tensor
	for _, literal := range literals {
		inputs = append(inputs, parse(literal))
	}
	return program.Call(t.Context(), "main", inputs...)
}

// expect calls a program on inputs, and compares its results. Both are literals separated by spaces.
func expect(t *testing.T, program *vm.Program, inputs, results string) {
	t.Helper()
	got, err := call(t, program, strings.Fields(inputs)...)
	require.NoError(t, err)
	require.Len(t, got, len(strings.Fields(results)))
	for i, want := range strings.Fields(results) {
		assert.NoError(t, agree(got[i], parse(want), 0), "result %d is %v", i, got[i])
	}
}
