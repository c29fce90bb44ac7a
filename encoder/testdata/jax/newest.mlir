// What StableHLO 1.21 to 1.27 added.
!v = tensor<4xf32>
func.func @main(%x: !v, %scales: tensor<2xf8E5M3FNU>, %places: tensor<4xi8>, %y: tensor<8xf32>) -> (tensor<f32>, tensor<f32>, tensor<4xi1>, tensor<2xcomplex<f16>>) {
  %0 = stablehlo.exp2 %x : !v
  %1 = stablehlo.log2 %x : !v
  %2 = stablehlo.fma %0, %1, %x : !v
  %3 = stablehlo.dot_general %2, %x, contracting_dims = [0] x [0] : (!v, !v) -> tensor<f32>
  %steps = stablehlo.constant dense<[1.125, 3.0]> : tensor<2xf8E5M3FNU>
  %4 = stablehlo.dot_general %x, %y, [%scales, %steps, %places], contracting_dims = [0] x [0] {
    block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, zero_idx = 3, strides = [2], steps = [1], block_sizes = [2]>>,
    sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 2, dimension = 0, stride = 1, idx = 4>>
  } : (!v, tensor<8xf32>, tensor<2xf8E5M3FNU>, tensor<2xf8E5M3FNU>, tensor<4xi8>) -> tensor<f32>
  %5 = stablehlo.compare LT, %0, %1, WEAKORDER : (!v, !v) -> tensor<4xi1>
  %6 = stablehlo.constant dense<[(1.0, 2.0), (0.5, -3.0)]> : tensor<2xcomplex<f16>>
  %7 = stablehlo.multiply %6, %6 : tensor<2xcomplex<f16>>
  return %3, %4, %5, %7 : tensor<f32>, tensor<f32>, tensor<4xi1>, tensor<2xcomplex<f16>>
}
