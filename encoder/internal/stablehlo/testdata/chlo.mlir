// Operands broadcast as in NumPy, or where broadcast_dimensions says.
func.func @main() {
  %m = chlo.constant dense<[[1], [2]]> : tensor<2x1xi32>
  %v = stablehlo.constant dense<[10, 20]> : tensor<2xi32>
  %numpy = chlo.broadcast_subtract %v, %m : (tensor<2xi32>, tensor<2x1xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %numpy, dense<[[9, 19], [8, 18]]> : tensor<2x2xi32>
  %rows = chlo.broadcast_add %numpy, %v {broadcast_dimensions = array<i64: 0>} : (tensor<2x2xi32>, tensor<2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %rows, dense<[[19, 29], [28, 38]]> : tensor<2x2xi32>
  %limit = "chlo.constant_like"(%v) {value = 28 : i32} : (tensor<2xi32>) -> tensor<2xi32>
  %less = chlo.broadcast_compare %rows, %limit {comparison_direction = #chlo<comparison_direction LT>} : (tensor<2x2xi32>, tensor<2xi32>) -> tensor<2x2xi1>
  %chosen = chlo.broadcast_select %less, %m, %v : (tensor<2x2xi1>, tensor<2x1xi32>, tensor<2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %chosen, dense<[[1, 20], [10, 20]]> : tensor<2x2xi32>
  return
}
// -----
// A size of 1 stretches even if it is found only at run time.
func.func @main() {
  %a = stablehlo.constant dense<[5]> : tensor<1xi32>
  %b = stablehlo.constant dense<[1, 2, 3]> : tensor<3xi32>
  %sum = call @add(%a, %b) : (tensor<1xi32>, tensor<3xi32>) -> tensor<3xi32>
  check.expect_eq_const %sum, dense<[6, 7, 8]> : tensor<3xi32>
  return
}
func.func private @add(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %sum = chlo.broadcast_add %a, %b : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  return %sum : tensor<?xi32>
}
// -----
// The infinities, in a narrow type and beyond the range of f32.
func.func @main() {
  %x = stablehlo.constant dense<[0x7C00, 0xFC00, 0x7E00, 1.0]> : tensor<4xf16>
  %either = chlo.is_inf %x : tensor<4xf16> -> tensor<4xi1>
  %negative = chlo.is_neg_inf %x : tensor<4xf16> -> tensor<4xi1>
  check.expect_eq_const %either, dense<[true, true, false, false]> : tensor<4xi1>
  check.expect_eq_const %negative, dense<[false, true, false, false]> : tensor<4xi1>
  %y = stablehlo.constant dense<[1.0e300, 0x7FF0000000000000]> : tensor<2xf64>
  %positive = chlo.is_pos_inf %y : tensor<2xf64> -> tensor<2xi1>
  check.expect_eq_const %positive, dense<[false, true]> : tensor<2xi1>
  return
}
// -----
// Groups of rows, with an empty group and a row left over; then groups of the contracted axis.
func.func @main() {
  %lhs = stablehlo.constant dense<[[1], [2], [3], [4]]> : tensor<4x1xi32>
  %rhs = stablehlo.constant dense<[[[10]], [[100]], [[1000]]]> : tensor<3x1x1xi32>
  %sizes = stablehlo.constant dense<[2, 0, 1]> : tensor<3xi32>
  %rows = "chlo.ragged_dot"(%lhs, %rhs, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>} : (tensor<4x1xi32>, tensor<3x1x1xi32>, tensor<3xi32>) -> tensor<4x1xi32>
  check.expect_eq_const %rows, dense<[[10], [20], [3000], [0]]> : tensor<4x1xi32>
  %sums = "chlo.ragged_dot"(%lhs, %lhs, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0], lhs_ragged_dimensions = [0]>} : (tensor<4x1xi32>, tensor<4x1xi32>, tensor<3xi32>) -> tensor<3x1x1xi32>
  check.expect_eq_const %sums, dense<[[[5]], [[0]], [[9]]]> : tensor<3x1x1xi32>
  return
}
// -----
// A reversed scan along the second axis, whose outputs are the carried values before each step.
func.func @main() {
  %x = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %zero = stablehlo.constant dense<0> : tensor<2xi32>
  %r:2 = chlo.scan(%x) inits(%zero) dimension=1 attributes {is_reverse = true} {
  ^bb0(%column: tensor<2xi32>, %sum: tensor<2xi32>):
    %next = stablehlo.add %column, %sum : tensor<2xi32>
    stablehlo.return %sum, %next : tensor<2xi32>, tensor<2xi32>
  } : (tensor<2x3xi32>, tensor<2xi32>) -> (tensor<2x3xi32>, tensor<2xi32>)
  check.expect_eq_const %r#0, dense<[[5, 3, 0], [11, 6, 0]]> : tensor<2x3xi32>
  check.expect_eq_const %r#1, dense<[6, 15]> : tensor<2xi32>
  return
}
// -----
// Each spelling of top_k.
func.func @main() {
  %x = stablehlo.constant dense<[2.0, 7.0, -1.0, 7.0]> : tensor<4xf32>
  %want = stablehlo.constant dense<[1, 3]> : tensor<2xi32>
  %k = stablehlo.constant dense<2> : tensor<i32>
  %0:2 = chlo.top_k(%x, k = 2) : tensor<4xf32> -> (tensor<2xf32>, tensor<2xi32>)
  check.expect_eq %0#1, %want : tensor<2xi32>
  %1:2 = stablehlo.custom_call @stablehlo.dynamic_top_k(%x, %k) : (tensor<4xf32>, tensor<i32>) -> (tensor<2xf32>, tensor<2xi32>)
  check.expect_eq %1#1, %want : tensor<2xi32>
  %2:2 = stablehlo.custom_call @mhlo.topk(%x) {mhlo.attributes = {k = 2, largest = false}} : (tensor<4xf32>) -> (tensor<2xf32>, tensor<2xi32>)
  check.expect_eq_const %2#0, dense<[-1.0, 2.0]> : tensor<2xf32>
  %iota = stablehlo.iota dim = 0 : tensor<4xi32>
  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %3:2 = stablehlo.custom_call @ApproxTopK(%x, %iota, %least, %k) {called_computations = [@greater], mhlo.backend_config = {reduction_dim = 0, top_k = 2}} : (tensor<4xf32>, tensor<4xi32>, tensor<f32>, tensor<i32>) -> (tensor<2xf32>, tensor<2xi32>)
  check.expect_eq %3#1, %want : tensor<2xi32>
  return
}
func.func private @greater(%a: tensor<f32>, %b: tensor<f32>, %i: tensor<i32>, %j: tensor<i32>) -> tensor<i1> {
  %greater = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %greater : tensor<i1>
}
// -----
// A window whose shape comes from operands, here a running sum.
func.func @main() {
  %x = stablehlo.constant dense<[1, 2, 3]> : tensor<3xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %window = stablehlo.constant dense<3> : tensor<1xi32>
  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %padding = stablehlo.constant dense<[[2, 0]]> : tensor<1x2xi32>
  %sums = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %zero, %window, %one, %one, %one, %padding) {called_computations = [@add]} : (tensor<3xi32>, tensor<i32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1x2xi32>) -> tensor<3xi32>
  %placed = stablehlo.custom_call @Sharding(%sums) : (tensor<3xi32>) -> tensor<3xi32>
  check.expect_eq_const %placed, dense<[1, 3, 6]> : tensor<3xi32>
  return
}
func.func private @add(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
  %sum = stablehlo.add %a, %b : tensor<i32>
  return %sum : tensor<i32>
}
