// Ops that need more than one line to show. Each program checks itself.

// Tuples and tokens pass through calls and loops.
func.func @main() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %first = stablehlo.create_token : !stablehlo.token
  %token = stablehlo.after_all %first, %first : !stablehlo.token
  %pair = stablehlo.tuple %token, %one : tuple<!stablehlo.token, tensor<i32>>
  %end:2 = stablehlo.while(%i = %zero, %state = %pair) : tensor<i32>, tuple<!stablehlo.token, tensor<i32>>
  cond {
    %limit = stablehlo.constant dense<5> : tensor<i32>
    %go = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %doubled = func.call @double(%state) : (tuple<!stablehlo.token, tensor<i32>>) -> tuple<!stablehlo.token, tensor<i32>>
    stablehlo.return %next, %doubled : tensor<i32>, tuple<!stablehlo.token, tensor<i32>>
  }
  %power = stablehlo.get_tuple_element %end#1[1] : (tuple<!stablehlo.token, tensor<i32>>) -> tensor<i32>
  %kept = stablehlo.optimization_barrier %power : tensor<i32>
  stablehlo.trace %kept, "power" : tensor<i32>
  check.expect_eq_const %kept, dense<32> : tensor<i32>
  return
}

func.func private @double(%state: tuple<!stablehlo.token, tensor<i32>>) -> tuple<!stablehlo.token, tensor<i32>> {
  %token = stablehlo.get_tuple_element %state[0] : (tuple<!stablehlo.token, tensor<i32>>) -> !stablehlo.token
  %x = stablehlo.get_tuple_element %state[1] : (tuple<!stablehlo.token, tensor<i32>>) -> tensor<i32>
  %y = stablehlo.add %x, %x : tensor<i32>
  %pair = stablehlo.tuple %token, %y : tuple<!stablehlo.token, tensor<i32>>
  return %pair : tuple<!stablehlo.token, tensor<i32>>
}

// -----

// if takes its first region when true; case takes its last when the index is out of range.
func.func @main() {
  %true = stablehlo.constant dense<true> : tensor<i1>
  %a = stablehlo.constant dense<-1> : tensor<i32>
  %b = stablehlo.constant dense<2> : tensor<i32>
  %0 = "stablehlo.if"(%true) ({ stablehlo.return %a : tensor<i32> }, { stablehlo.return %b : tensor<i32> }) : (tensor<i1>) -> tensor<i32>
  %1 = "stablehlo.case"(%0) ({ stablehlo.return %a : tensor<i32> }, { stablehlo.return %b : tensor<i32> }) : (tensor<i32>) -> tensor<i32>
  check.expect_eq %0, %a : tensor<i32>
  check.expect_eq %1, %b : tensor<i32>
  return
}

// -----

// The region of reduce pairs each accumulator with its element.
func.func @main() {
  %x = stablehlo.constant dense<[2, 3, 4]> : tensor<3xi32>
  %y = stablehlo.constant dense<[2.0, 3.0, 4.0]> : tensor<3xf32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %r:2 = stablehlo.reduce(%x init: %zero), (%y init: %one) across dimensions = [0] : (tensor<3xi32>, tensor<3xf32>, tensor<i32>, tensor<f32>) -> (tensor<i32>, tensor<f32>)
  reducer(%a: tensor<i32>, %b: tensor<i32>) (%c: tensor<f32>, %d: tensor<f32>) {
    %sum = stablehlo.add %a, %b : tensor<i32>
    %product = stablehlo.multiply %c, %d : tensor<f32>
    stablehlo.return %sum, %product : tensor<i32>, tensor<f32>
  }
  %z = stablehlo.composite "test.negate" %r#0 {decomposition = @negate, composite_attributes = {n = 1}} : (tensor<i32>) -> tensor<i32>
  %want = stablehlo.constant dense<-9> : tensor<i32>
  stablehlo.custom_call @check.expect_eq(%z, %want) {has_side_effect = true} : (tensor<i32>, tensor<i32>) -> ()
  check.expect_eq_const %r#1, dense<24.0> : tensor<f32>
  return
}

func.func private @negate(%x: tensor<i32>) -> tensor<i32> {
  %0 = stablehlo.negate %x : tensor<i32>
  return %0 : tensor<i32>
}

// -----

// A bounded size, computed from values, holds for the ops that follow.
!bounded = tensor<?xi32, #stablehlo.bounds<4>>
func.func @main() {
  %x = stablehlo.constant dense<[1, 2, 4, 8]> : tensor<4xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %two = stablehlo.slice %x [1:2] : (tensor<4xi32>) -> tensor<1xi32>
  %size = stablehlo.reshape %two : (tensor<1xi32>) -> tensor<i32>
  %head = stablehlo.set_dimension_size %x, %size, dim = 0 : (tensor<4xi32>, tensor<i32>) -> !bounded
  %wide = stablehlo.broadcast_in_dim %head, dims = [0] : (!bounded) -> tensor<?x3xi32, #stablehlo.bounds<4, ?>>
  %flat = stablehlo.reshape %wide : (tensor<?x3xi32, #stablehlo.bounds<4, ?>>) -> tensor<?xi32, #stablehlo.bounds<12>>
  %sum = stablehlo.reduce(%flat init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<?xi32, #stablehlo.bounds<12>>, tensor<i32>) -> tensor<i32>
  %count = stablehlo.get_dimension_size %flat, dim = 0 : (tensor<?xi32, #stablehlo.bounds<12>>) -> tensor<i32>
  check.expect_eq_const %sum, dense<9> : tensor<i32>
  check.expect_eq_const %count, dense<6> : tensor<i32>
  return
}

// -----

// The retired helpers of reshape, and a slice whose limit is its start plus a size, which is clamped.
func.func @main() {
  %boxed = stablehlo.constant dense<12> : tensor<index>
  %count = builtin.unrealized_conversion_cast %boxed : tensor<index> to index
  %shape = stablehlo.constant dense<[2, -1]> : tensor<2xi32>
  %fits = stablehlo.cstr_reshapable %count, %shape : (index, tensor<2xi32>) -> !shape.witness
  %sizes = stablehlo.compute_reshape_shape %count, %shape : (index, tensor<2xi32>) -> tensor<2xi32>
  check.expect_eq_const %sizes, dense<[2, 6]> : tensor<2xi32>

  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %start = stablehlo.add %one, %one : tensor<1xi32>
  %again = stablehlo.add %one, %one : tensor<1xi32>
  %limit = stablehlo.add %again, %one : tensor<1xi32>
  %last = stablehlo.real_dynamic_slice %sizes, %start, %limit, %one : (tensor<2xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  check.expect_eq_const %last, dense<6> : tensor<1xi32>
  return
}

// -----

// Quantizing rounds ties to even and saturates; ops compute on the numbers that are expressed.
!x = !quant.uniform<i8:f32, 0.5:-10>
!columns = !quant.uniform<i8:f32:1, {1.0, 0.25}>
!sums = !quant.uniform<i8:f32, 0.25:3>
func.func @main() {
  %real = stablehlo.constant dense<[[1.25, 1000.0], [-1.0, 2.0]]> : tensor<2x2xf32>
  %x = stablehlo.uniform_quantize %real : (tensor<2x2xf32>) -> tensor<2x2x!x>
  %stored = stablehlo.bitcast_convert %x : (tensor<2x2x!x>) -> tensor<2x2xi8>
  check.expect_eq_const %stored, dense<[[-8, 127], [-12, -6]]> : tensor<2x2xi8>

  %row = stablehlo.slice %x [1:2, 0:2] : (tensor<2x2x!x>) -> tensor<1x2x!x>
  %w = stablehlo.constant() {value = dense<[[1, 4], [3, -8]]> : tensor<2x2xi8>} : () -> tensor<2x2x!columns>
  %dot = stablehlo.dot_general %row, %w, contracting_dims = [1] x [0] : (tensor<1x2x!x>, tensor<2x2x!columns>) -> tensor<1x2x!sums>
  %sum = stablehlo.add %dot, %row : (tensor<1x2x!sums>, tensor<1x2x!x>) -> tensor<1x2x!x>
  %back = stablehlo.uniform_dequantize %sum : (tensor<1x2x!x>) -> tensor<1x2xf32>
  check.expect_eq_const %back, dense<[[4.0, -3.0]]> : tensor<1x2xf32>

  %floats = stablehlo.constant dense<[[-1.0, 2.0]]> : tensor<1x2xf32>
  %hybrid = stablehlo.dot_general %floats, %w, contracting_dims = [1] x [0] : (tensor<1x2xf32>, tensor<2x2x!columns>) -> tensor<1x2xf32>
  check.expect_eq_const %hybrid, dense<[[5.0, -5.0]]> : tensor<1x2xf32>
  return
}

// -----

// A quantized convolution pads with the number zero, not with the stored integer 0.
!x = !quant.uniform<u8:f32, 1.0:100>
!w = !quant.uniform<u8:f32:2, {1.0, 2.0}>
func.func @main() {
  %x = stablehlo.constant() {value = dense<[[[101], [98]]]> : tensor<1x2x1xui8>} : () -> tensor<1x2x1x!x>
  %w = stablehlo.constant() {value = dense<[[[1, 1]], [[10, 3]]]> : tensor<2x1x2xui8>} : () -> tensor<2x1x2x!w>
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, f, 0], window = {pad = [[1, 0]]}
    {batch_group_count = 1, feature_group_count = 1} : (tensor<1x2x1x!x>, tensor<2x1x2x!w>) -> tensor<1x2x2x!x>
  %real = stablehlo.uniform_dequantize %y : (tensor<1x2x2x!x>) -> tensor<1x2x2xf32>
  check.expect_eq_const %real, dense<[[[10.0, -19.0], [6.0, -10.0]]]> : tensor<1x2x2xf32>
  return
}

// -----

// The means of many random numbers, and the variance of the normal ones.
func.func @main() {
  %a = stablehlo.constant dense<1.0> : tensor<f32>
  %b = stablehlo.constant dense<3.0> : tensor<f32>
  %shape = stablehlo.constant dense<100000> : tensor<1xi64>
  %uniform = stablehlo.rng %a, %b, %shape, distribution = UNIFORM : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<100000xf32>
  %normal = stablehlo.rng %a, %b, %shape, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<100000xf32>
  %both = stablehlo.concatenate %uniform, %normal, dim = 0 : (tensor<100000xf32>, tensor<100000xf32>) -> tensor<200000xf32>
  %rows = stablehlo.reshape %both : (tensor<200000xf32>) -> tensor<2x100000xf32>
  %ones = stablehlo.constant dense<1.0> : tensor<2xf32>
  %stats:3 = "stablehlo.batch_norm_training"(%rows, %ones, %ones) {epsilon = 0.0 : f32, feature_index = 0}
    : (tensor<2x100000xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<2x100000xf32>, tensor<2xf32>, tensor<2xf32>)
  check.expect_almost_eq_const %stats#1, dense<[2.0, 1.0]> : tensor<2xf32>, tolerance = 0.05
  check.expect_almost_eq_const %stats#2, dense<[0.333, 9.0]> : tensor<2xf32>, tolerance = 0.2
  return
}

// -----

// What MHLO has besides.
func.func @main() {
  %words = mhlo.constant dense<[[0x00020406]]> : tensor<1x1xui32>
  %x = "mhlo.dequantize"(%words) {min_range = -1.0 : f32, max_range = 126.5 : f32, mode = #mhlo<dequantize_mode MIN_COMBINED>, transpose_output = true}
    : (tensor<1x1xui32>) -> tensor<4x1xbf16>
  check.expect_eq_const %x, dense<[[-1.0], [0.0], [1.0], [2.0]]> : tensor<4x1xbf16>

  %copy = mhlo.copy %x : tensor<4x1xbf16>
  %same = "mhlo.domain"(%copy) {kind = #mhlo<kind sharding>, entry_metadata = "", exit_metadata = ""} : (tensor<4x1xbf16>) -> tensor<4x1xbf16>
  %token = mhlo.create_token : !mhlo.token
  %after = mhlo.add_dependency %same, %token : (tensor<4x1xbf16>, !mhlo.token) -> tensor<4x1xbf16>
  %flat = "mhlo.fusion"(%after) ({
  ^bb0(%arg: tensor<4x1xbf16>):
    %0 = mhlo.reshape %arg : (tensor<4x1xbf16>) -> tensor<4xbf16>
    mhlo.return %0 : tensor<4xbf16>
  }) {fusion_kind = #mhlo<fusion_kind kLoop>} : (tensor<4x1xbf16>) -> tensor<4xbf16>
  %least, %where = mhlo.topk(%flat, k = 1, largest = false) : tensor<4xbf16> -> (tensor<1xbf16>, tensor<1xi32>)
  check.expect_eq_const %least, dense<-1.0> : tensor<1xbf16>
  check.expect_eq_const %where, dense<0> : tensor<1xi32>
  return
}

// -----

// One partition feeds a value in and sends it to another, which feeds it out.
func.func @sender() -> tensor<ui32> {
  %token = stablehlo.create_token : !stablehlo.token
  %x:2 = "stablehlo.infeed"(%token) : (!stablehlo.token) -> (tensor<i32>, !stablehlo.token)
  %sent = "stablehlo.send"(%x#0, %x#1) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}
    : (tensor<i32>, !stablehlo.token) -> !stablehlo.token
  %id = stablehlo.replica_id : tensor<ui32>
  return %id : tensor<ui32>
}

func.func @receiver() -> (tensor<ui32>, tensor<i32>) {
  %token = stablehlo.create_token : !stablehlo.token
  %x:2 = "stablehlo.recv"(%token) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}
    : (!stablehlo.token) -> (tensor<i32>, !stablehlo.token)
  %fed = "stablehlo.outfeed"(%x#0, %x#1) : (tensor<i32>, !stablehlo.token) -> !stablehlo.token
  %id = stablehlo.partition_id : tensor<ui32>
  return %id, %x#0 : tensor<ui32>, tensor<i32>
}

func.func @feed() -> tensor<i32> {
  %0 = stablehlo.constant dense<42> : tensor<i32>
  return %0 : tensor<i32>
}

func.func @main() {
  %r:3 = "interpreter.run_parallel"() {programs = [[@sender, @receiver]], infeed = [@feed]} : () -> (tensor<ui32>, tensor<ui32>, tensor<i32>)
  check.expect_eq_const %r#0, dense<0> : tensor<ui32>
  check.expect_eq_const %r#1, dense<1> : tensor<ui32>
  check.expect_eq_const %r#2, dense<42> : tensor<i32>
  return
}
