package mlir

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/amber/amber/tensor"
)

// dtypes holds MLIR's spellings of each element type. Signless integers are signed.
var dtypes = func() map[Scalar]tensor.DType {
	m := map[Scalar]tensor.DType{"index": tensor.I64, "complex<f32>": tensor.C64, "complex<f64>": tensor.C128}
	for dtype := tensor.Bool; dtype <= tensor.F64; dtype++ {
		name := dtype.String()
		if dtype.IsUnsigned() {
			name = "ui" + name[1:]
		} else if dtype.IsSigned() {
			m[Scalar("s"+name)] = dtype
		}
		m[Scalar(name)] = dtype
	}
	return m
}()

// DType returns the element type that s is exactly, or 0 if there is none.
func (s Scalar) DType() tensor.DType { return dtypes[s] }

// width returns the number of bits of an integer type, and 0 for any other.
func (s Scalar) width() int {
	if s == "index" {
		return 64
	}
	for _, prefix := range [...]string{"i", "si", "ui"} {
		if digits, ok := strings.CutPrefix(string(s), prefix); ok {
			width, _ := strconv.ParseUint(digits, 10, 24)
			return int(width)
		}
	}
	return 0
}

// Storage returns the type in which a Dense holds elements of type elem, or 0
// if it cannot. An integer of an odd width takes the next larger type.
func Storage(elem Type) tensor.DType {
	if q, ok := elem.(*Quantized); ok {
		elem = q.Storage
	}
	s, _ := elem.(Scalar)
	if dtype := s.DType(); dtype != 0 {
		return dtype
	}
	if holder := s.Holder(); holder != 0 {
		return holder
	}
	if s == "tf32" {
		return tensor.F32
	}
	candidates := [...]tensor.DType{tensor.I8, tensor.I16, tensor.I32, tensor.I64}
	if strings.HasPrefix(string(s), "ui") {
		candidates = [...]tensor.DType{tensor.U8, tensor.U16, tensor.U32, tensor.U64}
	}
	for _, dtype := range candidates {
		if width := s.width(); 0 < width && width <= dtype.Bits() {
			return dtype
		}
	}
	return 0
}

// SameType reports whether two types are identical.
func SameType(a, b Type) bool { return a == b || reflect.DeepEqual(a, b) }

// TypesOf returns the type of each value.
func TypesOf(values []*Value) []Type {
	types := make([]Type, len(values))
	for i, v := range values {
		types[i] = v.Type
	}
	return types
}
