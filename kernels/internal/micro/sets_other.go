//go:build purego || !(amd64 || arm64)

package micro

import (
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

var assembled map[kernel.ISA]map[tensor.DType]*Set
