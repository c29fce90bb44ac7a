//go:build purego || !(amd64 || arm64)

package quant

import "github.com/amber/amber/internal/kernel"

func assembled(kernel.ISA) []*set { return nil }
