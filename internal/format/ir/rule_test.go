package ir_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/ir"
)

const (
	operands = "%m: 2x3xf32, %d: ?x3xf32, %v: 3xf32, %s: f32, %i: i32, %n: i64, %is: 4x1xi32, %c: 2x3xi1, %image: 1x9x4xf32, %w: 3x2x6xf32"
	adder    = " (%a: f32, %b: f32) {\n%r = add %a, %b\nreturn %r\n}"
	sliding  = " strides=[2] low=[1] high=[0] input_dilation=[1] window_dilation=[2]"
)

func resultOf(instruction string) (string, error) {
	listing, err := asm.Parse("test", fmt.Appendf(nil, "public func @main(%s) {\n%%y = %s\nreturn %%y\n}", operands, instruction))
	if err != nil {
		return "", err
	}
	return listing.Funcs[0].Results[0].String(), nil
}

func TestInference(t *testing.T) {
	for instruction, want := range map[string]string{
		"add %d, %m":                                              "2x3xf32",
		"mul %s, %d":                                              "?x3xf32",
		"compare %m, %s direction=lt":                             "2x3xi1",
		"select %c, %s, %s":                                       "2x3xf32",
		"complex %v, %v":                                          "3xc64",
		"repack %v to=u8":                                         "3x4xu8",
		"broadcast %v shape=[%n, 3] axes=[1]":                     "?x3xf32",
		"transpose %d perm=[1, 0]":                                "3x?xf32",
		"concat %m, %d axis=0":                                    "?x3xf32",
		"concat %m, %d axis=1":                                    "2x6xf32",
		"slice %v start=[0] limit=[3] stride=[2]":                 "2xf32",
		"pad %v, %s low=[-1] high=[2] interior=[1]":               "6xf32",
		"reduce %d, %s axes=[0]" + adder:                          "3xf32",
		"reduce_window %v, %s shape=[2]" + sliding + adder:        "1xf32",
		"dot %d, %m lhs_contract=[1] rhs_contract=[1] result=f64": "?x2xf64",
		"conv %image, %w groups=2 result=f32" + sliding:           "1x3x6xf32",
		"gather %m, %is window_axes=[1] collapsed_axes=[0] index_map=[0] index_axis=1 window_shape=[1, 3]": "4x3xf32",
		"fft %m kind=rfft lengths=[3]": "2x2xc64",
	} {
		found, err := resultOf(instruction)
		require.NoError(t, err, instruction)
		require.Equal(t, want, found, instruction)
	}
}

func TestViolations(t *testing.T) {
	for instruction, message := range map[string]string{
		"add %m, %v":                      "test:2:1: add: expected operands of one shape, found 2x3xf32 and 3xf32",
		"add %s, %i":                      "one element type",
		"add %s":                          "expected operands (x y), found 1",
		"exp %i":                          "of float or complex elements, found i32",
		"select %m, %m, %m":               "a condition of boolean elements",
		"bitcast %s to=i64":               "one width",
		"reshape %m shape=[5]":            "reshape: ",
		"transpose %m perm=[0, 0]":        "axis 0 is repeated",
		"reverse %m axes=[2]":             "axis 2 is out of range for rank 2",
		"broadcast %v shape=[4] axes=[0]": "broadcast: ",
		"broadcast %s shape=[%i]":         "expected a size of type i64",
		"broadcast %s shape=[1000000, 1000000, 1000000]":          "beyond the limit",
		"slice %v start=[0] limit=[4] stride=[1]":                 "slice: ",
		"dynamic_slice %v, %i shape=[4]":                          "where the operand has only 3",
		"dot %m, %v lhs_contract=[0] rhs_contract=[0] result=f32": "dot: ",
		"conv %image, %w groups=1 result=f32" + sliding:           "conv: ",
		"reduce %is, %i axes=[0]" + adder:                         "reduce: ",
	} {
		_, err := resultOf(instruction)
		require.ErrorContains(t, err, message, instruction)
	}
}

func TestVerifyChecksScopesAndTypes(t *testing.T) {
	const text = `public func @main(%c: i1, %x: f32) {
		%y = case %c {
			%inner = neg %x
			return %inner
		}
		%z = abs %y
		return %z
	}`
	require.NoError(t, ir.Verify(asm.MustParse(text)))
	for message, damage := range map[string]func(m *ir.Module, body []*ir.Instr){
		"not in scope":          func(_ *ir.Module, body []*ir.Instr) { body[1].Args[0] = body[0].Regions[0].Results[0] },
		"abs: expected results": func(_ *ir.Module, body []*ir.Instr) { body[1].Results[0].Shape = []int{2} },
		"two public functions":  func(m *ir.Module, _ []*ir.Instr) { m.Funcs = append(m.Funcs, m.Funcs[0]) },
		"parameter 2 of 2":      func(m *ir.Module, _ []*ir.Instr) { m.Funcs[0].Donated = []int{2} },
	} {
		m := asm.MustParse(text)
		damage(m, m.Funcs[0].Body.Body)
		require.ErrorContains(t, ir.Verify(m), message)
	}
}
