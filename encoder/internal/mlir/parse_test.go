package mlir_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/mlirtest"
)

var dialects = mlir.Dialects{"t": {Ops: map[string]mlir.Syntax{
	"pick": mlir.Format("$mode , %... (? , axis = $axis ?) attr-dict signature"),
}}}

func parse(text string) (*mlir.Op, error) { return mlir.Parse("f.mlir", []byte(text), dialects) }

func parseOps(t *testing.T, text string) []*mlir.Op {
	t.Helper()
	module, err := parse(text)
	require.NoError(t, err)
	return module.Regions[0].Blocks[0].Ops
}

func parseAttr(t *testing.T, text string) mlir.Attr {
	t.Helper()
	return parseOps(t, `"t.op"() {a = `+text+`} : () -> ()`)[0].Attrs.Get("a")
}

func TestErrors(t *testing.T) {
	mlirtest.Refusals(t, "testdata/errors.mlir", func(text []byte) error {
		_, err := parse(string(text))
		return err
	})
}

func TestAttributes(t *testing.T) {
	i8, f16 := mlir.Scalar("i8"), mlir.Scalar("f16")
	for text, want := range map[string]mlir.Attr{
		`unit`:                      mlir.Unit{},
		`1 : i1`:                    mlir.Bool(true),
		`-9223372036854775808`:      mlir.Int{Value: math.MinInt64},
		`255 : i8`:                  mlir.Int{Value: -1, Type: i8},
		`0x10 : i8`:                 mlir.Int{Value: 16, Type: i8},
		`-2.5e-1`:                   mlir.Float{Value: -0.25},
		`0xFC00 : f16`:              mlir.Float{Value: math.Inf(-1), Type: f16},
		`"a\22\n\\// b"`:            mlir.String("a\"\n\\// b"),
		`@"odd name"`:               mlir.Symbol("odd name"),
		`[@f, {x}, i8]`:             mlir.Array{mlir.Symbol("f"), mlir.Dict{{Name: "x", Value: mlir.Unit{}}}, i8},
		`array<i64: 1, -2>`:         mlir.DenseArray{1, -2},
		`array<i1: true, false>`:    mlir.DenseArray{1, 0},
		`#t<direction LT>`:          mlir.Enum("LT"),
		`#t<"direction LT">`:        mlir.Enum("LT"),
		`#t.mode<FAST>`:             mlir.Enum("FAST"),
		`#t.axes<kept = [?],>`:      &mlir.Struct{Name: "t.axes", Fields: mlir.Dict{{Name: "kept", Value: mlir.Array{mlir.Int{Value: mlir.Dynamic}}}}},
		`#u.rule<(i)->(j) {">"=1}>`: &mlir.Struct{Name: "u.rule"},
	} {
		assert.Equal(t, want, parseAttr(t, text), text)
	}
}

func TestTypesPrintAsWritten(t *testing.T) {
	for _, text := range []string{
		"tensor<0x3x?xbf16>", "tensor<*xcomplex<f64>>", "tensor<index>", "tuple<tuple<>, tensor<2xui4>>", "(i1) -> (f8E4M3FN, !t.token)",
		"tensor<2x!quant.uniform<ui8:f32:0, {0.5:3, 0.25:0}>>",
	} {
		assert.Equal(t, text, parseAttr(t, text).(mlir.Type).String())
	}
	q := parseAttr(t, "!quant.uniform<i4:f32, 2.0>").(*mlir.Quantized)
	assert.Equal(t, [2]int64{-8, 7}, [2]int64{q.Min, q.Max})
}

func TestDenseElements(t *testing.T) {
	for text, want := range map[string]mlir.Dense{
		"dense<[[1, -2], // two > one\n [3, 4]]> : tensor<2x2xi8>": {Data: []byte{1, 0xFE, 3, 4}},
		`dense<-3> : tensor<1000000000000xi4>`:                     {Data: []byte{0xFD}, Splat: true},
		`dense<[1.0, 0xFF80]> : tensor<2xbf16>`:                    {Data: []byte{0x80, 0x3F, 0x80, 0xFF}},
		`dense<(1.0, -2.0)> : tensor<2xcomplex<f32>>`:              {Data: []byte{0, 0, 0x80, 0x3F, 0, 0, 0, 0xC0}, Splat: true},
		`dense<[true, 0]> : tensor<2xi1>`:                          {Data: []byte{1, 0}},
		`dense<> : tensor<2x0xf32>`:                                {},
		`dense<"0x0100FFff"> : tensor<2xi16>`:                      {Data: []byte{1, 0, 0xFF, 0xFF}},
		`dense<"0x0100"> : tensor<5xi16>`:                          {Data: []byte{1, 0}, Splat: true},
		`dense<"0x0F07"> : tensor<2xi4>`:                           {Data: []byte{0xFF, 7}},
		`dense<"0x01FF00"> : tensor<3xi1>`:                         {Data: []byte{1, 1, 0}},
		`dense<"0x0501"> : tensor<9xi1>`:                           {Data: []byte{1, 0, 1, 0, 0, 0, 0, 0, 1}},
		`dense<"0xFF"> : tensor<99xi1>`:                            {Data: []byte{1}, Splat: true},
		`dense<"0xFEFFFFFFFFFF"> : tensor<1xi48>`:                  {Data: []byte{0xFE, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF}},
	} {
		got := *parseAttr(t, text).(*mlir.Dense)
		got.Type = nil
		assert.Equal(t, want, got, text)
	}
}

func TestResources(t *testing.T) {
	ops := parseOps(t, `"t.op"() {a = dense_resource<w> : tensor<2xi8>} : () -> ()
		{-# external_resources: {tool: {verbose: true}}, dialect_resources: {builtin: {w: "0x400000000708"}} #-}`)
	assert.Equal(t, []byte{7, 8}, ops[0].Attrs.Get("a").(*mlir.Dense).Data)
}

func TestLocations(t *testing.T) {
	for text, want := range map[string]mlir.Location{
		`unknown`:                        {},
		`"a.py":3:4 to :9`:               {File: "a.py", Line: 3, Col: 4},
		`"outer"("inner"(#early))`:       {Name: "outer", File: "early.py", Line: 1, Col: 2},
		`callsite(#early at "b.py":5:6)`: {File: "early.py", Line: 1, Col: 2},
		`fused<"why">["n", #early]`:      {Name: "n", File: "early.py", Line: 1, Col: 2},
		`#late`:                          {Name: "late"},
	} {
		ops := parseOps(t, `#early = loc("early.py":1:2) "t.op"() : () -> () loc(`+text+`) #late = loc("late")`)
		assert.Equal(t, want, *ops[0].Loc, text)
	}
}

func TestCustomSyntaxGivesTheGenericTree(t *testing.T) {
	f := parseOps(t, `!v = tensor<2xf32>
		func.func private @f(%x: !v {note}) -> !v {
		  %0 = t.pick FIRST, %x, %x, axis = 1 {extra} : !v
		  %1 = t.pick LAST, %0 : (!v) -> !v
		  return %1 : !v
		}`)[0]
	assert.Equal(t, mlir.String("private"), f.Attrs.Get("sym_visibility"))
	assert.Equal(t, mlir.Array{mlir.Dict{{Name: "note", Value: mlir.Unit{}}}}, f.Attrs.Get("arg_attrs"))
	body := f.Regions[0].Blocks[0]
	first, second := body.Ops[0], body.Ops[1]
	assert.Equal(t, mlir.Dict{{Name: "mode", Value: mlir.Enum("FIRST")}, {Name: "axis", Value: mlir.Int{Value: 1}}, {Name: "extra", Value: mlir.Unit{}}}, first.Attrs)
	assert.Same(t, body.Args[0], first.Operands[1])
	assert.Same(t, first.Results[0], second.Operands[0])
	assert.Equal(t, "f.mlir:4:5", second.Pos.String())
	assert.Equal(t, "func.return", body.Ops[2].Name)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const text = "// a comment\n\"t.a\"() {a = dense<[1,\n2]> : tensor<2xi8>} : () -> ()\n  \"t.b\"() : () -> () // no newline"
	assert.Equal(t, parseOps(t, text), parseOps(t, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")))
	_, err := parse("\xFF\xFEm\x00")
	assert.ErrorContains(t, err, "UTF-16")
}

func TestLimits(t *testing.T) {
	const deep = 10 * mlir.MaxDepth
	chain := func(format string, length int) string {
		text := "!a0 = i1\n"
		for i := range length {
			text += fmt.Sprintf(format, i+1, i)
		}
		return text
	}
	for name, test := range map[string]struct{ text, message string }{
		"regions":       {strings.Repeat(`"t.op"() ({`, deep), "nesting"},
		"types":         {"!a = " + strings.Repeat("tuple<", deep), "nesting"},
		"attributes":    {"#a = " + strings.Repeat("[", deep), "nesting"},
		"locations":     {"#a = loc(" + strings.Repeat(`"n"(`, deep), "nesting"},
		"skipped":       {"#a = #u.x" + strings.Repeat("<", deep), "nesting"},
		"alias depth":   {chain("!a%d = tuple<!a%d>\n", mlir.MaxDepth+1), "nesting"},
		"alias breadth": {chain("!a%d = tuple<!a%[2]d, !a%[2]d>\n", 64), "expands to more than"},
	} {
		_, err := parse(test.text)
		assert.ErrorContains(t, err, test.message, name)
	}
}

func BenchmarkHexConstant(b *testing.B) {
	const size = 1 << 22
	text := fmt.Appendf(nil, `"t.op"() {a = dense<"0x%s"> : tensor<%dxf32>} : () -> ()`, strings.Repeat("DB0F4940", size), size)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, err := mlir.Parse("f.mlir", text, nil)
		require.NoError(b, err)
	}
}
