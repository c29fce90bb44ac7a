func.func @f(%a: tensor<f32>) {
  stablehlo.frobnicate %a : (tensor<f32>) -> tensor<f32> // error: stablehlo.frobnicate, in @
  return
}
// -----
func.func @f(%a: tensor<2xf32>) {
  "stablehlo.dot_general"(%a, %a) {dot_dimension_numbers = #stablehlo.dot<lhs_dims = [0]>} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2x2xf32> // error: found "lhs_dims"
  return
}
// -----
func.func @f(%a: tensor<f32>) {
  stablehlo.add %a : (tensor<f32>) -> tensor<f32> // error: expected 2 operands, found 1
  return
}
// -----
func.func @f(%a: tensor<2xf32>, %b: tensor<f32>) {
  stablehlo.add %a, %b : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32> // error: expected operands of one shape, found 2xf32 and f32
  return
}
// -----
func.func @f(%a: tensor<2xf32>) {
  stablehlo.negate %a : (tensor<2xf32>) -> tensor<3xf32> // error: expected a result of type 2xf32, found 3xf32
  return
}
// -----
func.func @f(%a: tensor<f32>) {
  stablehlo.negate %a : (tensor<f32>) -> (tensor<f32>, tensor<f32>) // error: expected 1 results, found 2
  return
}
// -----
func.func @f(%a: tensor<i32>) {
  stablehlo.sine %a : (tensor<i32>) -> tensor<i32> // error: stablehlo.sine: expected an operand of float or complex elements, found i32
  return
}
// -----
func.func @f(%a: tensor<i7>) {
  stablehlo.negate %a : (tensor<i7>) -> tensor<i7> // error: i7 is not an element type of StableHLO
  return
}
// -----
func.func @f(%a: !stablehlo.token) {
  stablehlo.negate %a : (!stablehlo.token) -> tensor<f32> // error: expected a tensor, found !stablehlo.token
  return
}
// -----
func.func @f(%a: tensor<f32>, %b: tensor<f32>) {
  stablehlo.compare LESS, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1> // error: expected one of EQ, NE, GE, GT, LE, LT, found "LESS"
  return
}
// -----
func.func @f(%a: tensor<2xf32>) {
  "stablehlo.transpose"(%a) : (tensor<2xf32>) -> tensor<2xf32> // error: attribute permutation is missing
  return
}
// -----
func.func @f(%a: tensor<2xf32>) {
  "stablehlo.transpose"(%a) {permutation = "0"} : (tensor<2xf32>) -> tensor<2xf32> // error: attribute permutation: expected a list of integers
  return
}
// -----
func.func @f(%a: tensor<2xf32>) {
  "stablehlo.transpose"(%a) {permutation = dense<0> : tensor<99999999999xi64>} : (tensor<2xf32>) -> tensor<2xf32> // error: beyond the limit of 65536
  return
}
// -----
func.func @f(%a: tensor<2xf32>) {
  stablehlo.reshape %a : (tensor<2xf32>) -> tensor<?xf32> // error: expected a result of static shape, or with one bounded size
  return
}
// -----
func.func @f(%a: tensor<2xf32>, %b: tensor<3xi32>) {
  stablehlo.dynamic_reshape %a, %b : (tensor<2xf32>, tensor<3xi32>) -> tensor<?x?xf32> // error: expected the result's shape as a vector of 2 integers, found 3xi32
  return
}
// -----
func.func @f(%a: tensor<2xf32>) {
  stablehlo.slice %a [0:3] : (tensor<2xf32>) -> tensor<3xf32> // error: limit is 3 on axis 0, where the operand has only 2
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>, %b: tensor<4xf32>) {
  stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<4xf32>) -> tensor<2xf32> // error: contracted axes [1] of 2x3xf32 do not match axes [0] of 4xf32
  return
}
// -----
func.func @f(%a: tensor<1x1x1xf32>, %b: tensor<1x1x1xf32>) {
  stablehlo.convolution(%a, %b) dim_numbers = [b, 1, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1, feature_group_count = 1} : (tensor<1x1x1xf32>, tensor<1x1x1xf32>) -> tensor<1x1x1xf32> // error: expected b, f and the numbers from 0 once each in the input's layout
  return
}
// -----
func.func @f(%a: tensor<1x1x1xf32>, %b: tensor<1x1x1xf32>) {
  stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {step = [1]} {batch_group_count = 1, feature_group_count = 1} : (tensor<1x1x1xf32>, tensor<1x1x1xf32>) -> tensor<1x1x1xf32> // error: found "step"
  return
}
// -----
func.func @f(%a: tensor<3x1x1xf32>, %b: tensor<1x1x2xf32>) {
  stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 2, feature_group_count = 1} : (tensor<3x1x1xf32>, tensor<1x1x2xf32>) -> tensor<1x1x2xf32> // error: a batch of 3 does not divide into 2 groups
  return
}
// -----
func.func @f(%a: tensor<2xf32>, %b: tensor<f32>) {
  stablehlo.reduce(%a init: %b) applies stablehlo.subtract across dimensions = [0] : (tensor<2xf32>, tensor<f32>) -> tensor<f32> // error: after 'applies', found stablehlo.subtract
  return
}
// -----
func.func @f(%a: tensor<2xf32>, %b: tensor<f16>) {
  stablehlo.reduce(%a init: %b) applies stablehlo.add across dimensions = [0] : (tensor<2xf32>, tensor<f16>) -> tensor<f16> // error: elements of type f32 cannot be promoted to the region's f16
  return
}
// -----
func.func @f(%a: tuple<tensor<f32>>) {
  stablehlo.get_tuple_element %a[1] : (tuple<tensor<f32>>) -> tensor<f32> // error: tuple<tensor<f32>> has no element 1
  return
}
// -----
func.func @f(%a: tensor<f32>) {
  func.call @g(%a) : (tensor<f32>) -> tensor<f32> // error: there is no function @g
  return
}
// -----
func.func @f(%a: tensor<f32>) {
  stablehlo.composite "plain" %a {decomposition = @f} : (tensor<f32>) -> () // error: expected a name with a namespace
  return
}
// -----
func.func @f(%a: tensor<f32>) {
  stablehlo.custom_call @g(%a) {backend_config = {n = 1}} : (tensor<f32>) -> tensor<f32> // error: expected backend_config as a string for api_version 1
  return
}
// -----
func.func @f(%a: tensor<f32>) {
  stablehlo.custom_call @g(%a) {api_version = 5} : (tensor<f32>) -> tensor<f32> // error: expected an api_version from 0 to 4
  return
}
// -----
func.func @f(%a: tensor<2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>) {
  stablehlo.negate %a : (tensor<2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>) -> tensor<2xf32> // error: expected quantization per tensor
  return
}
// -----
func.func @f(%a: tensor<2x!quant.uniform<i8:f32, 1.0>>) {
  stablehlo.not %a : (tensor<2x!quant.uniform<i8:f32, 1.0>>) -> tensor<2xi8> // error: expected tensors that are not quantized
  return
}
// -----
func.func @f(%a: tensor<2x!quant.uniform<i8:f32, 1.0>>) {
  stablehlo.reshape %a : (tensor<2x!quant.uniform<i8:f32, 1.0>>) -> tensor<2x!quant.uniform<i8:f32, 2.0>> // error: expected the result to keep the operand's scales
  return
}
// -----
func.func @f(%a: tensor<2xf32>) {
  stablehlo.uniform_quantize %a : (tensor<2xf32>) -> tensor<2x!quant.uniform<i8:f32, 1.0:200>> // error: expected a zero point from -128 to 127, found 200
  return
}
// -----
func.func @f(%a: tensor<2xf32>) {
  stablehlo.uniform_quantize %a : (tensor<2xf32>) -> tensor<2x!quant.uniform<i8:f32:0, {1.0}>> // error: expected 2 scales for axis 0, found 1
  return
}
// -----
func.func @f() -> tensor<f32> {
  return // error: expected results of types (tensor<f32>), found ()
}
// -----
func.func @f() { // error: expected a region that ends in a return
  stablehlo.create_token : !stablehlo.token
}
// -----
func.func private @f()
func.func private @f() // error: @f is defined twice
// -----
func.func private @f(tensor<2xf32, #stablehlo.bounds<4>>) // error: is static, and cannot have a bound
// -----
func.func private @f(tensor<4000000000x4000000000xf32>) // error: is beyond the limit
// -----
!alias = tensor<f32>
func.func @f(%a: !alias {mhlo.result_alias = #mhlo.result_alias<result_index = [0]>}) -> () { // error: tuple<> has no element 0
  return
}
// -----
func.func @f(%x: tensor<2xf32>) {
  "stablehlo.all_gather"(%x) {all_gather_dim = 0, replica_groups = dense<[[0, 2]]> : tensor<1x2xi64>} : (tensor<2xf32>) -> tensor<4xf32> // error: number their 2 members from 0
  return
}
// -----
func.func @f(%x: tensor<2xf32>) {
  "stablehlo.all_gather"(%x) {all_gather_dim = 0, replica_groups = dense<[[1, 1]]> : tensor<1x2xi64>} : (tensor<2xf32>) -> tensor<4xf32> // error: process 1 is repeated
  return
}
// -----
func.func @f(%x: tensor<2xf32>) {
  "stablehlo.all_gather"(%x) {all_gather_dim = 0, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<2xf32>) -> tensor<5xf32> // error: no size of group gives axis 0 the size 5
  return
}
// -----
func.func @f(%x: tensor<3xf32>) {
  "stablehlo.all_to_all"(%x) {split_dimension = 0, concat_dimension = 0, split_count = 2, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<3xf32>) -> tensor<3xf32> // error: expected a multiple of 2
  return
}
// -----
func.func @f(%t: !stablehlo.token) {
  "stablehlo.send"(%t) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>} : (!stablehlo.token) -> !stablehlo.token // error: expected a channel of type 1, found 2
  return
}
// -----
func.func @f(%t: !stablehlo.token) {
  "stablehlo.infeed"(%t) : (!stablehlo.token) -> tensor<f32> // error: expected results that end in a token
  return
}
// -----
func.func @f(%x: tensor<2x2xf32>) {
  stablehlo.custom_call @lapack_spotrf_ffi(%x) {mhlo.backend_config = {uplo = 88 : ui8}} : (tensor<2x2xf32>) -> tensor<2x2xf32> // error: expected one of the letters LU, found 'X'
  return
}
// -----
func.func @f(%x: tensor<2xi32>) {
  chlo.lgamma %x : tensor<2xi32> -> tensor<2xi32> // error: expected an operand of float elements
  return
}
// -----
func.func @f() {
  stablehlo.custom_call @AllocateBuffer() : () -> tensor<*xf32> // error: expected an element type
  return
}
