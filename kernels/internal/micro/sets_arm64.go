//go:build !purego

package micro

import (
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// assembled is indexed by Set.Operand.
var assembled = map[kernel.ISA]map[tensor.DType]*Set{
	kernel.NEON: {
		tensor.F32: {tensor.F32, tensor.F32, 4, 16, multiplyF32NEON, innerF32NEON, channelwiseF32NEON, map[int]transforms{
			2: {spread2NEON, gather2NEON}, 4: {spread4NEON, gather4NEON},
		}},
		tensor.F64: {tensor.F64, tensor.F64, 2, 8, multiplyF64NEON, innerF64NEON, channelwiseF64NEON, nil},
		tensor.I32: {tensor.I32, tensor.I32, 4, 16, multiplyI32NEON, nil, channelwiseI32NEON, nil},
	},
}
