package mlir

import (
	"strconv"
	"strings"
)

// Dynamic is the size of a dimension written "?".
const Dynamic = -1

// Type is a Scalar, *Tensor, *Tuple, *Function, *Quantized or *DialectType.
// A type is also an attribute.
type Type interface {
	Attr
	String() string
}

// Scalar is a builtin type, spelled as in text: "i1", "si8", "ui32", "index",
// "bf16", "f8E4M3FN", "complex<f32>", "none".
type Scalar string

// Tensor is a ranked or unranked tensor type.
type Tensor struct {
	Shape    []int64 // Dynamic for "?"
	Unranked bool
	Elem     Type
	Encoding Attr // nil, or for instance the bounds of dynamic dimensions
}

// Tuple is tuple<...>.
type Tuple struct {
	Elems []Type
}

// Function is (inputs) -> (results).
type Function struct {
	Inputs, Results []Type
}

// Quantized is !quant.uniform<...>.
type Quantized struct {
	Storage    Scalar // "i8" if signed, "ui8" if not
	Expressed  Scalar
	Min, Max   int64 // of stored values; always filled in
	Axis       int   // -1 for one scale per tensor
	Scales     []float64
	ZeroPoints []int64 // one per scale
}

// DialectType is any other type: "stablehlo.token", "shape.witness", "memref",
// or "stablehlo.future" with the types it holds as Params.
type DialectType struct {
	Name   string
	Params []Attr
}

func (s Scalar) String() string { return string(s) }

func (t *Tensor) String() string {
	var b strings.Builder
	b.WriteString("tensor<")
	if t.Unranked {
		b.WriteString("*x")
	}
	for _, n := range t.Shape {
		if n == Dynamic {
			b.WriteString("?x")
		} else {
			b.WriteString(strconv.FormatInt(n, 10) + "x")
		}
	}
	return b.String() + t.Elem.String() + ">"
}

func (t *Tuple) String() string { return "tuple<" + TypeList(t.Elems) + ">" }

func (f *Function) String() string {
	return "(" + TypeList(f.Inputs) + ") -> (" + TypeList(f.Results) + ")"
}

func (q *Quantized) String() string {
	pairs := make([]string, len(q.Scales))
	for i, s := range q.Scales {
		pairs[i] = strconv.FormatFloat(s, 'g', -1, 64) + ":" + strconv.FormatInt(q.ZeroPoints[i], 10)
	}
	head, params := string(q.Storage)+":"+string(q.Expressed), strings.Join(pairs, ", ")
	if q.Axis >= 0 {
		head, params = head+":"+strconv.Itoa(q.Axis), "{"+params+"}"
	}
	return "!quant.uniform<" + head + ", " + params + ">"
}

func (d *DialectType) String() string { return "!" + d.Name }

// TypeList joins types with commas.
func TypeList(types []Type) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return strings.Join(names, ", ")
}
