ml_program.global private @w(#ml_program.extern<tensor<2xf32>>) : tensor<2xf32>
func.func @main() -> tensor<2xf32> {
  %0 = ml_program.global_load @w : tensor<2xf32> // error: the value of @w is not in the file
  return %0 : tensor<2xf32>
}
// -----
ml_program.global private @w(dense<1.0> : tensor<f32>) : tensor<f32>
func.func @main(%x: tensor<f32>) {
  ml_program.global_store @w = %x : tensor<f32> // error: @w is not mutable
  return
}
// -----
func.func @main(%x: tensor<?xindex>) -> tensor<?xindex> {
  %0 = shape.broadcast %x, %x : tensor<?xindex>, tensor<?xindex> -> tensor<?xindex> // error: expected a shape whose rank is known
  return %0 : tensor<?xindex>
}
// -----
func.func @main(%x: tensor<2xindex>) -> tensor<3xindex> {
  %0 = tensor.pad %x low[1] high[0] { // error: padding that does not depend on its position
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<2xindex> to tensor<3xindex>
  return %0 : tensor<3xindex>
}
// -----
func.func @main(%x: tensor<2xf32>) {
  %0 = tensor.gather %x[%x] gather_dims([0]) // error: unknown op tensor.gather
}
