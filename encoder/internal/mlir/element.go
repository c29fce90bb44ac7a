package mlir

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/amber/amber/tensor"
)

// DType returns the element type that s is exactly, or 0 if there is none.
// Signless integers are signed, and index is i64.
func (s Scalar) DType() tensor.DType {
	name := string(s)
	switch {
	case name == "index":
		return tensor.I64
	case name == "complex<f32>":
		return tensor.C64
	case name == "complex<f64>":
		return tensor.C128
	case strings.HasPrefix(name, "si"):
		name = name[1:]
	case strings.HasPrefix(name, "ui"):
		name = "u" + name[2:]
	}
	dtype, _ := tensor.ParseDType(name)
	return dtype
}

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
