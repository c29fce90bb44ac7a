package lower_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

type (
	array   = lower.Array
	formula = func(x, y array) array
)

// buildFormula makes a module of f. If dynamic, it is told only the sizes that are 1.
func buildFormula(f formula, args []*tensor.Tensor, dynamic bool) (m *ir.Module, err error) {
	defer ir.Catch(&err)
	var types []ir.Type
	for _, arg := range args {
		shape := slices.Clone(arg.Shape())
		for axis, size := range shape {
			if dynamic && size != 1 {
				shape[axis] = ir.Dynamic
			}
		}
		types = append(types, ir.TensorOf(arg.DType(), shape...))
	}
	b := ir.NewBuilder()
	b.Func("main", types, func(p []*ir.Value) []*ir.Value {
		return []*ir.Value{f(lower.Of(b, p[0]), lower.Of(b, p[len(p)-1])).Value}
	}).Public = true
	return b.Module, nil
}

func parseAll(t *testing.T, literals ...string) []*tensor.Tensor {
	var list []*tensor.Tensor
	for _, literal := range literals {
		x, err := tensor.Parse(literal)
		require.NoError(t, err)
		list = append(list, x)
	}
	return list
}

func einsum(equation string) formula {
	return func(x, y array) array { return lower.Einsum(equation, x, y) }
}

func TestArrays(t *testing.T) {
	const matrix = "2x3xf32=1,2,3,4,5,6"
	second := func(_, positions array) array { return positions }
	for name, row := range map[string]struct {
		f          formula
		x, y, want string
	}{
		"broadcast":              {func(x, y array) array { return x.Add(y).Mul(2) }, "2x1xf32=10,20", "3xf32=1,2,3", "2x3xf32=22,24,26,42,44,46"},
		"floor divide":           {func(x, y array) array { return x.FloorDiv(y) }, "4xi32=7,-7,7,-6", "4xi32=2,2,-2,2", "4xi32=3,-4,-4,-3"},
		"floor divide to a zero": {func(x, y array) array { return y.Abs().Div(x.FloorDiv(y)) }, "4xf32=-1,1,0,-0", "4xf32=-5,5,-5,5", "4xf32=inf,inf,-inf,-inf"},
		"modulus":                {func(x, y array) array { return x.Mod(y) }, "3xf32=7,-7,7", "3xf32=2,2,-2", "3xf32=1,1,-1"},
		"repeat":                 {func(x, _ array) array { return x.Repeat(-1, ir.Static(2)).Tile(0, ir.Static(2)) }, "1x2xi8=1,2", "i1=0", "2x4xi8=1,1,2,2,1,1,2,2"},
		"take":                   {func(x, y array) array { return x.Take(1, y) }, matrix, "2xi64=2,9", "2x2xf32=3,3,6,6"},
		"take along":             {func(x, y array) array { return x.TakeAlong(1, y) }, matrix, "2x1xi64=2,0", "2x1xf32=3,4"},
		"scatter": {func(x, y array) array { return x.Scatter(x.OnAxis(1, y), x.Like(10), ir.OpAdd) },
			matrix, "3xi64=0,0,-1", "2x3xf32=21,2,3,24,5,6"},
		"cumulative":  {func(x, _ array) array { return x.Cumulative(ir.OpMul, 1) }, matrix, "i1=0", "2x3xf32=1,2,6,4,20,120"},
		"first max":   {func(x, _ array) array { return second(x.Extreme(ir.OpMax, 1)) }, "2x3xf32=1,3,3,9,nan,nan", "i1=0", "2xi64=1,1"},
		"stable sort": {func(x, _ array) array { return second(x.Sort(0, true)) }, "5xf32=-0,1,0,nan,1", "i1=0", "5xi64=3,1,4,0,2"},
		"least two":   {func(x, _ array) array { return second(x.TopK(0, ir.Static(2), false)) }, "4xf32=nan,5,-1,7", "i1=0", "2xi64=2,1"},
		"matmul":      {array.Matmul, "2x1x1x2xf32=1,2,3,4", "2x2x1xf32=1,0,1,1", "2x2x1x1xf32=1,3,3,7"},
		"vector":      {array.Matmul, "2xf32=1,10", matrix, "3xf32=41,52,63"},
		"einsum":      {einsum("...j,ii->j..."), matrix, "2x2xf32=1,9,9,1", "3x2xf32=2,8,4,10,6,12"},
		"implicit":    {einsum("ba,b"), matrix, "2xf32=1,1", "3xf32=5,7,9"},
		"masked rows": {func(x, _ array) array { return x.MaskedSoftmax(1) }, "2x2xf32=-inf,-inf,7,7", "i1=0", "2x2xf32=0,0,0.5,0.5"},
		"layer norm":  {func(x, y array) array { return x.LayerNorm(1, array{}, y, 0) }, "1x2xf16=1,5", "2xf16=10,20", "1x2xf16=9,21"},
		"causal attention": {func(x, y array) array {
			return lower.Attention{Query: x, Key: x, Value: y, Scale: x.Like(0), Causal: true}.Emit()
		}, "2x1xf32=1,2", "2x1xf32=4,8", "2x1xf32=4,6"},
	} {
		for _, dynamic := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/dynamic=", dynamic), func(t *testing.T) {
				args := parseAll(t, row.x, row.y)
				m, err := buildFormula(row.f, args, dynamic)
				require.NoError(t, err)
				artifact, err := encoder.Encode(bridge.Seal(m), encoder.Options{})
				require.NoError(t, err)
				program, err := vm.Load(artifact)
				require.NoError(t, err)
				defer program.Close()
				results, err := program.Call(t.Context(), "main", args...)
				require.NoError(t, err)
				assert.Equal(t, parseAll(t, row.want)[0].String(), results[0].String())
			})
		}
	}
}

func TestArraysRefuse(t *testing.T) {
	for message, f := range map[string]formula{
		"expected shapes that broadcast, found 2x3xf32 and 2xf32": func(x, y array) array { return x.Add(y) },
		"axis -3 is out of range for 2x3xf32":                     func(x, _ array) array { return x.Sum(-3) },
		"expected distinct axes, found [1 -1]":                    func(x, _ array) array { return x.Sum(1, -1) },
		"cannot multiply 2x3xf32 by 2xf32 as matrices":            array.Matmul,
		"has 1 terms for 2 operands":                              einsum("ij->i"),
		"expected 3 axes, found 2x3xf32":                          einsum("ijk,i"),
		`found "i1"`:                                              einsum("i1,i"),
		"a label that no operand has":                             einsum("ij,i->k"),
	} {
		_, err := buildFormula(f, parseAll(t, "2x3xf32=0", "2xf32=0"), false)
		assert.ErrorContains(t, err, message)
	}
}
