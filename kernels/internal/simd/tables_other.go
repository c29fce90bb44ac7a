//go:build purego || !(amd64 || arm64)

package simd

import "github.com/amber/amber/internal/kernel"

var assembly = [kernel.AVX512 + 1]*table{}
