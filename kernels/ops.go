package kernels

import (
	"github.com/amber/amber/internal/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/tile"
)

var binders = map[ir.Op]func(*kernel.Env, *kernel.Op) kernel.Kernel{
	ir.OpReduce: tile.Reduce,
	ir.OpMap:    tile.Map,
}
