package tensor

import "fmt"

// DType is an element type. In memory an element takes whole bytes: types
// narrower than a byte use its low bits, sign-extended for I2 and I4, and a
// Bool is 0 or 1. The numbers are those stored in artifacts.
type DType uint8

// The element types.
const (
	Bool DType = 1

	I2  DType = 2
	I4  DType = 3
	I8  DType = 4
	I16 DType = 5
	I32 DType = 6
	I64 DType = 7

	U2  DType = 8
	U4  DType = 9
	U8  DType = 10
	U16 DType = 11
	U32 DType = 12
	U64 DType = 13

	F4E2M1FN      DType = 14
	F6E2M3FN      DType = 15
	F6E3M2FN      DType = 16
	F8E3M4        DType = 17
	F8E4M3        DType = 18
	F8E4M3FN      DType = 19
	F8E4M3FNUZ    DType = 20
	F8E4M3B11FNUZ DType = 21
	F8E5M2        DType = 22
	F8E5M2FNUZ    DType = 23
	F8E8M0FNU     DType = 24
	BF16          DType = 25
	F16           DType = 26
	F32           DType = 27
	F64           DType = 28

	C64  DType = 29
	C128 DType = 30
)

// The zero DType is that of values Amber gives no meaning to; they hold nothing.
var dtypes = [...]struct {
	name string
	bits int
}{
	0:    {"opaque", 0},
	Bool: {"i1", 1},

	I2: {"i2", 2}, I4: {"i4", 4}, I8: {"i8", 8}, I16: {"i16", 16}, I32: {"i32", 32}, I64: {"i64", 64},
	U2: {"u2", 2}, U4: {"u4", 4}, U8: {"u8", 8}, U16: {"u16", 16}, U32: {"u32", 32}, U64: {"u64", 64},

	F4E2M1FN: {"f4E2M1FN", 4}, F6E2M3FN: {"f6E2M3FN", 6}, F6E3M2FN: {"f6E3M2FN", 6},
	F8E3M4: {"f8E3M4", 8}, F8E4M3: {"f8E4M3", 8}, F8E4M3FN: {"f8E4M3FN", 8},
	F8E4M3FNUZ: {"f8E4M3FNUZ", 8}, F8E4M3B11FNUZ: {"f8E4M3B11FNUZ", 8},
	F8E5M2: {"f8E5M2", 8}, F8E5M2FNUZ: {"f8E5M2FNUZ", 8}, F8E8M0FNU: {"f8E8M0FNU", 8},
	BF16: {"bf16", 16}, F16: {"f16", 16}, F32: {"f32", 32}, F64: {"f64", 64},

	C64: {"c64", 64}, C128: {"c128", 128},
}

// ParseDType returns the element type that String calls name.
func ParseDType(name string) (DType, error) {
	for d, info := range dtypes {
		if info.name == name && d != 0 {
			return DType(d), nil
		}
	}
	return 0, fmt.Errorf("unknown element type %q", name)
}

// String returns the type's name, such as "f32", "u8" or "i1".
func (d DType) String() string {
	if int(d) >= len(dtypes) {
		return fmt.Sprintf("dtype(%d)", uint8(d))
	}
	return dtypes[d].name
}

// Bits returns the number of bits that carry an element's value, or 0 if d is
// not an element type.
func (d DType) Bits() int {
	if int(d) >= len(dtypes) {
		return 0
	}
	return dtypes[d].bits
}

// Size returns the number of bytes an element takes in memory.
func (d DType) Size() int { return (d.Bits() + 7) / 8 }

// IsSigned reports whether d is a signed integer type.
func (d DType) IsSigned() bool { return I2 <= d && d <= I64 }

// IsUnsigned reports whether d is an unsigned integer type. Bool is not one.
func (d DType) IsUnsigned() bool { return U2 <= d && d <= U64 }

// IsInteger reports whether d is a signed or unsigned integer type.
func (d DType) IsInteger() bool { return d.IsSigned() || d.IsUnsigned() }

// IsFloat reports whether d is a real floating-point type.
func (d DType) IsFloat() bool { return F4E2M1FN <= d && d <= F64 }

// IsComplex reports whether d is a complex type.
func (d DType) IsComplex() bool { return d == C64 || d == C128 }
