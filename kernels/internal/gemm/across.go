package gemm

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/tile"
)

// acrossBytes is the scratch memory of a task of tiny products.
const acrossBytes = 24 << 10

// acrossBatch returns the kernel that gives each of many tiny products a lane.
// A task transposes its operands so that the batch is their last axis.
func (c *Contraction) acrossBatch(env *kernel.Env) kernel.Kernel {
	batches, rows, cols, depth, size := count(c.Batch), count(c.Rows), count(c.Cols), count(c.Depth), c.Sum.Size()
	width := RoundUp(min(acrossBytes/size/c.elements(), batches), micro.GroupBytes/size)
	line := width * size
	lhs := newReader(env.ISA, c.Sum, c.Lhs.DType, inLhs(slices.Concat(c.Rows, c.Depth)), inLhs(c.Batch), width)
	rhs := newReader(env.ISA, c.Sum, c.Rhs.DType, inRhs(slices.Concat(c.Cols, c.Depth)), inRhs(c.Batch), width)
	epilogue := tile.NewDraft(env, c.Epilogue, c.Sum).Compile(tile.Blocks{
		RowAxes: inResult(slices.Concat(c.Rows, c.Cols)), ColAxes: inResult(c.Batch), Width: width, Stride: width,
	})
	multiply := micro.Lookup(env.ISA, c.Sum, c.Sum).Channelwise[c.Sum]
	var terms []int
	for k := range depth {
		terms = append(terms, k*line, k*line)
	}
	task := func(t *kernel.Thread, i int) {
		batch, memory := span{0, batches}.part(i*width, width), t.Scratch(c.elements()*line)
		if batch.n < width {
			clear(memory) // junk might be subnormal, and slow
		}
		a := raw.Pointer(memory)
		b, sums := unsafe.Add(a, rows*depth*line), unsafe.Add(a, (rows+cols)*depth*line)
		lhs.read(t, a, c.Lhs.At(t, 0), span{0, rows * depth}, batch)
		rhs.read(t, b, c.Rhs.At(t, 0), span{0, cols * depth}, batch)
		block := micro.Block{Rows: rows, Cols: batch.n, A: a, AStride: depth * line, Segments: &terms[0], SegmentCount: depth}
		for col := range cols {
			block.B, block.Dst, block.DstStride = unsafe.Add(b, col*depth*line), unsafe.Add(sums, col*line), cols*line
			multiply.Run(&block)
		}
		epilogue.Finish(t, sums, 0, rows*cols, batch.first, batch.n)
	}
	return kernel.Kernel{
		Name: c.name("across the batch"),
		Run:  func(t *kernel.Thread) { t.Parallel(kernel.CeilDiv(batches, width), task) },
	}
}
