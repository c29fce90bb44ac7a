package onnx_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// mainOps lists the ops of the main function, with composites by their names.
func mainOps(module *format.Module) (ops []string) {
	for in := range bridge.IR(module).Func("main").Body.All() {
		if layer, ok := in.Attrs.(*ir.Composite); ok {
			ops = append(ops, layer.Name)
		} else {
			ops = append(ops, in.Op.String())
		}
	}
	return ops
}

func TestShapeChainsFoldIntoSizes(t *testing.T) {
	module := compile(t, nil,
		model(13, input("x", tensor.F32, "batch length 4"), input("y", tensor.F32, "batch length 1 1"),
			initializer("first", "2xi64=0,1"), initializer("rest", "2xi64=-1,2"), initializer("minus",
				"i64=-1"), initializer("one", "i64=1"),
			nodes("shape = Shape x", "lead = Gather shape first"), node("target = Concat lead rest", ints("axis", 0)),
			nodes("split = Reshape x target", "own = Shape split", "keep = Equal own minus", "sizes = Where keep one own"),
			nodes("wide = Expand y sizes", "z = Add split wide"), outputs("z")))
	for _, op := range []string{"concat", "gather", "select", "div", "slice"} {
		assert.NotContains(t, mainOps(module), op)
	}
	main := bridge.IR(module).Func("main")
	assert.Equal(t, "(batch)x(length)x2x2xf32", main.Results[0].Describe(main.ResultDims[0]))
	assert.Equal(t, []string{"x", "y", "z"}, slices.Concat(main.ParamNames, main.ResultNames))

	program := load(t, module)
	expect(t, program, "1x1x4xf32=1,2,3,4 1x1x1x1xf32=10", "1x1x2x2xf32=11,12,13,14")
	expect(t, program, "2x1x4xf32=1 2x1x1x1xf32=10,20", "2x1x2x2xf32=11,11,11,11,21,21,21,21")
	_, err := call(t, program, "2x1x4xf32=1", "1x1x1x1xf32=10")
	assert.ErrorContains(t, err, "batch")
}

func TestAGivenShapeFreesAnInputFromItsNames(t *testing.T) {
	source := model(13, input("x", tensor.F32, "n"), input("y", tensor.F32, "n"),
		node("z = Concat x y", ints("axis", 0)), outputs("z"))
	module, _, err := encoder.Fixed{Shapes: map[string][]int{"y": {-1}}}.CompileFS(nil, "m.onnx", source)
	require.NoError(t, err)
	expect(t, load(t, module), "1xf32=1 2xf32=2,3", "3xf32=1,2,3")
}

func TestAResultSpellsItsSize(t *testing.T) {
	main := bridge.IR(compile(t, nil, model(13, input("cache", tensor.F32, "past"), input("x", tensor.F32, "length"),
		node("y = Concat cache x x", ints("axis", 0)), outputs("y")))).Func("main")
	assert.Equal(t, "past + 2*length", main.ResultDims[0][0].Name)
}

func TestADynamicSizeOfOneBroadcasts(t *testing.T) {
	program := load(t, compile(t, nil,
		model(13, input("x", tensor.I32, "?"), input("y", tensor.I32, "?"), node("z = Sub x y"), outputs("z"))))
	expect(t, program, "1xi32=5 2xi32=1,2", "2xi32=4,3")
	expect(t, program, "2xi32=1,2 1xi32=5", "2xi32=-4,-3")
	expect(t, program, "2xi32=1,2 2xi32=5,5", "2xi32=-4,-3")
	_, err := call(t, program, "2xi32=1", "3xi32=1")
	assert.Error(t, err)
}

func TestAnIndexOutOfRangeTraps(t *testing.T) {
	program := load(t, compile(t, nil, model(13, initializer("table", "3xf32=1,2,3"), input("i", tensor.I64, "n"),
		node("y = Gather table i"), outputs("y"))))
	expect(t, program, "2xi64=-3,2", "2xf32=1,3")
	_, err := call(t, program, "1xi64=3")
	assert.ErrorContains(t, err, "index 3 is out of range for size 3")
}

func TestRoundingDoesNotDecideATieInResize(t *testing.T) {
	source := model(13, input("x", tensor.F32, "7"), initializer("size", "1xi64=4"), outputs("y"),
		node("y = Resize x _ _ size", words("coordinate_transformation_mode", "asymmetric"),
			words("nearest_mode", "round_prefer_ceil")))
	expect(t, load(t, compile(t, nil, source)), "7xf32=0,1,2,3,4,5,6", "4xf32=0,2,4,5")
}

func TestNodesMayComeInAnyOrder(t *testing.T) {
	source := model(13, input("x", tensor.F32, ""), nodes("z = Add y x", "y = Exp x"), outputs("z"))
	expect(t, load(t, compile(t, nil, source)), "f32=0", "f32=1")
}

func TestSpelledOutLayersAreFound(t *testing.T) {
	last := ints("axes", -1)
	module := compile(t, nil,
		model(13, input("x", tensor.F32, "batch length 4"), input("mask", tensor.F32, "batch 1 length"),
			initializer("two", "f32=2"), initializer("tiny", "f32=1e-5"), initializer("root", "f32=1.4142135"),
			initializer("one", "f32=1"), initializer("half", "f32=0.5"),
			node("mean = ReduceMean x", last), nodes("d = Sub x mean", "dd = Pow d two"), node("variance = ReduceMean dd",
				last),
			nodes("safe = Add variance tiny", "deviation = Sqrt safe", "n = Div d deviation"),
			nodes("a = Div n root", "b = Erf a", "c = Add b one", "e = Mul n c", "g = Mul e half"),
			node("keys = Transpose g", ints("perm", 0, 2, 1)),
			nodes("raw = MatMul g keys", "scaled = Div raw two", "scores = Add scaled mask", "weights = Softmax scores",
				"y = MatMul weights g"),
			outputs("y")))
	ops := mainOps(module)
	layers := slices.DeleteFunc(slices.Clone(ops), func(op string) bool { return !strings.HasPrefix(op, "amber.") })
	assert.Equal(t, []string{"amber.layer_norm", "amber.gelu", "amber.attention"}, layers)
	assert.NotContains(t, ops, "dot")
}

func TestThePhaseOfARealBinIsPi(t *testing.T) {
	source := model(17, input("x", tensor.F32, "1 3 1"), initializer("zero", "f32=0"), initializer("pi", "f32=3.1415927"),
		initializer("first", "i64=0"), initializer("second", "i64=1"),
		node("bins = DFT x", ints("onesided", 1)), node("re = Gather bins first",
			ints("axis", 2)), node("im = Gather bins second", ints("axis", 2)),
		nodes("ratio = Div im re", "angle = Atan ratio", "above = Greater im zero", "up = Add angle pi",
			"down = Sub angle pi"),
		nodes("turned = Where above up down", "left = Less re zero", "phase = Where left turned angle"), outputs("phase"))
	program := load(t, compile(t, nil, source))
	expect(t, program, "1x3x1xf32=0,-1,0", "1x2xf32=3.1415927,1.0471976")
	expect(t, program, "1x3x1xf32=0", "1x2xf32=0,0")
}

func function(name, inputs, results string, parts ...fields) fields {
	return message(25, text(1, name), text(10, "my"), text(4, strings.Fields(inputs)...),
		text(5, strings.Fields(results)...), slices.Concat(parts...))
}

func statement(line string, attributes ...fields) fields {
	return message(7, nodeFields(line, attributes))
}

func TestFunctionsTakeAttributesAndTheirOwnOpset(t *testing.T) {
	slope := message(5, text(1, "alpha"), text(21, "slope"))
	fallback := slices.Clone(floats("slope", 0.5))
	fallback[0] = 11<<3 | 2 // the same attribute, as a default of the function
	leak := function("Leak", "a", "b", statement("c = LeakyRelu a", slope),
		statement("b = Unsqueeze c", ints("axes", 0)), fallback, opsets(9, 11))
	source := model(18, input("x", tensor.F32, ""), node("y = my.Leak x", floats("slope", 3)), node("z = my.Leak x"),
		outputs("y z"))
	expect(t, load(t, compile(t, nil, append(source, leak...))), "f32=-2", "1xf32=-6 1xf32=-1")
}

func TestALoopMayRunZeroTimes(t *testing.T) {
	body := subgraph("body", parameters("i go s"), nodes("t = Add s s", "more = Less t limit"), outputs("more t s"))
	source := model(16, input("go", tensor.Bool, ""), initializer("x", "f32=1"), initializer("limit", "f32=5"),
		node("last all = Loop _ go x", body), outputs("last all"))
	program := load(t, compile(t, nil, source))
	expect(t, program, "i1=1", "f32=8 3xf32=1,2,4")
	expect(t, program, "i1=0", "f32=1 0xf32=")
}

func TestASequenceOfKnownLengthGivesSeveralResults(t *testing.T) {
	module := compile(t, nil, model(13, input("x", tensor.F32, "2"), node("parts = SplitToSequence x"), outputs("parts")))
	assert.Equal(t, []string{"parts.0", "parts.1"}, bridge.IR(module).Func("main").ResultNames)
	expect(t, load(t, module), "2xf32=1,2", "1xf32=1 1xf32=2")
}

func TestATiedVoteGivesTheFirstClass(t *testing.T) {
	const trees = 100
	ids := ir.Axes(trees)
	zeros, weights := make([]int, trees), make([]float32, trees)
	for i := range trees / 2 {
		weights[2*i] = 0.01
	}
	source := model(17, input("x", tensor.F32, "n 1"), outputs("label"),
		node("label p = ai.onnx.ml.TreeEnsembleClassifier x",
			ints("nodes_treeids", ids...), ints("nodes_nodeids", zeros...), ints("nodes_featureids",
				zeros...), floats("nodes_values", weights...),
			ints("nodes_truenodeids", zeros...), ints("nodes_falsenodeids", zeros...), words("nodes_modes",
				slices.Repeat([]string{"LEAF"}, trees)...),
			ints("class_treeids", ids...), ints("class_nodeids", zeros...), ints("class_ids",
				zeros...), floats("class_weights", weights...),
			ints("classlabels_int64s", 5, 7)))
	program := load(t, compile(t, nil, source))
	expect(t, program, "2x1xf32=0", "2xi64=5,5")
	expect(t, program, "0x1xf32=", "0xi64=")
}

func TestWhatDecidesARankCanBeFixed(t *testing.T) {
	unranked := message(11, text(1, "x"), message(2, message(1, number(1, element(tensor.F32)))))
	differing := []fields{subgraph("then_branch", outputs("x")),
		subgraph("else_branch", node("s = Squeeze x"), outputs("s"))}
	for advice, row := range map[string]struct {
		graph          []fields
		fixed          encoder.Fixed
		inputs, result string
	}{
		"--shape x=?x3x224x224": {[]fields{unranked, node("y = Neg x")},
			encoder.Fixed{Shapes: map[string][]int{"x": {-1}}}, "2xf32=1,2", "2xf32=-1,-2"},
		"--size batch=N": {[]fields{input("x", tensor.F32, "batch 2"), node("y = Squeeze x")},
			encoder.Fixed{Sizes: map[string]int{"batch": 1}}, "1x2xf32=1,2", "2xf32=1,2"},
		"--shape sizes=N": {[]fields{input("x", tensor.F32, "2"), input("sizes", tensor.I64, "?"),
			node("y = Reshape x sizes")},
			encoder.Fixed{Shapes: map[string][]int{"sizes": {2}}}, "2xf32=1,2 2xi64=-1,1", "2x1xf32=1,2"},
		"--constant axes=1xi64=VALUES": {[]fields{input("x", tensor.F32, "2"), input("axes", tensor.I64, "1"),
			node("y = Unsqueeze x axes")},
			encoder.Fixed{Constants: map[string]*tensor.Tensor{"axes": parse("1xi64=0")}}, "2xf32=1,2", "1x2xf32=1,2"},
		"--constant c=i1=VALUES": {[]fields{input("x", tensor.F32, "1"), input("c", tensor.Bool, ""),
			node("y = If c", differing...)},
			encoder.Fixed{Constants: map[string]*tensor.Tensor{"c": parse("i1=0")}}, "1xf32=3", "f32=3"},
	} {
		t.Run(advice, func(t *testing.T) {
			source := model(13, append(row.graph, outputs("y"))...)
			_, _, err := encoder.Compile("m.onnx", source)
			assert.ErrorContains(t, err, advice)
			module, _, err := row.fixed.CompileFS(nil, "m.onnx", source)
			require.NoError(t, err)
			expect(t, load(t, module), row.inputs, row.result)
		})
	}
}

func TestRefusals(t *testing.T) {
	x := input("x", tensor.F32, "1 1")
	good := model(13, x, node("y = Neg x"), outputs("y"))
	cycle := node("y = ai.onnx.ml.TreeEnsembleRegressor x", ints("n_targets", 1), words("nodes_modes", "BRANCH_LEQ"),
		floats("nodes_values", 0),
		ints("nodes_treeids", 0), ints("nodes_nodeids", 0), ints("nodes_featureids", 0), ints("nodes_truenodeids",
			0), ints("nodes_falsenodeids", 0))
	for want, source := range map[string][]byte{
		"unsupported operators (3):\n" +
			"  Blur (opset 20), in node \"b\"\n" +
			"  StringSplit (opset 20), in node \"a\" [strings are not supported]\n" +
			"  com.microsoft.MoE (opset 1), in node \"c\", node \"d\"": model(20, x,
			nodes("a = StringSplit x", "c = com.microsoft.MoE x", "d = com.microsoft.MoE x"),
			node("y = If x", subgraph("then_branch", node("b = Blur x")))),
		`input "s": strings are not supported`: model(13,
			message(11, text(1, "s"), message(2, message(1, number(1, 8), message(2))))),
		"the class labels are strings": model(13, x,
			node("y = ai.onnx.ml.LinearClassifier x", words("classlabels_strings", "cat"))),
		`nothing defines the value "y"`: model(13, nodes("y = Neg z", "z = Neg y")),
		"Conv (y): input 1 is missing":  model(13, x, node("y = Conv x")),
		"form a cycle":                  model(13, x, cycle),
		"nested beyond the limit": append(model(13, x, node("y = my.Self x")),
			function("Self", "a", "b", statement("b = my.Self a"))...),
		"expected 8 bytes for 2xf32, found 1": model(13, message(5, tensorHead("w", tensor.F32, 2), text(9, "x"))),
		"cut short":                           good[:len(good)/2],
		"a Git LFS pointer":                   []byte("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 90405214\n"),
		"a web page":                          []byte("\n<!DOCTYPE html>\n<html><head><title>model.onnx</title>"),
	} {
		_, _, err := encoder.Compile("m.onnx", source)
		assert.ErrorContains(t, err, want)
	}
	_, _, err := encoder.Fixed{Sizes: map[string]int{"batch": 1}}.CompileFS(nil, "m.onnx", good)
	assert.ErrorContains(t, err, `the model has no named size "batch"`)
}

func TestWarnings(t *testing.T) {
	_, warnings, err := encoder.Compile("m.onnx",
		model(99, input("x", tensor.F32, "1 2"), node("y = ai.onnx.ml.ZipMap x"), outputs("y")))
	require.NoError(t, err)
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[0], "opset 99")
	assert.Contains(t, warnings[1], "plain tensor of probabilities")
}

func TestAnInputIsCheckedOnlyInTheBranchesThatReadIt(t *testing.T) {
	program := load(t, compile(t, nil, model(13,
		input("past", tensor.F32, "batch"), input("x", tensor.F32, "batch"), input("cached", tensor.Bool, ""),
		node("z = Neg x"), outputs("y"),
		node("y = If cached", subgraph("else_branch", outputs("z")),
			subgraph("then_branch", node("sum = Add z past"), outputs("sum"))))))
	expect(t, program, "0xf32= 2xf32=1,2 i1=0", "2xf32=-1,-2")
	expect(t, program, "2xf32=5,5 2xf32=1,2 i1=1", "2xf32=4,3")
	_, err := call(t, program, "3xf32=5", "2xf32=1,2", "i1=1")
	assert.ErrorContains(t, err, "axis 0 of past is 3, but axis 0 of x is 2, and both are batch")
	assert.ErrorContains(t, err, "--shape 'past=?'")
}

// This is how PyTorch exports repeat_interleave with a count for each element.
func TestPiecesOfOneHaveAKnownSize(t *testing.T) {
	body := subgraph("body", parameters("i go parts"), outputs("go longer"),
		nodes("item = SequenceAt items i", "count = SequenceAt counts i", "copies = Expand item count",
			"longer = SequenceInsert parts copies"))
	program := load(t, compile(t, nil, model(13, input("x", tensor.F32, "n"), input("repeats", tensor.I64, "n"),
		initializer("yes", "i1=1"), outputs("y"), node("n = Shape x"),
		node("ones = ConstantOfShape n", message(5, text(1, "value"), message(5, tensorFields("", "1xi64=1")))),
		nodes("items = SplitToSequence x ones", "counts = SplitToSequence repeats ones"),
		node("none = SequenceEmpty"), node("all = Loop n yes none", body), node("y = ConcatFromSequence all", ints("axis", 0)))))
	expect(t, program, "3xf32=7,8,9 3xi64=2,0,3", "5xf32=7,7,9,9,9")
}

func TestFramesOfATransposedConvolutionOverlap(t *testing.T) {
	program := load(t, compile(t, nil, model(13, input("x", tensor.F32, "1 1 n"), outputs("y"),
		initializer("frame", "1x1x3xf32=1,2,4"), initializer("bias", "1xf32=0.5"),
		node("y = ConvTranspose x frame bias", ints("strides", 2), ints("pads", 1, 0), ints("output_padding", 1)))))
	expect(t, program, "1x1x2xf32=1,10", "1x1x5xf32=2.5,14.5,20.5,40.5,0.5")
	expect(t, program, "1x1x2xf32=inf,10", "1x1x5xf32=inf,inf,20.5,40.5,0.5")
}

func TestALoopCollectsWhatItAppends(t *testing.T) {
	body := subgraph("body", parameters("i go parts s"), outputs("go longer t s"),
		nodes("t = Add s s", "longer = SequenceInsert parts t"))
	module := compile(t, nil, model(13, input("x", tensor.F32, "width"), input("n", tensor.I64, ""),
		initializer("yes", "i1=1"), initializer("first", "1xf32=9"), node("start = SequenceConstruct first"),
		node("all last rows = Loop n yes start x", body), node("y = ConcatFromSequence all", ints("axis", 0)), outputs("y rows")))
	assert.Contains(t, mainOps(module), "dynamic_update_slice")
	program := load(t, module)
	expect(t, program, "2xf32=1,3 i64=2", "5xf32=9,2,6,4,12 2x2xf32=1,3,2,6")
	expect(t, program, "2xf32=1,3 i64=0", "1xf32=9 0x2xf32=")
}
