// Programs for program_test.go, with the syntax of LLVM 21 in some places and that of LLVM 22 in others.
module attributes {tosa.target_env = #tosa.target_env<specification_version = "1.0", level = "8k", profiles = [pro_int], extensions = []>} {
  tosa.variable @total = dense<10> : tensor<2xi32>
  "tosa.variable"() <{name = "last", type = i8, var_shape = dense<2> : tensor<2xindex>}> : () -> ()

  func.func @accumulate(%x: tensor<2xi32> {ml_program.identifier = "step"}) -> (tensor<2xi32> {tf_saved_model.index_path = ["before"]}) {
    %0 = tosa.variable_read @total : tensor<2xi32>
    %1 = tosa.add %0, %x : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
    tosa.variable_write @total, %1 : tensor<2xi32>
    return %0 : tensor<2xi32>
  }

  func.func @remember(%x: tensor<2x2xi8>) {
    "tosa.variable_write"(%x) <{name = "last"}> : (tensor<2x2xi8>) -> ()
    return
  }

  func.func @recall() -> tensor<2x2xi8> {
    %0 = tosa.variable_read @last : tensor<2x2xi8>
    return %0 : tensor<2x2xi8>
  }

  func.func @guarded(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
    %zero = "tosa.const"() <{values = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %0 = tosa.equal %b, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %1 = tosa.cond_if %0 (%x = %a, %y = %b) : tensor<i1> (tensor<i32>, tensor<i32>) -> tensor<i32> {
    ^bb0(%x: tensor<i32>, %y: tensor<i32>):
      tosa.yield %x : tensor<i32>
    } else {
    ^bb0(%x: tensor<i32>, %y: tensor<i32>):
      %2 = func.call @divide(%x, %y) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      tosa.yield %2 : tensor<i32>
    }
    return %1 : tensor<i32>
  }

  func.func private @divide(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
    %0 = tosa.intdiv %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i32> loc("ratio"("model.py":7:3))
    return %0 : tensor<i32>
  }

  func.func @constants(%taken: tensor<1xi1>) -> tensor<i32> {
    %zero = arith.constant dense<0> : tensor<i32>
    %0 = tosa.cond_if %taken -> (tensor<i32>) {
      %1 = tosa.intdiv %zero, %zero : (tensor<i32>, tensor<i32>) -> tensor<i32>
      tosa.yield %1 : tensor<i32>
    } else {
      tosa.yield %zero : tensor<i32>
    }
    return %0 : tensor<i32>
  }

  func.func @repeat(%n: tensor<i32>, %a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
    %zero = "tosa.const"() <{values = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %one = "tosa.const"() <{values = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %0:2 = tosa.while_loop (%i = %zero, %sum = %zero) : (tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<i32>) {
      %1 = tosa.greater %n, %i : (tensor<i32>, tensor<i32>) -> tensor<i1>
      tosa.yield %1 : tensor<i1>
    } do {
    ^bb0(%i: tensor<i32>, %sum: tensor<i32>):
      %1 = func.call @divide(%a, %b) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      %2 = tosa.add %sum, %1 : (tensor<i32>, tensor<i32>) -> tensor<i32>
      %3 = tosa.add %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i32>
      tosa.yield %3, %2 : tensor<i32>, tensor<i32>
    }
    return %0#1 : tensor<i32>
  }

  func.func @host(%x: tensor<2xf32>) -> tensor<2xf32> {
    %0 = tosa.custom %x {domain_name = "example", implementation_attrs = "twice", operator_name = "echo"} : (tensor<2xf32>) -> tensor<2xf32>
    return %0 : tensor<2xf32>
  }

  func.func @stretch(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<*xi32> {
    %0 = tosa.sub %x, %y : (tensor<?xi32>, tensor<?xi32>) -> tensor<*xi32>
    return %0 : tensor<*xi32>
  }

  func.func @pool(%x: tensor<?x1x?x1x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<?x?x!quant.uniform<i8:f32, 0.5:3>> {
    %zero = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
    %0 = tosa.avg_pool2d %x, %zero, %zero {acc_type = i32, kernel = array<i64: 1, 2>, pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 2>}
      : (tensor<?x1x?x1x!quant.uniform<i8:f32, 0.5:3>>, tensor<1xi8>, tensor<1xi8>) -> tensor<?x1x?x1x!quant.uniform<i8:f32, 0.5:3>>
    %shape = tosa.const_shape {values = dense<[1, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %1 = tosa.reshape %0, %shape : (tensor<?x1x?x1x!quant.uniform<i8:f32, 0.5:3>>, !tosa.shape<2>) -> tensor<?x?x!quant.uniform<i8:f32, 0.5:3>>
    return %1 : tensor<?x?x!quant.uniform<i8:f32, 0.5:3>>
  }

  func.func @square(%x: tensor<1x1x?xi8>, %zero: tensor<1xi8>) -> tensor<1x1x1xi32> {
    %0 = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (tensor<1x1x?xi8>) -> tensor<1x?x1xi8>
    %1 = tosa.matmul %x, %0, %zero, %zero : (tensor<1x1x?xi8>, tensor<1x?x1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x1xi32>
    return %1 : tensor<1x1x1xi32>
  }

  func.func @pick(%values: tensor<1x?x1xi48>, %index: tensor<1x1xi32>) -> tensor<1x1x1xi48> {
    %0 = tosa.gather %values, %index : (tensor<1x?x1xi48>, tensor<1x1xi32>) -> tensor<1x1x1xi48>
    return %0 : tensor<1x1x1xi48>
  }

  func.func @unwrap(%x: tensor<1xi8>) -> tensor<i8> {
    %shape = tosa.const_shape {values = dense<0> : tensor<1xindex>} : () -> !tosa.shape<0>
    %0 = tosa.reshape %x, %shape : (tensor<1xi8>, !tosa.shape<0>) -> tensor<i8>
    return %0 : tensor<i8>
  }

  func.func @negate(%x: tensor<f32>, %zero: tensor<1xf32>) -> tensor<f32> {
    %0 = tosa.negate %x, %zero, %zero : (tensor<f32>, tensor<1xf32>, tensor<1xf32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
}
