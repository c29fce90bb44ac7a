package conv

import (
	"math"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/tensor"
)

// Winograd's algorithm mixes all the pixels of a patch, so each output is rounded relative to the
// largest of them, even one outside its window. A square is therefore computed directly unless each
// of its windows holds a fair share of the patch's energy, which is the sum of its squares, and no
// one pixel holds nearly all of it.
const (
	leastShare = 1. / 1024
	// leastEnergy is far above the squares that underflow.
	leastEnergy = 0x1p-100
)

// measurePixels returns the step that puts the energy of each input pixel at an offset in Thread.Shared.
func (k *winograd) measurePixels(offset int) kernel.Kernel {
	const taskElements = 8 << 10
	rows, cols := &k.axes[0], &k.axes[1]
	lines, taskLines := k.batch*rows.in, kernel.CeilDiv(taskElements, cols.in*k.inputs)
	dot := simd.LookupReduction(k.env.ISA, simd.OpDot, tensor.F32)
	task := func(t *kernel.Thread, i int) {
		for line := i * taskLines; line < min((i+1)*taskLines, lines); line++ {
			x := k.x.At(t, line/rows.in*k.xBatch+line%rows.in*rows.xStride)
			dot(raw.Pointer(k.energies(t)[line*cols.in:]), x, x, cols.in, k.inputs, cols.xStride, cols.xStride)
		}
	}
	k.energyOffset = offset
	return kernel.Kernel{
		Shared: offset + raw.RoundUp(lines*cols.in*f32),
		Run:    func(t *kernel.Thread) { t.Parallel(kernel.CeilDiv(lines, taskLines), task) },
	}
}

func (k *winograd) energies(t *kernel.Thread) []float32 {
	return raw.As[float32](t.Shared[k.energyOffset:])
}

// patchEnergies holds the energy of each pixel of a patch.
type patchEnergies [6][6]float32

// isEven reports whether Winograd's algorithm is accurate for the first height by width outputs of a square.
func (e *patchEnergies) isEven(height, width int) bool {
	var total float32
	for y := range e {
		total += (e[y][0] + e[y][1]) + (e[y][2] + e[y][3]) + (e[y][4] + e[y][5])
	}
	if !(leastEnergy < total && total <= math.MaxFloat32) {
		return false
	}
	least := total * leastShare
	// Every window holds one of the four middle pixels, and most patches need no closer look.
	middle := min(e[2][2], e[2][max(width-1, 2)], e[max(height-1, 2)][2], e[max(height-1, 2)][max(width-1, 2)])
	if middle >= least && e[1][1] >= least {
		return true
	}
	for y := range e {
		if total-slices.Max(e[y][:]) < least {
			return false
		}
	}
	for top := range height {
		for left := range width {
			var window float32
			for _, row := range e[top:][:3] {
				window += row[left] + row[left+1] + row[left+2]
			}
			if window < least {
				return false
			}
		}
	}
	return true
}

// directSquare computes a square again, for a panel of output channels, as plain sums of products.
func (k *winograd) directSquare(t *kernel.Thread, patch *micro.Patch, square, panel int) {
	defer t.Release(t.Mark())
	side, pixelBytes := k.side+2, k.inputs*f32
	var unused patchEnergies
	at := k.placeOf(square)
	k.findPixels(t, patch, &unused, at)
	pixels := t.Scratch(side * side * pixelBytes)
	for i, pixel := range patch.Pixels[:side*side] {
		copy(pixels[i*pixelBytes:], unsafe.Slice((*byte)(pixel), pixelBytes))
	}

	offsets := kernel.Scratch[int](t, 3)
	for y := range offsets {
		offsets[y] = y * side * pixelBytes
	}
	col, cols := panel*k.width, k.panelCols(panel)
	block := micro.Block{
		Rows: at.width, Cols: cols, Depth: 3 * k.inputs, RowOffsets: &k.rowOffsets[0], Segments: &offsets[0], SegmentCount: 3,
		B: k.weightsAt(t, panel, k.points), BStride: k.width * f32,
	}
	for y := range at.height {
		line := at.image*k.axes[0].out + at.top + y
		block.A = unsafe.Pointer(&pixels[y*side*pixelBytes])
		k.aim(t, &block.Result, line, at.left, at.width, col)
		k.set.Multiply.Run(&block)
		if !k.finisher.Direct() {
			k.finisher.Finish(t, block.Dst, line, at.left, at.width, col, cols)
		}
	}
}
