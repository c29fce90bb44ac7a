package bytecode

import (
	"github.com/amber/amber/encoder/internal/mlir"
)

// This file has the encodings that dialects share, and the means to compose more.

// Array reads a list of attributes.
func Array(r *Reader) mlir.Attr { return mlir.Array(List(r, (*Reader).Attr)) }

// Dict reads a list of names and values.
func Dict(r *Reader) mlir.Attr {
	return mlir.Dict(List(r, func(r *Reader) mlir.NamedAttr {
		return mlir.NamedAttr{Name: r.stringAttr(), Value: r.Attr()}
	}))
}

// String reads a string.
func String(r *Reader) mlir.Attr { return mlir.String(r.Text()) }

// TypeAttr reads a type that stands as an attribute.
func TypeAttr(r *Reader) mlir.Attr { return r.Type() }

// Bool reads a byte that is 0 or 1.
func Bool(r *Reader) mlir.Attr { return mlir.Bool(r.Byte() != 0) }

// Int reads an integer without a type.
func Int(r *Reader) mlir.Attr { return mlir.Int{Value: r.Int()} }

// Ints reads a list of integers.
func Ints(r *Reader) mlir.Attr { return mlir.DenseArray(r.Ints()) }

// Sizes reads a list of sizes.
func Sizes(r *Reader) mlir.Attr { return mlir.DenseArray(r.Sizes()) }

// Double reads a float without a type.
func Double(r *Reader) mlir.Attr { return mlir.Float{Value: r.Float64()} }

// Enum returns the reader of an enumeration whose cases are numbered from 0.
func Enum(cases ...mlir.Enum) AttrReader {
	return func(r *Reader) mlir.Attr { return pick(r, "enumeration", cases, r.Uint()) }
}

// Field is a part of a Struct.
type Field struct {
	Name string
	Read AttrReader // may return nil
}

// Fields returns several fields of one kind.
func Fields(read AttrReader, names ...string) []Field {
	fields := make([]Field, len(names))
	for i, name := range names {
		fields[i] = Field{name, read}
	}
	return fields
}

// Struct returns the reader of an attribute that is its fields in order.
func Struct(name string, fields ...[]Field) AttrReader {
	return func(r *Reader) mlir.Attr {
		s := &mlir.Struct{Name: name}
		for _, group := range fields {
			for _, field := range group {
				if value := field.Read(r); value != nil {
					s.Fields = append(s.Fields, mlir.NamedAttr{Name: field.Name, Value: value})
				}
			}
		}
		return s
	}
}

// If returns the reader of a flag and, when it is set, a reference to an attribute.
func If(flag AttrReader) AttrReader {
	return func(r *Reader) mlir.Attr {
		if flag(r) == mlir.Bool(true) {
			return r.Attr()
		}
		return nil
	}
}

// WithScalars adds to types those that are no more than a code.
func WithScalars(types map[uint64]TypeReader, scalars map[uint64]mlir.Scalar) map[uint64]TypeReader {
	for code, scalar := range scalars {
		types[code] = func(*Reader) mlir.Type { return scalar }
	}
	return types
}

// Named returns the reader of a type whose parameters, if any, do not matter.
func Named(name string) TypeReader {
	return func(*Reader) mlir.Type { return &mlir.DialectType{Name: name} }
}

// Complex reads a complex type.
func Complex(r *Reader) mlir.Type { return "complex<" + r.Scalar() + ">" }

// Scalar reads a reference to a scalar type.
func (r *Reader) Scalar() mlir.Scalar {
	s := As[mlir.Scalar](r, "a scalar type", r.Type())
	if len(s) > maxName {
		r.Failf("expected a scalar type, found a name of %d bytes", len(s))
	}
	return s
}

// Function reads a function type.
func Function(r *Reader) mlir.Type { return &mlir.Function{Inputs: r.Types(), Results: r.Types()} }

// Tuple reads a tuple type.
func Tuple(r *Reader) mlir.Type { return &mlir.Tuple{Elems: r.Types()} }

// Tensor reads a ranked tensor type.
func Tensor(r *Reader) mlir.Type { return &mlir.Tensor{Shape: r.Sizes(), Elem: r.Type()} }

// EncodedTensor reads a ranked tensor type that has an encoding.
func EncodedTensor(r *Reader) mlir.Type {
	return &mlir.Tensor{Encoding: r.Attr(), Shape: r.Sizes(), Elem: r.Type()}
}

// UnrankedTensor reads an unranked tensor type.
func UnrankedTensor(r *Reader) mlir.Type { return &mlir.Tensor{Unranked: true, Elem: r.Type()} }
