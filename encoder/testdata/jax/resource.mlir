// Plain bytecode keeps a resource in an aligned section. A portable artifact cannot hold one.
func.func public @main() -> tensor<2xi16> {
  %0 = stablehlo.constant dense_resource<weights> : tensor<2xi16>
  return %0 : tensor<2xi16>
}

{-# dialect_resources: {builtin: {weights: "0x400000000100FFFF"}} #-}
