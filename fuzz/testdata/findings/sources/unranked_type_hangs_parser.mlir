func.func @f() {
  stablehlo.custom_call @AllocateBuffer() : () -> tensor<*xf8E4M3FN> // error: expected an element type
  return
}
