package aten_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/encoder/internal/aten"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// unanswered returns an archive of scripts/extensions.py that has no recorded answers.
func unanswered(t *testing.T, name string) []byte {
	return aten.ReadFile(t, aten.Recorded(t), name+".pt2")
}

func importMain(t *testing.T, name string) *ir.Func {
	programs, _, err := aten.Import("model.pt2", aten.Program(t, name))
	require.NoError(t, err)
	return programs[0].Module.Func("main")
}

func TestWeightsKeepTheirNamesAndShapes(t *testing.T) {
	weights := map[string]string{}
	for in := range importMain(t, "Weights").Body.All() {
		if in.Weight != nil {
			weights[strings.Join(in.Weight.Names, " ")] = in.Results[0].String()
		}
	}
	assert.Equal(t, map[string]string{
		"head.weight table.weight": "40x8xf32",
		"conv.weight":              "3x2x2x2xf32", // stored with its channels last
		"conv.bias":                "3xf32",
	}, weights)
}

func TestResultsAndSizesKeepTheirNames(t *testing.T) {
	main := importMain(t, "named_results")
	assert.Equal(t, []string{"logits", "cache_0_keys", "cache_0_values"}, main.ResultNames)
	batch := main.ParamDims[0][0]
	assert.Regexp(t, `^3 <= s\d+ <= 64$`, batch.String())
	assert.Equal(t, batch, main.ResultDims[0][0])
	assert.Equal(t, "2*"+batch.Name, main.ResultDims[1][0].Name)
	assert.Equal(t, batch.Name+" - 1", main.ResultDims[2][0].Name)

	assert.Empty(t, importMain(t, "noise").ResultNames, "a tuple has only positions")
}

func TestMistakesInExportGetAdvice(t *testing.T) {
	_, _, err := aten.Import("model.pt2", unanswered(t, "meta"))
	assert.ErrorContains(t, err, "exported on the meta device: load the weights")

	_, warnings, err := aten.Import("model.pt2", unanswered(t, "training"))
	require.NoError(t, err)
	require.Len(t, warnings, 2)
	assert.Regexp(t, `BatchNorm1d 0.*statistics of each batch.*model\.eval\(\)`, warnings[0])
	assert.Regexp(t, `Dropout 1.*at random.*model\.eval\(\)`, warnings[1])

	_, _, err = aten.Import("model.pt2", unanswered(t, "custom"))
	assert.Regexp(t, "demo.fill.*writes to its arguments.*run_decompositions", err)
}

func TestCustomOperatorsAreHostFunctions(t *testing.T) {
	shift := func(_ context.Context, config string, args []*tensor.Tensor) ([]*tensor.Tensor, error) {
		assert.JSONEq(t, `{"x": {"arg": 0}, "by": 0.5, "label": "a"}`, config)
		x := tensor.Data[float32](args[0])
		return []*tensor.Tensor{tensor.FromSlice([]float32{x[0] + 0.5, x[1] + 0.5})}, nil
	}
	fill := func(_ context.Context, config string, args []*tensor.Tensor) ([]*tensor.Tensor, error) {
		var positions struct{ Source struct{ Arg int } }
		err := json.Unmarshal([]byte(config), &positions)
		return []*tensor.Tensor{tensor.FromSlice(slices.Clone(tensor.Data[float32](args[positions.Source.Arg])))}, err
	}
	archive, x := unanswered(t, "custom_decomposed"), tensor.FromSlice([]float32{1, 2, 3, 4})
	results, err := load(t, archive, vm.WithHostFunc("demo::shift", shift), vm.WithHostFunc("demo::fill", fill)).Call(t.Context(), "main", x)
	require.NoError(t, err)
	assert.Equal(t, []float32{1, 2, 1.5, 2.5}, tensor.Data[float32](results[0]))

	_, err = load(t, archive).Call(t.Context(), "main", x)
	assert.ErrorContains(t, err, "demo::shift")
}

func TestEachProgramOfAnArchiveIsAFunction(t *testing.T) {
	module, _, err := encoder.Compile("model.pt2", unanswered(t, "two_programs"))
	require.NoError(t, err)
	session := loadModule(t, module).NewSession()
	for range 2 {
		_, err = session.Call(t.Context(), "add", tensor.FromSlice([]float32{1, 2}))
		require.NoError(t, err)
	}
	results, err := session.Call(t.Context(), "read", tensor.FromSlice([]float32{10, 10}))
	require.NoError(t, err)
	assert.Equal(t, []float32{20, 40}, tensor.Data[float32](results[0]), "the programs share their buffer")
}
