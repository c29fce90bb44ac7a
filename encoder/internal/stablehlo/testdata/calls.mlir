!m = tensor<2x2xf32>
!v = tensor<2xf32>
!n = tensor<i32>

// A window counts its start once, whether it is a constant or not.
// call padded 3xf32=1,2,3 f32=10 -> 3xf32=13,16,15
// call padded 3xf32=1,2,3 f32=0 -> 3xf32=3,6,5
func.func @padded(%x: tensor<3xf32>, %start: tensor<f32>) -> tensor<3xf32> {
  %0 = "stablehlo.reduce_window"(%x, %start) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {window_dimensions = array<i64: 3>, padding = dense<1> : tensor<1x2xi64>} : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// call holes 2xi32=3,5 -> 3xi32=6,2,10
func.func @holes(%x: tensor<2xi32>) -> tensor<3xi32> {
  %two = stablehlo.constant dense<2> : !n
  %0 = "stablehlo.reduce_window"(%x, %two) ({
  ^bb0(%a: !n, %b: !n):
    %product = stablehlo.multiply %a, %b : !n
    stablehlo.return %product : !n
  }) {window_dimensions = array<i64: 1>, base_dilations = array<i64: 2>} : (tensor<2xi32>, !n) -> tensor<3xi32>
  return %0 : tensor<3xi32>
}

// call potrf_info 3x3x3xf32=4,0,0,0,9,0,0,0,-1,1,0,0,0,1,0,0,0,1,1,2,0,2,1,0,0,0,1 -> 3xi32=3,0,2
func.func @potrf_info(%a: tensor<3x3x3xf32>) -> tensor<3xi32> {
  %0:2 = stablehlo.custom_call @lapack_spotrf_ffi(%a) {mhlo.backend_config = {uplo = 76 : ui8}} : (tensor<3x3x3xf32>) -> (tensor<3x3x3xf32>, tensor<3xi32>)
  return %0#1 : tensor<3xi32>
}

// call other_infos 2x2xf32=1,2,2,4 -> i32=2 i32=0
// call other_infos 2x2xf32=nan,0,0,1 -> i32=0 i32=1
func.func @other_infos(%a: !m) -> (!n, !n) {
  %0:3 = stablehlo.custom_call @lapack_sgetrf_ffi(%a) : (!m) -> (!m, tensor<2xi32>, !n)
  %1:3 = stablehlo.custom_call @lapack_ssyevd_ffi(%a) {mhlo.backend_config = {uplo = 76 : ui8}} : (!m) -> (!m, !v, !n)
  return %0#2, %1#2 : !n, !n
}

// call gtsv_info 2xf32=0,2 2xf32=1,4 2xf32=2,0 -> i32=2
// call gtsv_info 2xf32=0,0 2xf32=0,4 2xf32=2,0 -> i32=1
// call gtsv_info 2xf32=0,1 2xf32=0,4 2xf32=2,0 -> i32=0
func.func @gtsv_info(%lower: !v, %diagonal: !v, %upper: !v) -> !n {
  %b = stablehlo.constant dense<1.0> : !m
  %0:5 = stablehlo.custom_call @lapack_sgtsv_ffi(%lower, %diagonal, %upper, %b) : (!v, !v, !v, !m) -> (!v, !v, !v, !m, !n)
  return %0#4 : !n
}

// call legacy 2x2xf32=4,2,7,10 -> 2x2xf32=2,1,7,3 2x2xf32=4,2,3.3333333,6 i32=0
func.func @legacy(%a: !m) -> (!m, !m, !n) {
  %0 = stablehlo.constant dense<0> : !n
  %1 = stablehlo.constant dense<1> : !n
  %2 = stablehlo.constant dense<2> : !n
  %alpha = stablehlo.constant dense<2.0> : tensor<f32>
  %u:2 = stablehlo.custom_call @lapack_spotrf(%0, %1, %2, %a) : (!n, !n, !n, !m) -> (!m, !n)
  %x = stablehlo.custom_call @blas_strsm(%1, %0, %1, %0, %2, %2, %1, %alpha, %u#0, %a) : (!n, !n, !n, !n, !n, !n, !n, tensor<f32>, !m, !m) -> !m
  return %u#0, %x, %u#1 : !m, !m, !n
}

// call legacy_eig 2x2xf32=0,-2,2,0 -> 2xf32=2,-2 2xf32=2,-2 i32=0 i32=0
!vectors = tensor<2x2xcomplex<f32>>
func.func @legacy_eig(%a: !m) -> (!v, !v, !n, !n) {
  %1 = stablehlo.constant dense<1> : !n
  %2 = stablehlo.constant dense<2> : !n
  %no = stablehlo.constant dense<78> : tensor<ui8>
  %e:8 = stablehlo.custom_call @lapack_sgeev(%1, %2, %no, %no, %a) : (!n, !n, tensor<ui8>, tensor<ui8>, !m) -> (!m, !m, !m, !v, !v, !vectors, !vectors, !n)
  %s:6 = stablehlo.custom_call @lapack_sgees(%1, %2, %no, %no, %a) : (!n, !n, tensor<ui8>, tensor<ui8>, !m) -> (!m, !v, !v, !m, !n, !n)
  return %e#4, %s#2, %e#7, %s#5 : !v, !v, !n, !n
}

// The descriptor is of an inverse transform to real numbers, along axis 0.
// call ducc 2xf32=3,1 -> 2xf32=4,2
func.func @ducc(%x: !v) -> !v {
  %descriptor = stablehlo.constant dense<[16, 0, 0, 0, 12, 0, 12, 0, 0, 0, 0, 0, 8, 0, 4, 0, 12, 0, 0, 0, 8, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0]> : tensor<36xui8>
  %sizes = stablehlo.constant dense<2> : tensor<1xi32>
  %scale = stablehlo.constant dense<1.0> : tensor<1xf64>
  %z = stablehlo.convert %x : (!v) -> tensor<2xcomplex<f32>>
  %0 = stablehlo.custom_call @dynamic_ducc_fft(%descriptor, %z, %sizes, %sizes, %sizes, %scale)
    : (tensor<36xui8>, tensor<2xcomplex<f32>>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xf64>) -> !v
  return %0 : !v
}

// call tpu 3x2xf32=1,0,0,2,4,0 2x2xf32=2,1,99,2 -> 3x2xf32=4,0,0,2,0.25,0 2xi32=2,1 3xi32=2,1,0 2xf32=1,3
func.func @tpu(%tall: tensor<3x2xf32>, %upper: !m) -> (tensor<3x2xf32>, tensor<2xi32>, tensor<3xi32>, !v) {
  %0:3 = stablehlo.custom_call @LuDecomposition(%tall) : (tensor<3x2xf32>) -> (tensor<3x2xf32>, tensor<2xi32>, tensor<3xi32>)
  %1:2 = stablehlo.custom_call @Eigh(%upper) {backend_config = "0,1,100,1e-6"} : (!m) -> (!m, !v)
  return %0#0, %0#1, %0#2, %1#1 : tensor<3x2xf32>, tensor<2xi32>, tensor<3xi32>, !v
}

// Row 1 is empty, and the last value is padding.
// call sparse 4xf32=1,2,3,99 4xi32=0,2,2,3 4xi32=0,1,1,2 2x2xf32=1,2,10,20 -> 3x2xf32=21,42,0,0,30,60
func.func @sparse(%values: tensor<4xf32>, %starts: tensor<4xi32>, %columns: tensor<4xi32>, %x: !m) -> tensor<3x2xf32> {
  stablehlo.custom_call @xla_ffi_python_cpu_callback(%x) {has_side_effect = true} : (!m) -> ()
  %0 = stablehlo.custom_call @cpu_csr_sparse_dense_ffi(%values, %starts, %columns, %x) : (tensor<4xf32>, tensor<4xi32>, tensor<4xi32>, !m) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// call scaled 1x4xf32=1,2,3,4 1x2xf32=10,100 1x2xf32=1,0 -> 1x1xf32=710 1x1xf32=640
func.func @scaled(%x: tensor<1x4xf32>, %scales: tensor<1x2xf32>, %zeros: tensor<1x2xf32>) -> (tensor<1x1xf32>, tensor<1x1xf32>) {
  %ones = stablehlo.constant dense<1.0> : tensor<4x1xf32>
  %0 = stablehlo.dot_general %x, %ones, [%scales, %zeros], contracting_dims = [1] x [0]
    {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, zero_idx = 3>>}
    : (tensor<1x4xf32>, tensor<4x1xf32>, tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x1xf32>
  %1 = stablehlo.dot_general %x, %ones, [%scales], contracting_dims = [1] x [0]
    {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, strides = [1, 2], steps = [1, 1]>>}
    : (tensor<1x4xf32>, tensor<4x1xf32>, tensor<1x2xf32>) -> tensor<1x1xf32>
  return %0, %1 : tensor<1x1xf32>, tensor<1x1xf32>
}

// call pruned 4xf32=1,10,100,1000 2xf32=2,3 2xi8=1,0 -> f32=320 f32=230
func.func @pruned(%x: tensor<4xf32>, %w: !v, %places: tensor<2xi8>) -> (tensor<f32>, tensor<f32>) {
  %0 = stablehlo.dot_general %x, %w, [%places], contracting_dims = [0] x [0]
    {sparsity_config = #stablehlo.sparsity_config<rhs = <num_non_zero = 1, block_size = 2, dimension = 0, stride = 1, idx = 2>>}
    : (tensor<4xf32>, !v, tensor<2xi8>) -> tensor<f32>
  %1 = stablehlo.dot_general %x, %w, [%places], contracting_dims = [0] x [0]
    {sparsity_config = #stablehlo.sparsity_config<rhs = <num_non_zero = 1, block_size = 2, dimension = 0, stride = 2, idx = 2>>}
    : (tensor<4xf32>, !v, tensor<2xi8>) -> tensor<f32>
  return %0, %1 : tensor<f32>, tensor<f32>
}

// call ue5m3 5xf32=1.07,-3,114688,130000,0.000008 -> 5xu8=121,132,254,255,1 5xf32=1.125,3,114688,nan,0.0000076293945 2xf32=1.125,nan
!scales = tensor<5xf8E5M3FNU>
func.func @ue5m3(%x: tensor<5xf32>) -> (tensor<5xui8>, tensor<5xf32>, !v) {
  %0 = stablehlo.convert %x : (tensor<5xf32>) -> !scales
  %bits = stablehlo.bitcast_convert %0 : (!scales) -> tensor<5xui8>
  %1 = stablehlo.bitcast_convert %bits : (tensor<5xui8>) -> !scales
  %2 = stablehlo.convert %1 : (!scales) -> tensor<5xf32>
  %3 = stablehlo.constant dense<"0x79FF"> : tensor<2xf8E5M3FNU>
  %4 = stablehlo.convert %3 : (tensor<2xf8E5M3FNU>) -> !v
  return %bits, %2, %4 : tensor<5xui8>, tensor<5xf32>, !v
}

// 256 + 1 is a tie in bf16, and rounds to 256 each time.
// call half_complex bf16=256 -> bf16=256 bf16=256
func.func @half_complex(%x: tensor<bf16>) -> (tensor<bf16>, tensor<bf16>) {
  %one = stablehlo.constant dense<(1.0, 0x3F80)> : tensor<complex<bf16>>
  %0 = stablehlo.complex %x, %x : tensor<complex<bf16>>
  %1 = stablehlo.add %0, %one : tensor<complex<bf16>>
  %2 = stablehlo.add %1, %one : tensor<complex<bf16>>
  %re = stablehlo.real %2 : (tensor<complex<bf16>>) -> tensor<bf16>
  %im = stablehlo.imag %2 : (tensor<complex<bf16>>) -> tensor<bf16>
  return %re, %im : tensor<bf16>, tensor<bf16>
}
