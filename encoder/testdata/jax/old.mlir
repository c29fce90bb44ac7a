// Uses only what StableHLO 0.9.0 had, and an attribute or constant of every encoding.
func.func public @main(%x: tensor<2x4x3xf32>, %k: tensor<2x3x5xf32>, %i: tensor<3x1xi32>) -> (tensor<2x2x5xf32>, tensor<3x4x3xf32>, tensor<2x4x4xf32>, tensor<2x4xf32>) {
  %conv = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2], pad = [[1, 0]], reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x4x3xf32>, tensor<2x3x5xf32>) -> tensor<2x2x5xf32>
  %rows = "stablehlo.gather"(%x, %i) {dimension_numbers = #stablehlo.gather<offset_dims = [1, 2], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 4, 3>} : (tensor<2x4x3xf32>, tensor<3x1xi32>) -> tensor<3x4x3xf32>
  %gram = stablehlo.dot_general %x, %x, batching_dims = [0] x [0], contracting_dims = [2] x [2] : (tensor<2x4x3xf32>, tensor<2x4x3xf32>) -> tensor<2x4x4xf32>
  %sum = call @sum(%x) : (tensor<2x4x3xf32>) -> tensor<2x4xf32>
  return %conv, %rows, %gram, %sum : tensor<2x2x5xf32>, tensor<3x4x3xf32>, tensor<2x4x4xf32>, tensor<2x4xf32>
}

func.func private @sum(%x: tensor<2x4x3xf32>) -> tensor<2x4xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [2] : (tensor<2x4x3xf32>, tensor<f32>) -> tensor<2x4xf32>
  %all = "stablehlo.all_reduce"(%sum) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %max = stablehlo.maximum %a, %b : tensor<f32>
    stablehlo.return %max : tensor<f32>
  }) {replica_groups = dense<[[1, 0]]> : tensor<1x2xi64>, channel_handle = #stablehlo.channel_handle<handle = 3, type = 0>, use_global_device_ids} : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %all : tensor<2x4xf32>
}

func.func public @constants() -> (tensor<10xi1>, tensor<3xi1>, tensor<20xi1>, tensor<3xi4>, tensor<2xbf16>, tensor<2xf8E5M2>, tensor<complex<f64>>, tensor<0xui16>) {
  %0 = stablehlo.constant dense<[true, false, false, true, true, false, true, false, false, true]> : tensor<10xi1>
  %1 = stablehlo.constant dense<[true, false, false]> : tensor<3xi1>
  %2 = stablehlo.constant dense<true> : tensor<20xi1>
  %3 = stablehlo.constant dense<[-8, -1, 7]> : tensor<3xi4>
  %4 = stablehlo.constant dense<[1.5, -2.0]> : tensor<2xbf16>
  %5 = stablehlo.constant dense<[0.5, 3.0]> : tensor<2xf8E5M2>
  %6 = stablehlo.constant dense<(1.0, -2.0)> : tensor<complex<f64>>
  %7 = stablehlo.constant dense<> : tensor<0xui16>
  return %0, %1, %2, %3, %4, %5, %6, %7 : tensor<10xi1>, tensor<3xi1>, tensor<20xi1>, tensor<3xi4>, tensor<2xbf16>, tensor<2xf8E5M2>, tensor<complex<f64>>, tensor<0xui16>
}

func.func public @loop(%n: tensor<i32>, %x: tensor<?xf32, #stablehlo.bounds<8>>, %real: tensor<2xf32>) -> (tensor<i32>, tensor<2xf32>) {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %power = stablehlo.while(%p = %one) : tensor<i32> cond {
    %less = stablehlo.compare LT, %p, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  } do {
    %twice = stablehlo.shift_left %p, %one : tensor<i32>
    stablehlo.return %twice : tensor<i32>
  }
  %host = stablehlo.custom_call @host(%real) {backend_config = "abc", api_version = 2 : i32} : (tensor<2xf32>) -> tensor<2xf32>
  return %power, %host : tensor<i32>, tensor<2xf32>
}
