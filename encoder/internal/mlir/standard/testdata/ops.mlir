// call integers i8=-7 i8=2 -> 19xi8=-5,-9,-14,-3,124,-3,125,-4,-1,1,2,-7,-7,2,0,-5,-5,-28,-2 i8=62
func.func @integers(%a: i8, %b: i8) -> (tensor<19xi8>, i8) {
  %0 = arith.addi %a, %b overflow<nsw> : i8
  %1 = arith.subi %a, %b : i8
  %2 = arith.muli %a, %b : i8
  %3 = arith.divsi %a, %b : i8
  %4 = arith.divui %a, %b : i8
  %5 = arith.ceildivsi %a, %b : i8
  %6 = arith.ceildivui %a, %b : i8
  %7 = arith.floordivsi %a, %b : i8
  %8 = arith.remsi %a, %b : i8
  %9 = arith.remui %a, %b : i8
  %10 = arith.maxsi %a, %b : i8
  %11 = arith.minsi %a, %b : i8
  %12 = arith.maxui %a, %b : i8
  %13 = arith.minui %a, %b : i8
  %14 = arith.andi %a, %b : i8
  %15 = arith.ori %a, %b : i8
  %16 = arith.xori %a, %b : i8
  %17 = arith.shli %a, %b : i8
  %18 = arith.shrsi %a, %b : i8
  %19 = arith.shrui %a, %b : i8
  %all = tensor.from_elements %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18 : tensor<19xi8>
  return %all, %19 : tensor<19xi8>, i8
}

// call floats f32=7 f32=2 -> 10xf32=9,5,14,3.5,1,-7,7,2,7,2
// call floats f32=nan f32=2 -> 10xf32=nan,nan,nan,nan,nan,nan,nan,nan,2,2
func.func @floats(%a: f32, %b: f32) -> tensor<10xf32> {
  %0 = arith.addf %a, %b fastmath<contract> : f32
  %1 = arith.subf %a, %b : f32
  %2 = arith.mulf %a, %b : f32
  %3 = arith.divf %a, %b : f32
  %4 = arith.remf %a, %b : f32
  %5 = arith.negf %a : f32
  %6 = arith.maximumf %a, %b : f32
  %7 = arith.minimumf %a, %b : f32
  %8 = arith.maxnumf %a, %b : f32
  %9 = arith.minnumf %a, %b : f32
  %all = tensor.from_elements %0, %1, %2, %3, %4, %5, %6, %7, %8, %9 : tensor<10xf32>
  return %all : tensor<10xf32>
}

// call comparisons 2xi32=-1,1 2xf32=nan,1 -> 2xi1=true,false 2xi1=false,false 2xi1=false,true 2xi1=true,false 2xi1=true,false 2xf32=0.5,1
func.func @comparisons(%n: tensor<2xi32>, %x: tensor<2xf32>) -> (tensor<2xi1>, tensor<2xi1>, tensor<2xi1>, tensor<2xi1>, tensor<2xi1>, tensor<2xf32>) {
  %one = arith.constant dense<1> : tensor<2xi32>
  %number = arith.constant 0.5 : f32
  %half = tensor.splat %number : tensor<2xf32>
  %0 = arith.cmpi slt, %n, %one : tensor<2xi32>
  %1 = arith.cmpi ult, %n, %one : tensor<2xi32>
  %2 = arith.cmpf one, %x, %half : tensor<2xf32>
  %3 = arith.cmpf ult, %x, %half : tensor<2xf32>
  %4 = arith.cmpf uno, %x, %half : tensor<2xf32>
  %5 = arith.select %4, %half, %x : tensor<2xi1>, tensor<2xf32>
  return %0, %1, %2, %3, %4, %5 : tensor<2xi1>, tensor<2xi1>, tensor<2xi1>, tensor<2xi1>, tensor<2xi1>, tensor<2xf32>
}

// call casts i8=-2 f32=200.7 -> i64=-2 i64=254 i32=-1 i32=254 i1=false f32=-2 f32=254 i32=200 i8=-56 f64=200.75 i32=1128837939 i32=1128837939
func.func @casts(%n: i8, %x: f32) -> (index, index, i32, i32, i1, f32, f32, i32, i8, f64, i32, tensor<i32>) {
  %true = arith.constant true
  %0 = arith.index_cast %n : i8 to index
  %1 = arith.index_castui %n : i8 to index
  %2 = arith.extsi %true : i1 to i32
  %3 = arith.extui %n : i8 to i32
  %4 = arith.trunci %n : i8 to i1
  %5 = arith.sitofp %n : i8 to f32
  %6 = arith.uitofp %n : i8 to f32
  %7 = arith.fptosi %x : f32 to i32
  %8 = arith.fptoui %x : f32 to i8
  %short = arith.truncf %x : f32 to f16
  %9 = arith.extf %short : f16 to f64
  %10 = arith.bitcast %x : f32 to i32
  %boxed = tensor.from_elements %x : tensor<f32>
  %11 = tensor.bitcast %boxed : tensor<f32> to tensor<i32>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11 : index, index, i32, i32, i1, f32, f32, i32, i8, f64, i32, tensor<i32>
}

// call elements 2x2xi32=1,2,3,4 i64=1 -> i64=2 2x2xi32=1,4,3,4 i64=2
// call elements 2x2xi32=1,2,3,4 i64=2 -> trap: index 2 is out of range for size 2
func.func @elements(%x: tensor<?x?xi32>, %i: index) -> (index, tensor<?x?xi32>, index) {
  %zero = arith.constant 0 : index
  %size = tensor.dim %x, %i : tensor<?x?xi32>
  %corner = tensor.extract %x[%i, %i] : tensor<?x?xi32>
  %y = tensor.insert %corner into %x[%zero, %i] : tensor<?x?xi32>
  %rank = tensor.rank %x : tensor<?x?xi32>
  return %size, %y, %rank : index, tensor<?x?xi32>, index
}

// call reshapes 3x2xi32=1,2,3,4,5,6 -> 6xi32=1,2,3,4,5,6 2x3xi32=1,2,3,4,5,6 2x3xi32=1,2,3,4,5,6
func.func @reshapes(%x: tensor<?x2xi32>) -> (tensor<?xi32>, tensor<2x?xi32>, tensor<2x3xi32>) {
  %zero = arith.constant 0 : index
  %two = arith.constant 2 : index
  %rows = tensor.dim %x, %zero : tensor<?x2xi32>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x2xi32> into tensor<?xi32>
  %wide = tensor.expand_shape %flat [[0, 1]] output_shape [2, %rows] : tensor<?xi32> into tensor<2x?xi32>
  %shape = tensor.from_elements %two, %rows : tensor<2xindex>
  %same = tensor.reshape %x(%shape) : (tensor<?x2xi32>, tensor<2xindex>) -> tensor<?x?xi32>
  %known = tensor.cast %same : tensor<?x?xi32> to tensor<2x3xi32>
  return %flat, %wide, %known : tensor<?xi32>, tensor<2x?xi32>, tensor<2x3xi32>
}

// call slices 2x4xi32=1,2,3,4,5,6,7,8 i64=2 -> 2xi32=6,8 2x4xi32=6,2,8,4,5,6,7,8 7xi32=9,6,8,9,9,6,8 2xi32=6,8
// call slices 2x4xi32=1,2,3,4,5,6,7,8 i64=3 -> trap: tensor.extract_slice
func.func @slices(%x: tensor<2x4xi32>, %n: index) -> (tensor<?xi32>, tensor<2x4xi32>, tensor<?xi32>, tensor<?xi32>) {
  %odd = tensor.extract_slice %x[1, 1] [1, %n] [1, 2] : tensor<2x4xi32> to tensor<?xi32>
  %y = tensor.insert_slice %odd into %x[0, 0] [1, %n] [1, 2] : tensor<?xi32> into tensor<2x4xi32>
  %nine = arith.constant 9 : i32
  %padded = tensor.pad %odd low[1] high[%n] {
  ^bb0(%i: index):
    tensor.yield %nine : i32
  } : tensor<?xi32> to tensor<?xi32>
  %joined = tensor.concat dim(0) %padded, %odd : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  %space = tensor.empty(%n) : tensor<?xi32>
  %filled = tensor.insert_slice %odd into %space[0] [%n] [1] : tensor<?xi32> into tensor<?xi32>
  return %odd, %y, %joined, %filled : tensor<?xi32>, tensor<2x4xi32>, tensor<?xi32>, tensor<?xi32>
}

// call broadcasts 3x1xf32=0 4xf32=0 -> 2xi64=3,4 i64=12 i1=true
// call broadcasts 3x2xf32=0 4xf32=0 -> trap: do not broadcast together
func.func @broadcasts(%x: tensor<?x?xf32>, %y: tensor<?xf32>) -> (tensor<?xindex>, index, i1) {
  %a = shape.shape_of %x : tensor<?x?xf32> -> tensor<?xindex>
  %b = shape.shape_of %y : tensor<?xf32> -> tensor<?xindex>
  %fits = shape.cstr_broadcastable %a, %b : tensor<?xindex>, tensor<?xindex>
  %always = shape.const_witness true
  %both = shape.assuming_all %fits, %always
  %shape = shape.assuming %both -> (tensor<?xindex>) {
    %0 = shape.broadcast %a, %b : tensor<?xindex>, tensor<?xindex> -> tensor<?xindex>
    shape.assuming_yield %0 : tensor<?xindex>
  }
  shape.assuming %both {
  }
  %count = shape.num_elements %shape : tensor<?xindex> -> index
  %can = shape.is_broadcastable %a, %b : tensor<?xindex>, tensor<?xindex>
  return %shape, %count, %can : tensor<?xindex>, index, i1
}

// call constraints 2x3xf32=0 i1=true -> 2xi64=2,3 i1=true
// call constraints 2x3xf32=0 i1=false -> trap: it is not so
// call constraints 3x3xf32=0 i1=true -> trap: the shapes of the operands differ
func.func @constraints(%x: tensor<?x?xf32>, %holds: i1) -> (!shape.shape, i1) {
  %a = shape.shape_of %x : tensor<?x?xf32> -> !shape.shape
  %b = shape.const_shape [2, 3] : !shape.shape
  %0 = shape.cstr_eq %a, %b : !shape.shape, !shape.shape
  %1 = shape.cstr_require %holds, "it is not so"
  %met = shape.meet %a, %b : !shape.shape, !shape.shape -> !shape.shape
  %any = shape.any %met, %b : !shape.shape, !shape.shape -> !shape.shape
  %equal = shape.shape_eq %a, %b : !shape.shape, !shape.shape
  return %any, %equal : !shape.shape, i1
}

// call sizes 5x7xf32=0 1xi32=9 -> 8xi64=12,35,3,7,5,2,7,9 i64=7
func.func @sizes(%x: tensor<?x?xf32>, %more: tensor<1xi32>) -> (tensor<8xindex>, index) {
  %zero = arith.constant 0 : index
  %one = shape.const_size 1
  %last = arith.constant -1 : index
  %extents = shape.shape_of %x : tensor<?x?xf32> -> tensor<2xindex>
  %shape = shape.from_extent_tensor %extents : tensor<2xindex>
  %rows = shape.dim %x, %zero : tensor<?x?xf32>, index -> index
  %m = shape.index_to_size %rows
  %n = shape.get_extent %shape, %one : !shape.shape, !shape.size -> !shape.size
  %rank = shape.rank %shape : !shape.shape -> !shape.size
  %0 = shape.add %m, %n : !shape.size, !shape.size -> !shape.size
  %1 = shape.mul %m, %n : !shape.size, !shape.size -> !shape.size
  %2 = shape.div %n, %rank : !shape.size, !shape.size -> !shape.size
  %3 = shape.max %m, %n : !shape.size, !shape.size -> !shape.size
  %4 = shape.min %m, %n : !shape.size, !shape.size -> !shape.size
  %list = shape.from_extents %0, %1, %2, %3, %4, %rank : !shape.size, !shape.size, !shape.size, !shape.size, !shape.size, !shape.size
  %head, %tail = "shape.split_at"(%shape, %last) : (!shape.shape, index) -> (!shape.shape, !shape.shape)
  %given = shape.value_as_shape %more : tensor<1xi32> -> !shape.shape
  %longer = shape.concat %list, %tail : !shape.shape, !shape.shape -> !shape.shape
  %all = shape.concat %longer, %given : !shape.shape, !shape.shape -> !shape.shape
  %vector = shape.to_extent_tensor %all : !shape.shape -> tensor<8xindex>
  %columns = shape.size_to_index %n : !shape.size
  return %vector, %columns : tensor<8xindex>, index
}

// call quantized 3xf32=-100,0.8,50 -> 3xi8=0,12,110 3xf32=-5,1,50
!q = !quant.uniform<u8:f32, 0.5:10>
func.func @quantized(%x: tensor<3xf32>) -> (tensor<3xi8>, tensor<3xf32>) {
  %q = quant.qcast %x : tensor<3xf32> to tensor<3x!q>
  %stored = quant.scast %q : tensor<3x!q> to tensor<3xi8>
  %again = quant.scast %stored : tensor<3xi8> to tensor<3x!q>
  %y = quant.dcast %again : tensor<3x!q> to tensor<3xf32>
  return %stored, %y : tensor<3xi8>, tensor<3xf32>
}

// call count -> 2xi32=11,12
// call count -> 2xi32=12,14
ml_program.global private @step(dense<[1, 2]> : tensor<2xi32>) : tensor<2xi32>
ml_program.global private mutable @total(dense<10> : tensor<2xi32>) : tensor<2xi32>
func.func @count() -> tensor<2xi32> {
  %step = ml_program.global_load_const @step : tensor<2xi32>
  %before = ml_program.global_load @total : tensor<2xi32>
  %after = arith.addi %before, %step : tensor<2xi32>
  ml_program.global_store @total = %after : tensor<2xi32>
  return %after : tensor<2xi32>
}
