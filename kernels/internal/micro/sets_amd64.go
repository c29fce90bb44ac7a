//go:build !purego

package micro

import (
	"golang.org/x/sys/cpu"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// assembled is indexed by Set.Operand.
var assembled = map[kernel.ISA]map[tensor.DType]*Set{
	kernel.AVX512: {
		tensor.F32: {tensor.F32, tensor.F32, 16, 64, multiplyF32AVX512, innerF32AVX512, channelwiseF32AVX512, map[int]transforms{
			2: {spread2AVX512, gather2AVX512}, 4: {spread4AVX512, gather4AVX512},
		}},
		tensor.F64: {tensor.F64, tensor.F64, 8, 32, multiplyF64AVX512, innerF64AVX512, channelwiseF64AVX512, nil},
		tensor.I32: {tensor.I32, tensor.I32, 16, 64, multiplyI32AVX512, nil, channelwiseI32AVX512, nil},
		tensor.I16: {tensor.I16, tensor.I32, 16, 64, multiplyPairs(), nil, nil, nil},
	},
	kernel.AVX2: {
		tensor.F32: {tensor.F32, tensor.F32, 8, 16, multiplyF32AVX2, innerF32AVX2, channelwiseF32AVX2, map[int]transforms{
			2: {spread2AVX2, gather2AVX2}, 4: {spread4AVX2, gather4AVX2},
		}},
		tensor.F64: {tensor.F64, tensor.F64, 4, 8, multiplyF64AVX2, innerF64AVX2, channelwiseF64AVX2, nil},
		tensor.I32: {tensor.I32, tensor.I32, 8, 16, multiplyI32AVX2, nil, channelwiseI32AVX2, nil},
		tensor.I16: {tensor.I16, tensor.I32, 8, 16, multiplyPairsAVX2, nil, nil, nil},
	},
}

func multiplyPairs() func(*Block) {
	if cpu.X86.HasAVX512VNNI {
		return multiplyVNNIAVX512
	}
	return multiplyPairsAVX512
}
