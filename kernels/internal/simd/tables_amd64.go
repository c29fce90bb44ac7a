//go:build !purego

package simd

import "github.com/amber/amber/internal/kernel"

var assembly = map[kernel.ISA]*table{kernel.AVX2: &tableAVX2, kernel.AVX512: &tableAVX512}
