package proto

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/amber/amber/tensor"
)

// Element is ONNX's number for an element type.
type Element int64

// String is the one element type that Amber does not have.
const String Element = 8

// DTypes gives the element type for each of ONNX's numbers, or 0.
var DTypes = [...]tensor.DType{
	1: tensor.F32, 2: tensor.U8, 3: tensor.I8, 4: tensor.U16, 5: tensor.I16, 6: tensor.I32, 7: tensor.I64,
	9: tensor.Bool, 10: tensor.F16, 11: tensor.F64, 12: tensor.U32, 13: tensor.U64, 14: tensor.C64, 15: tensor.C128,
	16: tensor.BF16, 17: tensor.F8E4M3FN, 18: tensor.F8E4M3FNUZ, 19: tensor.F8E5M2, 20: tensor.F8E5M2FNUZ,
	21: tensor.U4, 22: tensor.I4, 23: tensor.F4E2M1FN, 24: tensor.F8E8M0FNU, 25: tensor.U2, 26: tensor.I2,
	27: tensor.F6E2M3FN, 28: tensor.F6E3M2FN,
}

// DType returns the element type, or why there is none.
func (e Element) DType() (tensor.DType, error) {
	switch {
	case e == String:
		return 0, errors.New("strings are not supported")
	case e < 0 || e >= Element(len(DTypes)) || DTypes[e] == 0:
		return 0, fmt.Errorf("unknown element type %d", e)
	}
	return DTypes[e], nil
}

// Tensor is a stored value.
type Tensor struct {
	Name    string
	Element Element
	Shape   []int64
	// Data holds little-endian elements. Those narrower than a byte are packed, low bits first, unless Unpacked is set.
	Data     []byte
	Unpacked bool
	// External is nil unless the data is in another file. It has the keys "location", "offset" and "length".
	External map[string]string
}

// SparseTensor holds the elements that are not zero.
type SparseTensor struct {
	// Indices has a row-major position, or a row of coordinates, for each of Values. Values has the name.
	Values, Indices *Tensor
	Shape           []int64
}

func (f field) tensor() *Tensor {
	const externalLocation = 1
	t := &Tensor{}
	external, isExternal := map[string]string{}, false
	hasIntegers := false
	for f := range f.fields() {
		switch f.number {
		case 1:
			t.Shape = f.appendInts(t.Shape)
		case 2:
			t.Element = Element(f.int())
		case 4:
			t.Data = f.appendFixed(t.Data, protowire.Fixed32Type)
		case 5, 7, 11:
			hasIntegers = true
		case 8:
			t.Name = f.text()
		case 9:
			t.Data = f.bytes()[:len(f.content):len(f.content)]
		case 10:
			t.Data = f.appendFixed(t.Data, protowire.Fixed64Type)
		case 13:
			f.entry(external)
		case 14:
			isExternal = f.int() == externalLocation
		}
	}
	if isExternal {
		t.External = external
	}
	if hasIntegers && len(t.Data) == 0 {
		f.integers(t)
	}
	return t
}

// integers reads elements that are stored as varints, now that their width is known.
func (f field) integers(t *Tensor) {
	dtype, _ := t.Element.DType() // whoever uses the tensor reports an unknown type
	t.Unpacked = dtype.Bits() == 6
	for f := range f.fields() {
		if f.number == 5 || f.number == 7 || f.number == 11 {
			f.eachInt(func(n int64) { t.Data = appendLow(t.Data, n, min(dtype.Size(), 8)) })
		}
	}
}

func (f field) sparseTensor() *SparseTensor {
	s := &SparseTensor{}
	for f := range f.fields() {
		switch f.number {
		case 1:
			s.Values = f.tensor()
		case 2:
			s.Indices = f.tensor()
		case 3:
			s.Shape = f.appendInts(s.Shape)
		}
	}
	if s.Values == nil || s.Indices == nil {
		f.failf(f.content, "a sparse tensor lacks its values or its indices")
	}
	return s
}
