"t.op"(%x) : (i32) -> () // error: %x is not defined here
// -----
%0 = "t.a"() : () -> i32
%0 = "t.b"() : () -> i32 // error: %0 is defined twice
// -----
%0:2 = "t.a"() : () -> (i32, i32)
"t.b"(%0#2) : (i32) -> () // error: %0 has 2 results, so no #2
// -----
%0, %1 = "t.a"() : () -> i32 // error: t.a has 1 results
// -----
%0 = "t.a"() : () -> i32
"t.b"(%0) : (f32) -> () // error: expected operand 0 of type f32, found i32
// -----
%0 = "t.a"() : () -> i32
"t.b"(%0) : () -> () // error: expected types for 1 operands, found 0
// -----
"t.a"() ({
  %0 = "t.b"() : () -> i32
}) : () -> ()
"t.c"(%0) : (i32) -> () // error: %0 is not defined here
// -----
"t.branch"() [^next] : () -> () // error: branches between blocks are not supported
// -----
other.op // error: unknown op other.op
// -----
hello world // error: expected an op, found "hello"
// -----
func.func @f(%x: i32 %y: i32) // error: expected ',' or ')', found "%y"
// -----
"t.op"() : () -> () loc(#nowhere) // error: location #nowhere is not defined
// -----
#a = 1
#a = 2 // error: #a is defined twice
// -----
%0 = "t.op"() : () -> !missing // error: !missing is not defined
// -----
%0 = "t.op"() : () -> tensor<2xfloat> // error: expected a type, found "float"
// -----
%0 = "t.op"() : () -> tensor<2 f32> // error: expected 'x'
// -----
%0 = "t.op"() : () -> tensor<2xtensor<f32>> // error: expected an element type
// -----
%0 = "t.op"() : () -> tensor<99999999999999999999xf32> // error: expected an integer of at most 64 bits
// -----
%0 = "t.op"() : () -> !quant.uniform<i64:f32, 1.0> // error: expected a storage type such as i8 or u8
// -----
%0 = "t.op"() : () -> !quant.uniform<i8:f32:-1, {1.0}> // error: expected the quantized axis
// -----
%0 = "t.op"() : () -> !other.type<(]> // error: expected ')'
// -----
"t.op"() {a = 1, a = 2} : () -> () // error: attribute "a" is given twice
// -----
"t.op"() {a = word} : () -> () // error: expected an attribute, found "word"
// -----
"t.op"() {a = "unclosed} : () -> () // error: this string has no closing quote
// -----
"t.op"() {a = "\q"} : () -> () // error: expected \", \\, \n, \t or two hexadecimal digits
// -----
"t.op"() {a = 256 : i8} : () -> () // error: expected an integer in the range of i8
// -----
"t.op"() {a = -1 : ui8} : () -> () // error: expected an integer in the range of ui8
// -----
"t.op"() {a = 1.5 : i32} : () -> () // error: expected an integer of at most 64 bits
// -----
"t.op"() {a = 0x1FFFF : f16} : () -> () // error: expected the bits of one f16
// -----
"t.op"() {a = dense<[1, 2]> : tensor<3xi32>} : () -> () // error: expected 3 items in this list, found 2
// -----
"t.op"() {a = dense<[[1], [2, 3]]> : tensor<2x1xi32>} : () -> () // error: expected 1 items in this list, found more
// -----
"t.op"() {a = dense<[1]> : tensor<4000000000000xi32>} : () -> () // error: expected 4000000000000 elements
// -----
"t.op"() {a = dense<1> : tensor<?xi32>} : () -> () // error: expected a tensor of numbers with a static shape
// -----
"t.op"() {a = dense<1.0> : tensor<complex<f32>>} : () -> () // error: expected '('
// -----
"t.op"() {a = dense<"0x010203"> : tensor<2xi16>} : () -> () // error: expected 2 elements of 2 bytes for tensor<2xi16>, found 3 bytes
// -----
"t.op"() {a = dense<"0x01G2"> : tensor<2xi8>} : () -> () // error: expected two hexadecimal digits or a closing quote, found "G2"
// -----
"t.op"() {a = dense_resource<__elided__> : tensor<2xf32>} : () -> () // error: export the program again
// -----
"t.op"() {a = opaque<"elided_large_const", "0xDEADBEEF"> : tensor<2xf32>} : () -> () // error: export the program again
// -----
"t.op"() {a = dense_resource<w> : tensor<2xi16>} : () -> () // error: resource "w": expected 2 elements
{-# dialect_resources: {builtin: {w: "0x04000000010203"}} #-}
