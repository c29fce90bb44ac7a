func.func @main(%c: tensor<2xi1>) {
  tosa.cond_if %c : tensor<2xi1> { // error: expected condition of one element
    tosa.yield
  } else {
    tosa.yield
  }
  return
}
// -----
func.func @main(%c: tensor<i1>, %x: tensor<2xf32>, %y: tensor<3xf32>) {
  %0 = tosa.cond_if %c : tensor<i1> -> tensor<2xf32> { // error: expected each branch to yield tensor<2xf32>, found 3xf32
    tosa.yield %x : tensor<2xf32>
  } else {
    tosa.yield %y : tensor<3xf32>
  }
  return
}
// -----
func.func @main(%c: tensor<i1>, %x: tensor<2xf32>) {
  tosa.cond_if %c (%a = %x) : tensor<i1> (tensor<2xf32>) { // error: expected a region argument of type 2xf32, found tensor<3xf32>
  ^bb0(%a: tensor<3xf32>):
    tosa.yield
  } else {
    tosa.yield
  }
  return
}
// -----
func.func @main(%x: tensor<i32>) {
  %0 = tosa.while_loop (%a = %x) : (tensor<i32>) -> tensor<i32> { // error: expected the condition to yield one boolean
    tosa.yield %a : tensor<i32>
  } do {
  ^bb0(%a: tensor<i32>):
    tosa.yield %a : tensor<i32>
  }
  return
}
// -----
func.func @main() {
  %0 = tosa.variable_read @v : tensor<f32> // error: there is no variable @v
  return
}
// -----
tosa.variable @v : tensor<f32>
tosa.variable @v : tensor<f32> // error: variable @v is declared twice
// -----
tosa.variable @v : tensor<?xf32> // error: expected a variable of static shape
// -----
tosa.variable @v : tensor<2xf32>
func.func @main(%x: tensor<3xf32>) {
  tosa.variable_write @v, %x : tensor<3xf32> // error: expected a value of types [2xf32]
  return
}
// -----
tosa.variable @v : tensor<f32>
func.func @main() {
  %0 = tosa.variable.read @w : tensor<f32> // error: there is no variable @w
  return
}
// -----
func.func @main(%x: tensor<*xf32>) { // error: expected a tensor of known rank, found tensor<*xf32>
  %0 = tosa.abs %x : (tensor<*xf32>) -> tensor<*xf32>
  return
}
// -----
func.func @main(%x: tensor<f32>) -> tensor<f16> { // error: expected result 0 of type tensor<f16>, found f32
  %0 = tosa.abs %x : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
// -----
func.func @main(%x: tensor<f32>, %s: tensor<1xi64>) {
  %0 = tosa.reshape %x, %s : (tensor<f32>, tensor<1xi64>) -> tensor<1xf32> // error: expected shape of type !tosa.shape
  return
}
// -----
func.func @main(%x: tensor<f32>) {
  %0 = tosa.abs %x : (tensor<f32>) -> tensor<f32>
  %1 = "stablehlo.abs"(%x) : (tensor<f32>) -> tensor<f32> // error: stablehlo.abs, in @
  return
}
// -----
func.func @main(%x: tensor<2xf32>) {
  %0 = tosa.reverse %x {axis = 0 : i32, axis = 0 : i32} : (tensor<2xf32>) -> tensor<2xf32> // error: attribute "axis" is given twice
  return
}
