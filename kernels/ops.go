package kernels

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/conv"
	"github.com/amber/amber/kernels/internal/fft"
	"github.com/amber/amber/kernels/internal/gemm"
	"github.com/amber/amber/kernels/internal/linalg"
	"github.com/amber/amber/kernels/internal/move"
	"github.com/amber/amber/kernels/internal/order"
	"github.com/amber/amber/kernels/internal/quant"
	"github.com/amber/amber/kernels/internal/recurrence"
	"github.com/amber/amber/kernels/internal/rng"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/kernels/internal/window"
)

// productBinders has an entry for each op that the planner passes on as a kernel.Product.
var productBinders = map[ir.Op]func(*kernel.Env, *kernel.Product) kernel.Kernel{
	ir.OpDot:       gemm.Bind,
	ir.OpConv:      conv.Bind,
	ir.OpAttention: bindAttention,
}

// binders has an entry for each op that the planner passes on as a kernel.Op.
var binders = map[ir.Op]func(*kernel.Env, *kernel.Op) kernel.Kernel{
	ir.OpPad:     move.Pad,
	ir.OpGather:  move.Gather,
	ir.OpScatter: move.Scatter,
	ir.OpRepack:  move.Repack,

	ir.OpReduce:           tile.Reduce,
	ir.OpMap:              tile.Map,
	ir.OpReduceWindow:     window.Reduce,
	ir.OpRecurrence:       recurrence.Bind,
	ir.OpSelectAndScatter: window.SelectAndScatter,
	ir.OpSort:             order.Sort,
	ir.OpTopK:             order.TopK,
	ir.OpFFT:              fft.Bind,
	ir.OpRNGBits:          rng.Bits,

	ir.OpQuantizedDot:    quant.Dot,
	ir.OpQuantizedLookup: quant.Lookup,

	ir.OpCholesky:           linalg.Bind,
	ir.OpTriangularSolve:    linalg.Bind,
	ir.OpTridiagonalSolve:   linalg.Bind,
	ir.OpLU:                 linalg.Bind,
	ir.OpQR:                 linalg.Bind,
	ir.OpHouseholderProduct: linalg.Bind,
	ir.OpHessenberg:         linalg.Bind,
	ir.OpSchur:              linalg.Bind,
	ir.OpEigh:               linalg.Bind,
	ir.OpEig:                linalg.Bind,
	ir.OpSVD:                linalg.Bind,
}
