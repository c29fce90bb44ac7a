package move

import (
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/gemm"
	"github.com/amber/amber/kernels/internal/strided"
)

// bytesPerTask is how much a task of gather or scatter moves at least: several microseconds of work.
const bytesPerTask = 32 << 10

func gatherLocator(in *ir.Instr) *locator {
	return newLocator(&in.Attrs.(*ir.Gather).Indexing, in.Args[0].Type, in.Args[1].Type, in.Results[0].Shape, false)
}

// Gather binds gather.
func Gather(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	x := op.Instr.Args[0]
	if x.Len() == 0 { // an empty axis is collapsed, so there is nothing to read
		return kernel.Kernel{Name: "gather nothing", Run: func(t *kernel.Thread) { clear(t.Out[0]) }}
	}
	l, size := gatherLocator(op.Instr), x.DType.Size()
	rows, width := l.cutRows(l.rowAxes())
	width *= size
	rowsPerTask := kernel.CeilDiv(bytesPerTask, max(width, 8))
	k, take := kernel.Kernel{Name: "gather"}, strided.Take
	if op.TiedFactor != 0 {
		if table := gemm.NewTable(env.ISA, x.DType, op.TiedFactor, x.Shape[0], x.Shape[1]); table != nil {
			k.Forms = []kernel.Form{table.Form}
			take = table.Take
		}
	}
	task := func(t *kernel.Thread, i int) {
		end := min(rows, (i+1)*rowsPerTask)
		room := kernel.Scratch[int](t, min(rows, offsetsAtOnce))
		for first := i * rowsPerTask; first < end; first += len(room) {
			offsets := room[:min(len(room), end-first)]
			l.locate(offsets, t.In[1], first)
			take(strided.At(t.Out[0], first*width), raw.Pointer(t.In[0]), offsets, size, width)
		}
	}
	tasks := kernel.CeilDiv(rows, rowsPerTask)
	k.Run = func(t *kernel.Thread) { t.Parallel(tasks, task) }
	return k
}
