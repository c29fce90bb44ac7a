module attributes {mhlo.num_partitions = 4 : i32} {
sdy.mesh @mesh = <["a"=2, "b"=2]>

// The inner computation is reached through a call, and its collective spans the outer one's axis.
// call nested 2x2xi32=1,2,3,4 -> 2x2xi32=4,7,6,9
func.func @nested(%x: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %0 = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"a", ?}, {?}]>] out_shardings=[<@mesh, [{"a", ?}, {?}]>] manual_axes={"a"} (%row: tensor<1x2xi32>) {
    %1 = func.call @inner(%row) : (tensor<1x2xi32>) -> tensor<1x2xi32>
    sdy.return %1 : tensor<1x2xi32>
  } : (tensor<2x2xi32>) -> tensor<2x2xi32>
  return %0 : tensor<2x2xi32>
}
func.func private @inner(%row: tensor<1x2xi32>) -> tensor<1x2xi32> {
  %0 = sdy.manual_computation(%row) in_shardings=[<@mesh, [{}, {"b"}]>] out_shardings=[<@mesh, [{}, {"b"}]>] manual_axes={"b"} (%x: tensor<1x1xi32>) {
    %sum = "stablehlo.cross-replica-sum"(%x) {replica_groups = dense<[[0]]> : tensor<1x1xi64>} : (tensor<1x1xi32>) -> tensor<1x1xi32>
    %column = "stablehlo.all_reduce"(%sum) ({
    ^bb0(%p: tensor<i32>, %q: tensor<i32>):
      %r = stablehlo.add %p, %q : tensor<i32>
      stablehlo.return %r : tensor<i32>
    }) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>, use_global_device_ids} : (tensor<1x1xi32>) -> tensor<1x1xi32>
    %id = stablehlo.partition_id : tensor<ui32>
    %signed = stablehlo.convert %id : (tensor<ui32>) -> tensor<i32>
    %device = stablehlo.reshape %signed : (tensor<i32>) -> tensor<1x1xi32>
    %y = stablehlo.add %column, %device : tensor<1x1xi32>
    sdy.return %y : tensor<1x1xi32>
  } : (tensor<1x2xi32>) -> tensor<1x2xi32>
  return %0 : tensor<1x2xi32>
}

// call unreduced 4xi32=1,2,30,40 2xi32=5,6 -> 2xi32=31,42 2xi32=30,40 2xi32=5,6
func.func @unreduced(%x: tensor<4xi32>, %sum: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) {
  %0:3 = sdy.manual_computation(%x, %sum) in_shardings=[<@mesh, [{"a"}]>, <@mesh, [{}], unreduced={"b"}>]
      out_shardings=[<@mesh, [{}], unreduced={"a"}>, <@mesh, [{}], unreduced=max{"a"}>, <@mesh, [{}], unreduced={"b"}>]
      manual_axes={"a", "b"} (%half: tensor<2xi32>, %term: tensor<2xi32>) {
    sdy.return %half, %half, %term : tensor<2xi32>, tensor<2xi32>, tensor<2xi32>
  } : (tensor<4xi32>, tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>)
  %1 = sdy.all_reduce {"a"} %0#0 out_sharding=<@mesh, [{}]> : tensor<2xi32>
  return %1, %0#1, %0#2 : tensor<2xi32>, tensor<2xi32>, tensor<2xi32>
}
}
