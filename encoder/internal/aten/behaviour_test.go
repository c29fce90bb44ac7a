package aten_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder/internal/aten"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// The programs are those of scripts/programs.py.

func literals(t *testing.T, texts ...string) []*tensor.Tensor {
	var list []*tensor.Tensor
	for _, text := range texts {
		x, err := tensor.Parse(text)
		require.NoError(t, err)
		list = append(list, x)
	}
	return list
}

func TestBuffersPersistInASession(t *testing.T) {
	for _, name := range []string{"Counter", "Counter_decomposed"} {
		program := load(t, aten.Program(t, name))
		session := program.NewSession()
		for call, s := range []*vm.Session{session, session, program.NewSession()} {
			results, err := s.Call(t.Context(), "main", tensor.FromSlice([]float32{1, 1, 1, 9, 9, 9}, 2, 3))
			require.NoError(t, err)
			assert.Equal(t, []float32{6, 12, 6}[call], tensor.Data[float32](results[0])[0], name)
			assert.Equal(t, []int64{11, 12, 11}[call], tensor.Data[int64](results[1])[0], name)
		}
	}
}

func TestOnlyWrittenWeightsAreVariables(t *testing.T) {
	programs, _, err := aten.Import("counter.pt2", aten.Program(t, "Counter"))
	require.NoError(t, err)
	var names []string
	for _, variable := range programs[0].Module.Variables {
		names = append(names, variable.Name)
	}
	assert.Equal(t, []string{"total", "calls"}, names)
}

func TestTiedWeightsAreOneConstant(t *testing.T) {
	programs, _, err := aten.Import("weights.pt2", aten.Program(t, "Weights"))
	require.NoError(t, err)
	tables := 0
	for in := range programs[0].Module.Func("main").Body.All() {
		if in.Op == ir.OpConstant && in.Results[0].Len() == 40*8 {
			tables++
		}
	}
	assert.Equal(t, 1, tables)
}

func TestLayersStayComposites(t *testing.T) {
	programs, _, err := aten.Import("transformer.pt2", aten.Program(t, "Transformer"))
	require.NoError(t, err)
	var names []string
	for in := range programs[0].Module.Func("main").Body.All() {
		if a, ok := in.Attrs.(*ir.Composite); ok {
			names = append(names, a.Name)
		}
	}
	assert.Subset(t, names, []string{"amber.attention", "amber.gelu", "amber.layer_norm", "amber.rms_norm"})
}

func TestDrawsFollowTheSeed(t *testing.T) {
	draw := func(seed uint64) (first, second []float32) {
		results, err := load(t, aten.Program(t, "noise"), vm.WithSeed(seed)).Call(t.Context(), "main", tensor.New(tensor.F32, 8))
		require.NoError(t, err)
		return tensor.Data[float32](results[1]), tensor.Data[float32](results[2])
	}
	first, second := draw(1)
	again, _ := draw(1)
	other, _ := draw(2)
	assert.Equal(t, first, again)
	assert.NotEqual(t, first, other)
	assert.NotEqual(t, first, second, "two draws were merged")
}

func TestWritingAnInputWarnsAndLeavesItAlone(t *testing.T) {
	for _, name := range []string{"writes_its_input", "writes_its_input_decomposed"} {
		_, warnings, err := aten.Import("model.pt2", aten.Program(t, name))
		require.NoError(t, err)
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], "writes to an input")

		x := tensor.FromSlice([]float32{1, 2})
		results, err := load(t, aten.Program(t, name)).Call(t.Context(), "main", x)
		require.NoError(t, err)
		assert.Equal(t, []float32{13}, tensor.Data[float32](results[0]))
		assert.Equal(t, []float32{1, 2}, tensor.Data[float32](x))
	}
}

func TestEveryGuardIsUnderstood(t *testing.T) {
	for _, name := range []string{"guarded", "derived_sizes", "integer_input", "Transformer"} {
		_, warnings, err := aten.Import("model.pt2", aten.Program(t, name))
		require.NoError(t, err)
		assert.Empty(t, warnings, name)
	}
}

func TestTraps(t *testing.T) {
	for _, row := range []struct {
		program string
		inputs  []string
		message string
	}{
		{"indexed", []string{"5x3xf32=0", "3xi64=0,5,1", "2xi64=1,2", "i64=3"}, "aten.index.Tensor: index 5 is out of range for size 5"},
		{"indexed", []string{"5x3xf32=0", "3xi64=0,-6,1", "2xi64=1,2", "i64=3"}, "index -6 is out of range for size 5"},
		{"indexed", []string{"5x3xf32=0", "3xi64=0", "2xi64=1,-1", "i64=3"}, "aten.embedding.default: index -1 is out of range"},
		{"indexed", []string{"5x3xf32=0", "3xi64=0", "2xi64=1,2", "i64=0"}, "integer division by zero"},
		{"derived_sizes", []string{"43xf32=0", "21x2xf32=0"}, "but the program was exported for at most"},
		{"derived_sizes", []string{"5xf32=0", "2x2xf32=0"}, "but the program was exported for at least"},
		{"derived_sizes", []string{"10xf32=0", "4x2xf32=0"}, "axis 0 of args_0 is 10, but the other sizes make it 9"},
		{"guarded", []string{"7xf32=0"}, "the inputs break a guard"},
		{"data_dependent", []string{"5x3xf32=0", "i64=4"}, "assertion failed"},
	} {
		_, err := load(t, aten.Program(t, row.program)).Call(t.Context(), "main", literals(t, row.inputs...)...)
		assert.ErrorAs(t, err, new(*vm.Trap), "%v", row)
		assert.ErrorContains(t, err, row.message)
	}
}

// TestSizesThatExportRewrites calls, in place of sym_size, the two core operators that no export contains.
func TestSizesThatExportRewrites(t *testing.T) {
	for _, row := range []struct {
		name      string
		arguments int
		want      int64
	}{{"sym_numel.default", 1, 28}, {"sym_stride.int", 2, 7}} {
		archive := aten.ReadOne(t, aten.Program(t, "first_size"))
		node := &archive.Program.Module.Graph.Nodes[0]
		node.Target, node.Inputs = "torch.ops.aten."+row.name, node.Inputs[:row.arguments]
		m, _, err := aten.ImportArchive("sizes.pt2", archive)
		require.NoError(t, err)
		results, err := loadModule(t, bridge.Seal(m)).Call(t.Context(), "main", tensor.New(tensor.F32, 4, 7))
		require.NoError(t, err)
		assert.Equal(t, []int64{row.want}, tensor.Data[int64](results[0]))
	}
}
