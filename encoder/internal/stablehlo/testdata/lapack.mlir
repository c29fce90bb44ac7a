// Pivots count from 1, and results take their shapes from operands.
func.func @main() {
  %a = stablehlo.constant dense<[[[1.0, 2.0], [4.0, 4.0]]]> : tensor<1x2x2xf32>
  %matrices = stablehlo.constant dense<[1, 2, 2]> : tensor<3xi32>
  %vectors = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %batch = stablehlo.constant dense<1> : tensor<1xi32>
  %r:3 = stablehlo.custom_call @lapack_sgetrf_ffi(%a, %matrices, %vectors, %batch) {indices_of_shape_operands = dense<[1, 2, 3]> : tensor<3xi64>} : (tensor<1x2x2xf32>, tensor<3xi32>, tensor<2xi32>, tensor<1xi32>) -> (tensor<1x2x2xf32>, tensor<1x2xi32>, tensor<?xi32>)
  check.expect_almost_eq_const %r#0, dense<[[[4.0, 4.0], [0.25, 1.0]]]> : tensor<1x2x2xf32>
  check.expect_eq_const %r#1, dense<[[2, 2]]> : tensor<1x2xi32>
  %info = stablehlo.reshape %r#2 : (tensor<?xi32>) -> tensor<1xi32>
  check.expect_eq_const %info, dense<0> : tensor<1xi32>
  return
}
// -----
// The upper triangle alone is read (85 is U, 76 L, 78 N, 67 C, 86 V).
!matrix = tensor<2x2xcomplex<f64>>
func.func @main() {
  %a = stablehlo.constant dense<[[(4.0, 0.0), (0.0, 2.0)], [(99.0, 0.0), (10.0, 0.0)]]> : !matrix
  %u:2 = stablehlo.custom_call @lapack_zpotrf_ffi(%a) {mhlo.backend_config = {uplo = 85 : ui8}} : (!matrix) -> (!matrix, tensor<i32>)
  check.expect_almost_eq_const %u#0, dense<[[(2.0, 0.0), (0.0, 1.0)], [(99.0, 0.0), (3.0, 0.0)]]> : !matrix
  %b = stablehlo.constant dense<[[(2.0, 0.0)], [(3.0, -1.0)]]> : tensor<2x1xcomplex<f64>>
  %x = stablehlo.custom_call @lapack_ztrsm_ffi(%u#0, %b) {mhlo.backend_config = {side = 76 : ui8, uplo = 85 : ui8, trans_x = 67 : ui8, diag = 78 : ui8}} : (!matrix, tensor<2x1xcomplex<f64>>) -> tensor<2x1xcomplex<f64>>
  check.expect_almost_eq_const %x, dense<(1.0, 0.0)> : tensor<2x1xcomplex<f64>>
  %e:3 = stablehlo.custom_call @lapack_zheevd_ffi(%a) {mhlo.backend_config = {mode = 86 : ui8, uplo = 85 : ui8}} : (!matrix) -> (!matrix, tensor<2xf64>, tensor<i32>)
  check.expect_almost_eq_const %e#1, dense<[3.394449, 10.605551]> : tensor<2xf64>
  return
}
// -----
// QR with pivoting, and the product with its q.
!matrix = tensor<2x2xf64>
func.func @main() {
  %a = stablehlo.constant dense<[[1.0, 3.0], [0.0, 4.0]]> : !matrix
  %free = stablehlo.constant dense<0> : tensor<2xi32>
  %f:3 = stablehlo.custom_call @lapack_dgeqp3_ffi(%a, %free) : (!matrix, tensor<2xi32>) -> (!matrix, tensor<2xi32>, tensor<2xf64>)
  check.expect_eq_const %f#1, dense<[2, 1]> : tensor<2xi32>
  %q = stablehlo.custom_call @lapack_dorgqr_ffi(%f#0, %f#2) : (!matrix, tensor<2xf64>) -> !matrix
  check.expect_almost_eq_const %q, dense<[[-0.6, -0.8], [-0.8, 0.6]]> : !matrix
  %r = stablehlo.custom_call @lapack_dormqr_ffi(%f#0, %f#2, %a) {mhlo.backend_config = {left = true, transpose = true}} : (!matrix, tensor<2xf64>, !matrix) -> !matrix
  check.expect_almost_eq_const %r, dense<[[-0.6, -5.0], [-0.8, 0.0]]> : !matrix
  return
}
// -----
// A real matrix's eigenvalues come in two parts, and what is not asked for is still returned.
!matrix = tensor<2x2xf32>
!vector = tensor<2xf32>
!complex = tensor<2x2xcomplex<f32>>
func.func @main() {
  %a = stablehlo.constant dense<[[1.0, -4.0], [1.0, 1.0]]> : !matrix
  %e:5 = stablehlo.custom_call @lapack_sgeev_ffi(%a) {mhlo.backend_config = {compute_left = 78 : ui8, compute_right = 86 : ui8}} : (!matrix) -> (!vector, !vector, !complex, !complex, tensor<i32>)
  check.expect_almost_eq_const %e#0, dense<1.0> : !vector
  check.expect_almost_eq_const %e#1, dense<[2.0, -2.0]> : !vector
  %right = stablehlo.abs %e#3 : (!complex) -> !matrix
  check.expect_almost_eq_const %right, dense<[[0.894427, 0.894427], [0.447214, 0.447214]]> : !matrix
  %s:6 = stablehlo.custom_call @lapack_sgees_ffi(%a) {mhlo.backend_config = {mode = 86 : ui8, sort = 78 : ui8}} : (!matrix) -> (!matrix, !matrix, !vector, !vector, tensor<i32>, tensor<i32>)
  check.expect_almost_eq %s#2, %e#0 : !vector
  check.expect_almost_eq %s#3, %e#1 : !vector
  %d:5 = stablehlo.custom_call @lapack_sgesdd_ffi(%a) {mhlo.backend_config = {mode = 78 : ui8}} : (!matrix) -> (!matrix, !vector, !matrix, !matrix, tensor<i32>)
  check.expect_almost_eq_const %d#1, dense<[4.192582, 1.192582]> : !vector
  return
}
