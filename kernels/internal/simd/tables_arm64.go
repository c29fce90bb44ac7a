//go:build !purego

package simd

import "github.com/amber/amber/internal/kernel"

var assembly = map[kernel.ISA]*table{kernel.NEON: &tableNEON}
