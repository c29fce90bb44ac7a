//go:build purego || !(amd64 || arm64)

package simd

import "github.com/amber/amber/internal/kernel"

var assembly = map[kernel.ISA]*table{}
