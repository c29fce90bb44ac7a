module attributes {mhlo.num_partitions = 4 : i32, mhlo.frontend_attributes = {xla.sdy.meshes = "{mesh = #sdy.mesh<[\22a\22=2, \22b\22=2]>}"}} {

// Devices 0 and 2 get the first half, and the result lists what devices 3, 2, 1 and 0 have.
// call gspmd 4xi32=1,2,3,4 -> 8xi32=3,4,1,2,3,4,1,2
func.func @gspmd(%x: tensor<4xi32>) -> tensor<8xi32> {
  %0 = stablehlo.custom_call @Sharding(%x) {mhlo.sharding = "{devices=[2,2]<=[2,2]T(1,0) last_tile_dim_replicate}"} : (tensor<4xi32>) -> tensor<4xi32>
  %1 = stablehlo.custom_call @SPMDFullToShardShape(%0) {mhlo.sharding = "{manual}"} : (tensor<4xi32>) -> tensor<2xi32>
  %2 = stablehlo.custom_call @Sharding(%1) {mhlo.sharding = "{manual}"} : (tensor<2xi32>) -> tensor<2xi32>
  %3 = stablehlo.custom_call @SPMDShardToFullShape(%2) {mhlo.sharding = "{devices=[4]3,2,1,0}"} : (tensor<2xi32>) -> tensor<8xi32>
  return %3 : tensor<8xi32>
}

// call shardings_as_text 4xi32=1,2,3,4 -> 4xi32=1,5,3,7
func.func @shardings_as_text(%x: tensor<4xi32>) -> tensor<4xi32> {
  %0 = stablehlo.custom_call @xla.sdy.GlobalToLocalShape(%x) {mhlo.frontend_attributes = {
    xla.sdy.in_shardings = "#sdy.sharding_per_value<[<@mesh, [{\22a\22, \22b\22}]>]>", xla.sdy.manual_axes = "#sdy<manual_axes{\22a\22, \22b\22}>"
  }} : (tensor<4xi32>) -> tensor<1xi32>
  %1 = call @body(%0) {mhlo.frontend_attributes = {
    xla.sdy.out_shardings = "#sdy.sharding_per_value<[<@mesh, [{\22b\22, \22a\22}]>]>", xla.sdy.manual_axes = "#sdy<manual_axes{\22a\22, \22b\22}>"
  }} : (tensor<1xi32>) -> tensor<1xi32>
  %2 = stablehlo.custom_call @xla.sdy.LocalToGlobalShape(%1) : (tensor<1xi32>) -> tensor<4xi32>
  return %2 : tensor<4xi32>
}
// It adds the number of the device, and is public as JAX leaves it.
func.func @body(%x: tensor<1xi32>) -> tensor<1xi32> {
  %id = stablehlo.partition_id : tensor<ui32>
  %signed = stablehlo.convert %id : (tensor<ui32>) -> tensor<i32>
  %device = stablehlo.reshape %signed : (tensor<i32>) -> tensor<1xi32>
  %y = stablehlo.add %x, %device : tensor<1xi32>
  return %y : tensor<1xi32>
}
}
