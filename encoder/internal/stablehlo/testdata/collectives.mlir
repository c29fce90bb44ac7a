// Ragged groups, reduced in order in a wider type; and a broadcast from a root chosen at run time.
func.func @main() {
  %r:6 = "interpreter.run_parallel"() {programs = [[@each], [@each], [@each]]} : () -> (tensor<i64>, tensor<i8>, tensor<i64>, tensor<i8>, tensor<i64>, tensor<i8>)
  check.expect_eq_const %r#0, dense<3001> : tensor<i64>
  check.expect_eq_const %r#2, dense<2> : tensor<i64>
  check.expect_eq_const %r#4, dense<3001> : tensor<i64>
  check.expect_eq_const %r#1, dense<0> : tensor<i8>
  check.expect_eq_const %r#3, dense<3> : tensor<i8>
  check.expect_eq_const %r#5, dense<3> : tensor<i8>
  return
}
func.func private @each() -> (tensor<i64>, tensor<i8>) {
  %id = stablehlo.replica_id : tensor<ui32>
  %narrow = stablehlo.convert %id : (tensor<ui32>) -> tensor<i8>
  %one = stablehlo.constant dense<1> : tensor<i8>
  %x = stablehlo.add %narrow, %one : tensor<i8>
  %digits = "stablehlo.all_reduce"(%x) ({
  ^bb0(%a: tensor<i64>, %b: tensor<i64>):
    %base = stablehlo.constant dense<1000> : tensor<i64>
    %shifted = stablehlo.multiply %a, %base : tensor<i64>
    %sum = stablehlo.add %shifted, %b : tensor<i64>
    stablehlo.return %sum : tensor<i64>
  }) {replica_groups = dense<[[2, 0], [1, -1]]> : tensor<2x2xi64>} : (tensor<i8>) -> tensor<i64>
  %root = stablehlo.constant dense<1> : tensor<1xi32>
  %shared = "stablehlo.collective_broadcast"(%x, %root) {replica_groups = dense<[[1, 2]]> : tensor<1x2xi64>, has_dynamic_root} : (tensor<i8>, tensor<1xi32>) -> tensor<i8>
  return %digits, %shared : tensor<i64>, tensor<i8>
}
// -----
// Two replicas trade halves, sum halves, and pass a value one way.
!pair = tensor<2xi32>
func.func @main() {
  %a = stablehlo.constant dense<[1, 2]> : !pair
  %b = stablehlo.constant dense<[30, 40]> : !pair
  %r:6 = "interpreter.run_parallel"(%a, %b) {programs = [[@each], [@each]]} : (!pair, !pair) -> (!pair, tensor<1xi32>, !pair, !pair, tensor<1xi32>, !pair)
  check.expect_eq_const %r#0, dense<[1, 30]> : !pair
  check.expect_eq_const %r#3, dense<[2, 40]> : !pair
  check.expect_eq_const %r#1, dense<31> : tensor<1xi32>
  check.expect_eq_const %r#4, dense<42> : tensor<1xi32>
  check.expect_eq %r#2, %b : !pair
  check.expect_eq_const %r#5, dense<0> : !pair
  return
}
func.func private @each(%x: !pair) -> (!pair, tensor<1xi32>, !pair) {
  %traded = "stablehlo.all_to_all"(%x) {split_dimension = 0, concat_dimension = 0, split_count = 2, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (!pair) -> !pair
  %summed = "stablehlo.reduce_scatter"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %sum = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %sum : tensor<i32>
  }) {scatter_dimension = 0, replica_groups = dense<> : tensor<0x0xi64>} : (!pair) -> tensor<1xi32>
  %future = "stablehlo.async_start"(%x) ({
  ^bb0(%y: !pair):
    %passed = "stablehlo.collective_permute"(%y) {source_target_pairs = dense<[[1, 0]]> : tensor<1x2xi64>} : (!pair) -> !pair
    stablehlo.return %passed : !pair
  }) : (!pair) -> !stablehlo.future<!pair>
  %passed = "stablehlo.async_done"(%future) : (!stablehlo.future<!pair>) -> !pair
  return %traded, %summed, %passed : !pair, tensor<1xi32>, !pair
}
// -----
// A manual computation on a mesh whose devices are out of order, with groups named by half an axis.
sdy.mesh @mesh = <["x"=4], device_ids=[3, 1, 2, 0]>
func.func @main() {
  %x = stablehlo.constant dense<[1, 2, 3, 4]> : tensor<4xui32>
  %r:2 = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[<@mesh, [{"x"}]>, <@mesh, [{"x", ?}p0]>] manual_axes={"x"} (%shard: tensor<1xui32>) {
    %id = stablehlo.partition_id : tensor<ui32>
    %where = stablehlo.reshape %id : (tensor<ui32>) -> tensor<1xui32>
    %pair = "stablehlo.all_gather"(%shard) {all_gather_dim = 0, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, use_global_device_ids,
      replica_groups = #stablehlo.replica_group_mesh_axes<mesh = @mesh, axes = [#stablehlo.axis_ref<name = "x", sub_axis_info = (1)2>]>} : (tensor<1xui32>) -> tensor<2xui32>
    sdy.return %where, %pair : tensor<1xui32>, tensor<2xui32>
  } : (tensor<4xui32>) -> (tensor<4xui32>, tensor<8xui32>)
  check.expect_eq_const %r#0, dense<[3, 1, 2, 0]> : tensor<4xui32>
  check.expect_eq_const %r#1, dense<[1, 3, 2, 4, 1, 3, 2, 4]> : tensor<8xui32>
  return
}
