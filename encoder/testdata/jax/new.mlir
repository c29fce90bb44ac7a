// Uses types and attributes that later versions added.
!whole = tensor<2x2x!quant.uniform<u8:f32, 0.25:128>>
!byAxis = tensor<2x2x!quant.uniform<i8<-127:127>:f32:1, {0.5:-3, 2.0}>>

func.func public @main(%a: !whole, %b: !byAxis) -> tuple<tensor<2x2xf32>, !stablehlo.token> {
  %x = stablehlo.uniform_dequantize %a : (!whole) -> tensor<2x2xf32>
  %y = stablehlo.uniform_dequantize %b : (!byAxis) -> tensor<2x2xf32>
  %dot = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0], algorithm = <lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false> : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %own = stablehlo.composite "own.exp" %dot {composite_attributes = {gain = 0.5 : f32, steps = [1, -2]}, decomposition = @exp, version = 2 : i32} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %token = stablehlo.after_all : !stablehlo.token
  %sent = "stablehlo.send"(%own, %token) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<2x2xf32>, !stablehlo.token) -> !stablehlo.token
  %both = stablehlo.tuple %own, %sent : tuple<tensor<2x2xf32>, !stablehlo.token>
  return %both : tuple<tensor<2x2xf32>, !stablehlo.token>
}

func.func private @exp(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = "stablehlo.exponential"(%x) {result_accuracy = #stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<HIGHEST>>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
