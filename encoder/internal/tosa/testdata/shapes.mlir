!s1 = !tosa.shape<1>
!s2 = !tosa.shape<2>
!s4 = !tosa.shape<4>

// Each op is given a size that is dynamic, and one that is static.
// call arithmetic 7xi8=0 -> 2xi64=10,11 2xi64=4,5 2xi64=21,24 2xi64=7,8 2xi64=3,3 2xi64=2,2 2xi64=3,3 2xi64=1,2 2xi64=128,256 2xi64=2,3 2xi64=3,3 1xi64=8
// call arithmetic 0xi8= -> trap: expected input of at least 1, found 0
func.func @arithmetic(%x: tensor<?xi8>) -> (!s2, !s2, !s2, !s2, !s2, !s2, !s2, !s2, !s2, !s2, !s2, !s1) {
  %n = tosa.dim %x {axis = 0 : i32} : (tensor<?xi8>) -> !s1
  %eight = tosa.const_shape {values = dense<8> : tensor<1xindex>} : () -> !s1
  %a = tosa.concat_shape %n, %eight : (!s1, !s1) -> !s2
  %b = tosa.const_shape {values = dense<3> : tensor<2xindex>} : () -> !s2
  %0 = tosa.add_shape %a, %b : (!s2, !s2) -> !s2
  %1 = tosa.sub_shape %a, %b : (!s2, !s2) -> !s2
  %2 = tosa.mul_shape %a, %b : (!s2, !s2) -> !s2
  %3 = tosa.max_shape %a, %b : (!s2, !s2) -> !s2
  %4 = tosa.min_shape %a, %b : (!s2, !s2) -> !s2
  %5 = tosa.div_floor_shape %a, %b : (!s2, !s2) -> !s2
  %6 = tosa.div_ceil_shape %a, %b : (!s2, !s2) -> !s2
  %7 = tosa.mod_shape %a, %b : (!s2, !s2) -> !s2
  %8 = tosa.exp2_shape %a : (!s2) -> !s2
  %9 = tosa.log2_floor_shape %a : (!s2) -> !s2
  %10 = tosa.log2_ceil_shape %a : (!s2) -> !s2
  %one = "tosa.const"() <{values = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %11 = tosa.slice_shape %a, %one, %one : (!s2, tensor<1xi32>, tensor<1xi32>) -> !s1
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11 : !s2, !s2, !s2, !s2, !s2, !s2, !s2, !s2, !s2, !s2, !s2, !s1
}

// call layout 4xf32=1,2,3,4 2xi8=0 -> 2x2xf32=1,2,3,4 2xf32=3,4 4xf32=3,4,3,4 6xf32=0,0,3,4,0,0
// call layout 4xf32=1,2,3,4 3xi8=0 -> trap: found 4
!v = tensor<?xf32>
func.func @layout(%x: !v, %ruler: tensor<?xi8>) -> (tensor<?x?xf32>, !v, !v, !v) {
  %n = tosa.dim %ruler {axis = 0 : i32} : (tensor<?xi8>) -> !s1
  %rest = tosa.const_shape {values = dense<-1> : tensor<1xindex>} : () -> !s1
  %shape = tosa.concat_shape %n, %rest : (!s1, !s1) -> !s2
  %0 = tosa.reshape %x, %shape : (!v, !s2) -> tensor<?x?xf32>
  %1 = tosa.slice %x, %n, %n : (!v, !s1, !s1) -> !v
  %2 = tosa.tile %1, %n : (!v, !s1) -> !v
  %both = tosa.concat_shape %n, %n : (!s1, !s1) -> !s2
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = tosa.pad %1, %both, %zero : (!v, !s2, tensor<1xf32>) -> !v
  return %0, %1, %2, %3 : tensor<?x?xf32>, !v, !v, !v
}

// call windows 1x1x4x1xf32=1,3,5,9 2xi8=0 -> 1x1x2x1xf32=3,9 1x1x2x1xf32=2,7 1x1x7x1xf32=1,2,3,4,5,7,9
!image = tensor<1x1x?x1xf32>
func.func @windows(%x: !image, %ruler: tensor<?xi8>) -> (!image, !image, !image) {
  %n = tosa.dim %ruler axis(0) : (tensor<?xi8>) -> !s1
  %one = tosa.const_shape values(dense<1> : tensor<1xindex>) : () -> !s1
  %kernel = tosa.concat_shape %one, %n : (!s1, !s1) -> !s2
  %none = tosa.const_shape values(dense<0> : tensor<2xindex>) : () -> !s2
  %pad = tosa.concat_shape %none, %none : (!s2, !s2) -> !s4
  %zero = tosa.const values(dense<0.0> : tensor<1xf32>) : () -> tensor<1xf32>
  %0 = tosa.max_pool2d_adaptive %x, %kernel, %kernel, %pad nan_mode<IGNORE> : (!image, !s2, !s2, !s4) -> !image
  %1 = tosa.avg_pool2d_adaptive %x, %zero, %zero, %kernel, %kernel, %pad acc_type(f32) : (!image, tensor<1xf32>, tensor<1xf32>, !s2, !s2, !s4) -> !image
  %scale = tosa.concat_shape %one, %one, %n, %one : (!s1, !s1, !s1, !s1) -> !s4
  %2 = tosa.resize %x, %scale, %none, %none mode<BILINEAR> : (!image, !s4, !s2, !s2) -> !image
  return %0, %1, %2 : !image, !image, !image
}

// call same 1xf32=0 2xf32=5,6 -> 2xf32=5,6
// call same 3xf32=0 2xf32=5,6 -> trap: expected equal shapes, found the sizes 3 and 2
func.func @same(%x: !v, %y: !v) -> !v {
  %m = tosa.dim %x {axis = 0 : i32} : (!v) -> !s1
  %n = tosa.dim %y {axis = 0 : i32} : (!v) -> !s1
  tosa.assert_equal_shape %m, %n {allow_broadcast = true} : (!s1, !s1) -> ()
  return %y : !v
}

// call powers 2xf32=-2,0.5 -> 2xf32=4,8
func.func @powers(%x: tensor<2xf32>) -> tensor<2xf32> {
  %exponents = "tosa.const"() <{values = dense<[2.0, -3.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %0 = tosa.pow %x, %exponents : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
