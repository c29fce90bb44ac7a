// Programs as LLVM 19 prints them.

// call layout 2x3xi8=1,2,3,4,5,6 -> 3x4xi8=-5,-5,-5,-5,3,5,3,5,4,6,4,6
func.func @layout(%x: tensor<2x3xi8>) -> tensor<3x4xi8> {
  %0 = tosa.reshape %x {new_shape = array<i64: -1, 2>} : (tensor<2x3xi8>) -> tensor<3x2xi8>
  %1 = tosa.slice %0 {size = array<i64: 2, 2>, start = array<i64: 1, 0>} : (tensor<3x2xi8>) -> tensor<2x2xi8>
  %order = "tosa.const"() <{value = dense<[1, 0]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %2 = tosa.transpose %1, %order : (tensor<2x2xi8>, tensor<2xi32>) -> tensor<2x2xi8>
  %3 = tosa.tile %2 {multiples = array<i64: 1, 2>} : (tensor<2x2xi8>) -> tensor<2x4xi8>
  %padding = "tosa.const"() <{value = dense<[[1, 0], [0, 0]]> : tensor<2x2xi64>}> : () -> tensor<2x2xi64>
  %4 = tosa.pad %3, %padding {quantization_info = #tosa.pad_quant<input_zp = -5>} : (tensor<2x4xi8>, tensor<2x2xi64>) -> tensor<3x4xi8>
  return %4 : tensor<3x4xi8>
}

// call pad 1xf32=1 1x2xi32=2,1 f32=7 -> 4xf32=7,7,1,7
func.func @pad(%x: tensor<1xf32>, %padding: tensor<1x2xi32>, %value: tensor<f32>) -> tensor<?xf32> {
  %0 = tosa.pad %x, %padding, %value : (tensor<1xf32>, tensor<1x2xi32>, tensor<f32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// call arithmetic 2xi32=7,-9 i32=2 -> 2xi32=3,-4 2xi32=11,18 1xi32=-63 2xi32=7,0
func.func @arithmetic(%x: tensor<2xi32>, %y: tensor<i32>) -> (tensor<2xi32>, tensor<2xi32>, tensor<1xi32>, tensor<2xi32>) {
  %0 = tosa.int_div %x, %y : (tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
  %1 = tosa.mul %x, %0 {shift = 1 : i8} : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %2 = tosa.reduce_prod %x {axis = 0 : i32} : (tensor<2xi32>) -> tensor<1xi32>
  %3 = tosa.clamp %x {max_fp = 0.0 : f32, max_int = 9223372036854775807 : i64, min_fp = 0.0 : f32, min_int = 0 : i64} : (tensor<2xi32>) -> tensor<2xi32>
  return %0, %1, %2, %3 : tensor<2xi32>, tensor<2xi32>, tensor<1xi32>, tensor<2xi32>
}

// call products 1x2xi8=3,5 2x2xi8=2,3,4,5 2xi32=100,200 -> 1x2xi32=110,222 1x1x2xi32=14,20 1x2xi8=8,6
func.func @products(%x: tensor<1x2xi8>, %w: tensor<2x2xi8>, %bias: tensor<2xi32>) -> (tensor<1x2xi32>, tensor<1x1x2xi32>, tensor<1x2xi8>) {
  %0 = tosa.fully_connected %x, %w, %bias {quantization_info = #tosa.conv_quant<input_zp = 1, weight_zp = 1>}
    : (tensor<1x2xi8>, tensor<2x2xi8>, tensor<2xi32>) -> tensor<1x2xi32>
  %a = tosa.reshape %x {new_shape = array<i64: 1, 1, 2>} : (tensor<1x2xi8>) -> tensor<1x1x2xi8>
  %b = tosa.reshape %w {new_shape = array<i64: 1, 2, 2>} : (tensor<2x2xi8>) -> tensor<1x2x2xi8>
  %1 = tosa.matmul %a, %b {quantization_info = #tosa.matmul_quant<a_zp = 1, b_zp = 1>} : (tensor<1x1x2xi8>, tensor<1x2x2xi8>) -> tensor<1x1x2xi32>
  %2 = tosa.negate %x {quantization_info = #tosa.unary_quant<input_zp = 1, output_zp = 10>} : (tensor<1x2xi8>) -> tensor<1x2xi8>
  return %0, %1, %2 : tensor<1x2xi32>, tensor<1x1x2xi32>, tensor<1x2xi8>
}

// The stride leaves the last column over.
// call windows 1x1x5x1xf32=1,2,3,4,5 1x1x2x1xf32=1,10 1xf32=0.5 -> 1x1x2x1xf32=21.5,43.5 1x1x2x1xf32=1.5,3.5 1x1x4x1xf32=2,15.5,4,35.5 1x1x3x1xf32=1.5,2.5,3.5
!two = tensor<1x1x2x1xf32>
func.func @windows(%x: tensor<1x1x5x1xf32>, %w: !two, %bias: tensor<1xf32>) -> (!two, !two, tensor<1x1x4x1xf32>, tensor<1x1x3x1xf32>) {
  %0 = tosa.conv2d %x, %w, %bias {dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 2>}
    : (tensor<1x1x5x1xf32>, !two, tensor<1xf32>) -> !two
  %1 = tosa.avg_pool2d %x {acc_type = f32, kernel = array<i64: 1, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 2>} : (tensor<1x1x5x1xf32>) -> !two
  %2 = tosa.transpose_conv2d %1, %w, %bias {out_pad = array<i64: 0, 0, 0, 0>, out_shape = array<i64: 1, 1, 4, 1>, stride = array<i64: 1, 2>}
    : (!two, !two, tensor<1xf32>) -> tensor<1x1x4x1xf32>
  %3 = tosa.resize %1 {border = array<i64: 0, 0>, mode = "BILINEAR", offset = array<i64: 0, 0>, scale = array<i64: 1, 1, 2, 1>} : (!two) -> tensor<1x1x3x1xf32>
  return %0, %1, %2, %3 : !two, !two, tensor<1x1x4x1xf32>, tensor<1x1x3x1xf32>
}

// call rescale 3xu8=0,128,255 -> 3xi8=-128,0,127 3xi32=-64,0,64
func.func @rescale(%x: tensor<3xui8>) -> (tensor<3xi8>, tensor<3xi32>) {
  %0 = tosa.rescale %x {double_round = false, input_zp = 128 : i32, multiplier = array<i32: 1073741824>, output_zp = 0 : i32, per_channel = false, scale32 = true, shift = array<i8: 30>}
    : (tensor<3xui8>) -> tensor<3xi8>
  %1 = tosa.rescale %x {double_round = true, input_zp = 128 : i32, multiplier = array<i32: 1073741824>, output_zp = 0 : i32, per_channel = false, scale32 = true, shift = array<i8: 31>}
    : (tensor<3xui8>) -> tensor<3xi32>
  return %0, %1 : tensor<3xi8>, tensor<3xi32>
}

// call swap f32=1 -> f32=5
// call swap f32=2 -> f32=1
tosa.variable @kept = dense<5.0> : tensor<f32>
func.func @swap(%x: tensor<f32>) -> tensor<f32> {
  %0 = tosa.variable.read @kept : tensor<f32>
  tosa.variable.write @kept, %x : tensor<f32>
  return %0 : tensor<f32>
}
