package asm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/asm"
)

// everything uses each construct, spelled as the printer spells it.
const everything = `format 1.0 compressed
producer "a \"b\""
dialect "stablehlo"
meta "k" "é\n"
var @total: 2xf32 = 0.5
var @1 "total": i4
var @2: 3xi4 = [-8, 0, 7]

public func @main(%0 "x": ?x3xf32 donated, %1: opaque) -> (?xf32 "y", 2xf32) loc("a.py":1:2) {
  %2 = constant 0 : f32 loc("a.py":3:4, "stablehlo.constant", "layer")
  %3 = reduce %0, %2 axes=[1] : ?xf32 (%4: f32, %5: f32) {
    %6 = add %4, %5 : f32
    return %6
  }
  %7 = dim %0 axis=0 : i64
  %8 = broadcast %2 shape=[%7] : ?xf32
  %9 = compare %2, %2 direction=lt total=true : i1
  %10 = case %9 : ?xf32 {
    return %3
  } {
    %11 = call %8 callee=@1 : ?xf32
    return %11
  }
  %12 = constant 0x0100c07f : f32
  %13 = constant [1+2i, -inf-0i] : 2xc64
  %14 = constant dtype=i1 shape=[2] data=[true, false] : ?xi1
  %15 = constant [] : 0xf16
  %16, %17 = custom_call name="f" results=[f32, 2xu8] : f32, 2xu8
  assert %9, %2 message="{0}; }"
  %18 = load variable=@total : 2xf32
  return %10, %18
}

func @1 "not plain"(%0: ?xf32) -> (?xf32) {
  return %0
}

sample "main" 7 (1x3xf32 = [1, 2, 3], opaque = []) -> (1xf32 = 6)

section "note" 3 0 2 [1, 2]
`

func TestPrintGivesBackWhatParseRead(t *testing.T) {
	for name, text := range map[string]string{
		"plain":        everything,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(everything, "\n", "\r\n"),
	} {
		listing, err := asm.Parse("f", []byte(text))
		require.NoError(t, err, name)
		var out strings.Builder
		require.NoError(t, asm.Print(&out, listing))
		assert.Equal(t, everything, out.String(), name)
	}
}

func TestShorthands(t *testing.T) {
	m := asm.MustParse(`
		func @rows(%x: ?xf32) {  ; results are inferred
			%n = dim %x
			return %n
		}
		public func @main() {
			%ones = constant 1 : 4xf32
			%n = call %ones callee=@rows
			return %n
		}`)
	assert.Contains(t, asm.String(m), `public func @main() -> (i64) {
  %0 = constant 1 : f32
  %1 = broadcast %0 shape=[4] : 4xf32
  %2 = call %1 callee=@rows : i64`)
}

func TestErrorsAreLocated(t *testing.T) {
	for line, message := range map[string]string{
		"%y = frob %x":                    `f:2:6: expected an op or return, found "frob"`,
		"%y = add %x, %z":                 `f:2:14: expected a value in scope, found "%z"`,
		"%y = add %x":                     "f:2:1: add: expected operands (x y), found 1",
		"%y = neg %x : i32":               "f:2:1: neg: expected results of types [f32], found [i32]",
		"%x = neg %x":                     "%x is already defined",
		"neg %x":                          "f:2:1: neg has 1 results, found 0 labels",
		"%y = dim %x axle=0":              `f:2:13: expected an attribute of dim [axis], found "axle"`,
		"%y = constant 300 : i8":          `f:2:15: value 0: expected a value of type i8, found "300"`,
		"%y = constant [1, 2] : 3xi8":     "f:2:15: expected a static type and one element or all",
		"%y = compare %x, %x direction=z": "expected one of [eq ne ge gt le lt]",
		"%y = call %x callee=@main":       "the callee must come first, or declare its results",
		`assert %x message="open`:         "expected a quoted string",
		strings.Repeat("%y = case %x {\n", 300) + strings.Repeat("}", 300): "nested beyond the limit of 256",
	} {
		_, err := asm.Parse("f", []byte("public func @main(%x: f32) {\n"+line+"\nreturn\n}"))
		assert.ErrorContains(t, err, message)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everything)
	f.Fuzz(func(t *testing.T, text string) {
		listing, err := asm.Parse("f", []byte(text))
		if err != nil {
			return
		}
		printed := asm.String(listing.Module)
		assert.Equal(t, printed, asm.String(asm.MustParse(printed)))
	})
}
