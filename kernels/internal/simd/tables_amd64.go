//go:build !purego

package simd

import "github.com/amber/amber/internal/kernel"

var assembly = [kernel.AVX512 + 1]*table{kernel.AVX2: &tableAVX2, kernel.AVX512: &tableAVX512}
