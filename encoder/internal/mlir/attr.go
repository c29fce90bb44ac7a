package mlir

// Attr is an attribute: one of the types in this file, or a Type.
//
// Attributes of dialects take their names from the generic text form:
//
//	#stablehlo<comparison_direction LT>  Enum("LT"), and so for every enum
//	#stablehlo.dot<lhs_batching_dimensions = [0]>
//	                                     &Struct{"stablehlo.dot", {lhs_batching_dimensions: Array{Int{0}}}}
//	#stablehlo.gather, .scatter, .dot_algorithm, .channel_handle, .output_operand_alias, .result_accuracy
//	                                     likewise; an absent list is empty
//	#stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>
//	                                     &Struct{"stablehlo.conv", ...} with the fields of its raw form:
//	                                     {input,output}_{batch,feature}_dimension, kernel_{input,output}_feature_dimension,
//	                                     {input,kernel,output}_spatial_dimensions
//	#stablehlo.bounds<4, ?>              &Struct{"stablehlo.type_extensions", {bounds: Array{Int{4}, Int{Dynamic}}}}
//
// Importers read a list of integers from an Array, a DenseArray or a Dense alike.
type Attr interface{ isAttr() }

// Unit is the attribute whose presence is all it says.
type Unit struct{}

// Bool is true or false.
type Bool bool

// Int is an integer. An unsigned one keeps its bits. Type is nil if none was given.
type Int struct {
	Value int64
	Type  Type
}

// Float is a floating-point number. Type is nil if none was given.
type Float struct {
	Value float64
	Type  Type
}

// String is a string of arbitrary bytes.
type String string

// Symbol is a reference such as @main, without the "@".
type Symbol string

// Enum is a case of an enumeration, or any other bare word inside a dialect's attribute.
type Enum string

// Array is [a, b, ...].
type Array []Attr

// DenseArray is array<i64: 1, 2> of any integer type; booleans are 0 and 1.
type DenseArray []int64

// Dense is a tensor constant.
//
// Data holds the elements in row-major order, little-endian, each in whole
// bytes: i1 as 0 or 1, narrower signed integers sign-extended to a byte, index
// in eight bytes, a quantized type as its storage type, a type that has a Holder as that. It may alias the input.
type Dense struct {
	Type  *Tensor
	Data  []byte
	Splat bool   // Data holds one element, which stands for all
	Name  string // of the resource that holds the elements, if one does
}

// Struct is a dialect's attribute. One whose syntax is not a list of named
// fields has only its Name.
type Struct struct {
	Name   string // with its dialect: "stablehlo.dot"
	Fields Dict
}

// Dict is a list of named attributes, in the order written.
type Dict []NamedAttr

// NamedAttr is an entry of a Dict.
type NamedAttr struct {
	Name  string
	Value Attr
}

// Get returns the attribute of that name, or nil.
func (d Dict) Get(name string) Attr {
	for _, a := range d {
		if a.Name == name {
			return a.Value
		}
	}
	return nil
}

// Set adds an attribute, or replaces the one of that name.
func (d *Dict) Set(name string, value Attr) {
	for i, a := range *d {
		if a.Name == name {
			(*d)[i].Value = value
			return
		}
	}
	*d = append(*d, NamedAttr{name, value})
}

func (Unit) isAttr()         {}
func (Bool) isAttr()         {}
func (Int) isAttr()          {}
func (Float) isAttr()        {}
func (String) isAttr()       {}
func (Symbol) isAttr()       {}
func (Enum) isAttr()         {}
func (Array) isAttr()        {}
func (DenseArray) isAttr()   {}
func (*Dense) isAttr()       {}
func (*Struct) isAttr()      {}
func (Dict) isAttr()         {}
func (Scalar) isAttr()       {}
func (*Tensor) isAttr()      {}
func (*Tuple) isAttr()       {}
func (*Function) isAttr()    {}
func (*Quantized) isAttr()   {}
func (*DialectType) isAttr() {}
