package onnx_test

import (
	"archive/zip"
	"fmt"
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
	"github.com/amber/amber/encoder/internal/onnx"
	"github.com/amber/amber/encoder/internal/onnx/proto"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// agree allows for rounding in floats, and lets bytes be off by slack.
func agree(got, want *tensor.Tensor, slack float64) error {
	dtype := want.DType()
	if got.DType() != dtype || !slices.Equal(got.Shape(), want.Shape()) {
		return fmt.Errorf("expected %s%v, found %s%v", dtype, want.Shape(), got.DType(), got.Shape())
	}
	for i := range want.Len() {
		x := scalar.Float(dtype, scalar.Get(dtype, got.Bytes(), i))
		y := scalar.Float(dtype, scalar.Get(dtype, want.Bytes(), i))
		tolerance := slack
		if dtype.IsFloat() {
			tolerance = 2e-5 + 2e-4*math.Abs(y)
		}
		isClose := math.Abs(x-y) <= tolerance && !math.IsInf(y, 0)
		if !isClose && x != y && (!math.IsNaN(x) || !math.IsNaN(y)) {
			return fmt.Errorf("element %d: expected %v, found %v", i, y, x)
		}
	}
	return nil
}

// recorded returns the models that fuzz/onnx/differential --record wrote, by names that start with an operator's.
func recorded(t *testing.T) map[string][]byte {
	archive, err := zip.OpenReader("testdata/recorded.zip")
	require.NoError(t, err)
	defer archive.Close()
	models := map[string][]byte{}
	for _, file := range archive.File {
		models[file.Name], err = fs.ReadFile(archive, file.Name)
		require.NoError(t, err)
	}
	return models
}

// The fields of a recorded model that hold an .npz file each.
const recordedInputs, recordedResults = 100, 101

func recordedTensors(t *testing.T, source []byte, field protowire.Number) (tensors []*tensor.Tensor) {
	for {
		number, _, length := protowire.ConsumeField(source)
		require.Positive(t, length)
		if number == field {
			break
		}
		source = source[length:]
	}
	npz, _ := protowire.ConsumeBytes(source[protowire.SizeTag(field):])
	members, err := tensor.Decode(npz)
	require.NoError(t, err)
	for _, member := range members {
		tensors = append(tensors, member.Tensor)
	}
	return tensors
}

func TestRecordedAnswers(t *testing.T) {
	for name, source := range recorded(t) {
		t.Run(name, func(t *testing.T) {
			parsed, err := proto.Read(source)
			require.NoError(t, err)
			slack, err := strconv.ParseFloat(parsed.Metadata["slack"], 64)
			require.NoError(t, err)
			got, err := load(t, compile(t, nil, source)).Call(t.Context(), "main",
				recordedTensors(t, source, recordedInputs)...)
			require.NoError(t, err)
			want := recordedTensors(t, source, recordedResults)
			require.Len(t, got, len(want))
			for i := range want {
				assert.NoError(t, agree(got[i], want[i], slack), "result %d", i)
			}
		})
	}
}

// byHand has the operators that ONNX Runtime runs only on a GPU, and the cases in which it is no oracle.
var byHand = []struct {
	op              string
	opset           int
	inputs, results string
	attributes      []fields
}{
	{"com.microsoft.BiasAdd", 17, "1x1x2xf32=1,2 2xf32=10,20 1x1x2xf32=100,200", "1x1x2xf32=111,222", nil},
	{"com.microsoft.BiasSplitGelu", 17, "1x1x2xf32=1,0 2xf32=1,1", "1x1x1xf32=1.6826895", nil},
	{"com.microsoft.GemmFastGelu", 17, "1x2xf32=1,2 2x1xf32=1,-1 1xf32=2", "1x1xf32=0.841192", nil},
	{"com.microsoft.NhwcConv", 17, "1x1x2x2xf32=1,2,3,4 1x1x2x2xf32=1,10,100,1000", "1x1x1x1xf32=4321", nil},
	{"com.microsoft.GroupNorm", 17, "1x1x2x2xf32=1,10,3,30 2xf32=1,2 2xf32=0,1", "1x1x2x2xf32=-1,-1,1,3",
		[]fields{ints("groups", 2), ints("activation", 0)}},
	{"com.microsoft.SkipGroupNorm", 17, "1x1x1x2xf32=1,1 2xf32=1,1 2xf32=0,0 1x2xf32=0,2",
		"1x1x1x2xf32=-0.268941,0.731059 1x1x1x2xf32=1,3",
		[]fields{ints("groups", 1), ints("activation", 1)}},
	{"ai.onnx.ml.ZipMap", 17, "1x2xf32=0.25,0.75", "1x2xf32=0.25,0.75", []fields{ints("classlabels_int64s", 3, 4)}},

	{"Add", 6, "2x3xf32=0,0,0,1,1,1 2xf32=10,20", "2x3xf32=10,10,10,21,21,21",
		[]fields{ints("broadcast", 1), ints("axis", 0)}},
	{"PRelu", 6, "1x2x2xf32=-1,1,-1,1 2xf32=2,3", "1x2x2xf32=-2,1,-3,1", nil},
	{"Mod", 28, "3xf32=7,-7,4 3xf32=-2,2,2", "3xf32=-1,1,0", nil},
	{"BitShift", 28, "2xi8=-8,8 2xi8=1,9", "2xi8=-4,0", []fields{words("direction", "RIGHT")}},
	{"Gemm", 29, "2xf32=1,2 2x1xf32=3,4", "1xf32=11", nil},
	{"HammingWindow", 29, "i64=2", "2xf32=0.08,1", nil},
	{"Cast", 24, "3xf32=1000,-inf,nan", "3xf8E4M3FN=448,-448,nan", []fields{ints("to", 17)}},
	{"Cast", 24, "1xf32=1000", "1xf8E4M3FN=nan", []fields{ints("to", 17), ints("saturate", 0)}},
	{"Cast", 24, "3xf32=1,1.1,3", "3xf8E8M0FNU=1,2,4", []fields{ints("to", 24)}},
	{"Cast", 24, "2xf32=1.4,3", "2xf8E8M0FNU=1,4", []fields{ints("to", 24), words("round_mode", "nearest")}},
	{"Cast", 21, "2xf32=7.9,9", "2xi4=7,-7", []fields{ints("to", 22)}},
	{"QLinearMatMul", 21, "1x1xi8=100 f32=1 i8=0 1x1xi8=-100 f32=1 i8=0 f32=1 i8=0", "1x1xi8=-128", nil},
	{"ScatterND", 29, "2xf32=1,2 2x0xi64= 2x2xf32=10,20,100,200", "2xf32=111,222", []fields{words("reduction", "add")}},
	{"RNN", 14, "1x2x1xf32=1,2 1x1x1xf32=1 1x1x1xf32=10", "1x2x1x1xf32=1,12 1x1x1xf32=12",
		[]fields{ints("layout", 1), words("activations", "Relu")}},
	{"Attention", 25, "1x1x3x1xf32=0 1x1x3x1xf32=0 1x1x3x1xf32=1,2,4", "1x1x3x1xf32=1,1.5,3",
		[]fields{ints("left_window_size", 1), ints("right_window_size", 0)}},
	// The cap comes before the mask, so that what is hidden stays hidden.
	{"Attention", 23, "1x1x1x1xf32=1 1x1x2x1xf32=1,2 1x1x2x1xf32=5,7 1x2xf32=0,-inf", "1x1x1x1xf32=5",
		[]fields{floats("softcap", 1)}},
}

func TestAnswersWorkedByHand(t *testing.T) {
	for _, row := range byHand {
		t.Run(row.op, func(t *testing.T) {
			var graph fields
			var ins, outs []string
			for i, literal := range strings.Fields(row.inputs) {
				x := parse(literal)
				ins = append(ins, fmt.Sprint("x", i))
				graph = append(graph, input(ins[i], x.DType(), strings.Trim(fmt.Sprint(x.Shape()), "[]"))...)
			}
			for i := range strings.Fields(row.results) {
				outs = append(outs, fmt.Sprint("y", i))
			}
			line := fmt.Sprintf("%s = %s %s", strings.Join(outs, " "), row.op, strings.Join(ins, " "))
			source := model(row.opset, graph, node(line, row.attributes...), outputs(strings.Join(outs, " ")))
			expect(t, load(t, compile(t, nil, source)), row.inputs, row.results)
		})
	}
}

// draws gives, for each random operator, a node that draws 4,000 numbers, and their mean and variance.
var draws = map[string]struct {
	node           fields
	mean, variance float64
}{
	"RandomUniform":     {node("y = RandomUniform", ints("shape", 4000), floats("low", 2), floats("high", 5)), 3.5, 0.75},
	"RandomUniformLike": {node("y = RandomUniformLike quarters"), 0.5, 1.0 / 12},
	"RandomNormal":      {node("y = RandomNormal", ints("shape", 4000), floats("mean", 1), floats("scale", 2)), 1, 4},
	"RandomNormalLike":  {node("y = RandomNormalLike quarters"), 0, 1},
	"Bernoulli":         {node("y = Bernoulli quarters"), 0.25, 0.1875},
	"Multinomial":       {node("y = Multinomial odds", ints("sample_size", 4000)), 0.75, 0.1875},
	"Dropout":           {node("y = Dropout quarters half training"), 0.25, 0.0625},
}

func TestRandomOperatorsHaveTheirDistributions(t *testing.T) {
	for name, draw := range draws {
		source := model(22, draw.node, outputs("y"), initializer("quarters", "4000xf32=0.25"),
			initializer("odds", "1x2xf32=0,1.0986123"), initializer("half", "f32=0.5"), initializer("training", "i1=1"))
		results, err := call(t, load(t, compile(t, nil, source)))
		require.NoError(t, err, name)
		y := results[0]
		require.Equal(t, 4000, y.Len(), name)
		var mean, square float64
		for i := range y.Len() {
			x := scalar.Float(y.DType(), scalar.Get(y.DType(), y.Bytes(), i))
			mean += x / 4000
			square += x * x / 4000
		}
		assert.InDelta(t, draw.mean, mean, 0.1*math.Sqrt(draw.variance), name)
		assert.InEpsilon(t, draw.variance, square-mean*mean, 0.15, name)
	}
}

func TestEveryOperatorHasACase(t *testing.T) {
	tested := map[string]bool{}
	for name := range recorded(t) {
		op, _, _ := strings.Cut(name, "-")
		tested[op] = true
	}
	for _, row := range byHand {
		tested[row.op] = true
	}
	for name := range draws {
		tested[name] = true
	}
	for _, op := range onnx.Ops() {
		assert.True(t, tested[op.Name], "%s has no case", op.Name)
	}
}

// Any byte of a model may be wrong. It is then refused, or compiled, but the importer does not panic.
func TestDamagedModelsAreRefusedCleanly(t *testing.T) {
	refused := 0
	for name, source := range recorded(t) {
		if !strings.HasSuffix(name, "-1.onnx") {
			continue
		}
		end := 0
		for number, _, length := protowire.ConsumeField(source); number != recordedInputs; number, _, length = protowire.ConsumeField(source[end:]) {
			end += length
		}
		for at := 0; at < end; at += max(end/damageSamples, 1) {
			for _, change := range []byte{1, 255} {
				damaged := slices.Clone(source[:end])
				damaged[at] += change
				if _, _, err := encoder.Compile("m.onnx", damaged); err != nil {
					require.NotContains(t, err.Error(), "internal error", "%s, byte %d + %d", name, at, change)
					refused++
				}
			}
		}
	}
	assert.Greater(t, refused, 1000)
}

const damageSamples = 12
