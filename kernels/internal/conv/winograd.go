package conv

import (
	"fmt"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/pool"
	"github.com/amber/amber/kernels/internal/gemm"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/tensor"
)

const (
	f32 = 4 // bytes
	// channelUnit is the number of channels that fills whole vectors on every CPU.
	channelUnit = micro.GroupBytes / f32
	// mostChannels bounds the scratch memory of a task.
	mostChannels = 4096
	// pointBytes bounds the transformed input of a task, so that it stays in L2.
	pointBytes = 320 << 10
)

// winogradSide returns the side of the squares of outputs that Winograd's
// algorithm should compute at once, or 0 if it would not pay. Its kernels are
// larger, so it must save more time in multiplying than it loses in reading them.
func (c *convolution) winogradSide() int {
	if c.sum != tensor.F32 || c.groups > 1 || len(c.axes) != 2 {
		return 0
	}
	if c.inputs%channelUnit != 0 || c.outputs%channelUnit != 0 || max(c.inputs, c.outputs) > mostChannels {
		return 0
	}
	for _, a := range c.axes {
		if a.taps != 3 || a.stride != 1 || a.dilation != 1 || a.spacing != 1 || a.in == 0 {
			return 0
		}
	}
	// Cycles of a nominal CPU, and the share of the direct time that must be beaten.
	const perProduct, perWeight, perPoint, margin = 1. / 32, 0.8, 0.3, 0.8
	weights, channels := float64(c.inputs*c.outputs), float64(c.inputs+c.outputs)
	images := float64(max(c.staticBatch, 1)) // one, if the batch may change
	best, least := 0, margin*9*weights*max(images*float64(c.squaresPerImage(1))*perProduct, perWeight)
	for _, side := range []int{2, 4} {
		points, squares := float64((side+2)*(side+2)), images*float64(c.squaresPerImage(side))
		perWeightPoint := max(float64(squares*perProduct), perWeight)
		if cycles := float64(points*weights*perWeightPoint) + float64(points*squares*channels*perPoint); cycles < least {
			best, least = side, cycles
		}
	}
	return best
}

// squaresPerImage counts the squares of that side which cover one output image.
func (c *convolution) squaresPerImage(side int) int {
	return kernel.CeilDiv(c.axes[0].out, side) * kernel.CeilDiv(c.axes[1].out, side)
}

func (c *convolution) squares(side int) int { return c.batch * c.squaresPerImage(side) }

// winograd is a 3x3 convolution by Winograd's algorithm. A task spreads some
// squares of the input into points. Then, for each panel of output channels, it
// multiplies at every point, and gathers the sums into pixels.
type winograd struct {
	convolution
	set            *micro.Set
	spread, gather micro.Transform
	finisher       *gemm.Finisher

	side, points int
	// A band is a row of squares. There are so many squares across it, and bands down an image.
	across, down int
	// weights is the transformed kernel: a form if it is constant, and else in Thread.Shared.
	weights       gemm.Operand
	width, panels int
	zeros         []byte
	rowOffsets    []int
	energyOffset  int

	taskSquares, squareTasks, taskPanels int
}

func (c convolution) winograd(side int) kernel.Kernel {
	var input kernel.Kernel
	if c.x.DType != tensor.F32 || c.xInput != 1 {
		input = c.pad()
	}
	k := &winograd{
		convolution: c, set: micro.Lookup(c.env.ISA, c.sum, c.sum), finisher: gemm.NewFinisher(c.env, c.epilogue, c.sum, c.lines(), true),
		side: side, points: (side + 2) * (side + 2), across: kernel.CeilDiv(c.axes[1].out, side), down: kernel.CeilDiv(c.axes[0].out, side),
		zeros: raw.Alloc(c.inputs * f32),
	}
	k.spread, k.gather = k.set.Winograd(side)
	k.width = gemm.RoundUp(kernel.CeilDiv(c.outputs, kernel.CeilDiv(c.outputs, k.set.Width)), k.set.Lanes)
	k.panels = kernel.CeilDiv(c.outputs, k.width)
	k.divide(pool.Cores())
	if k.finisher.Direct() {
		k.finisher.Bind(k.taskPanels * k.width)
	} else {
		k.finisher.Bind(k.width)
	}
	for i := range max(k.taskSquares, side) {
		k.rowOffsets = append(k.rowOffsets, i*c.inputs*f32)
	}
	tasks, task := k.squareTasks*kernel.CeilDiv(k.panels, k.taskPanels), k.task
	name := fmt.Sprintf("winograd conv, %d squares of %dx%[2]d, %d to %d channels", c.squares(side), side, c.inputs, c.outputs)
	measure := k.measurePixels(input.Shared)
	return sequence(name, input, measure, k.transformKernel(measure.Shared), kernel.Kernel{Run: func(t *kernel.Thread) { t.Parallel(tasks, task) }})
}

// divide cuts the work into tasks. Each cut across the squares reads the weights again, and each cut across the panels spreads the input again.
func (k *winograd) divide(threads int) {
	const fewestSquares = 4 * micro.TileRows // that hide the time of fetching weights
	squares := k.squares(k.side)
	limit := max(pointBytes/(k.points*k.inputs*f32), fewestSquares)
	k.squareTasks = max((squares+limit/2)/limit, 1)
	if k.squareTasks >= threads {
		k.squareTasks = gemm.RoundUp(k.squareTasks, threads)
	}
	k.taskSquares = kernel.CeilDiv(squares, k.squareTasks)
	k.squareTasks = kernel.CeilDiv(squares, k.taskSquares)
	k.taskPanels = kernel.CeilDiv(k.panels, kernel.CeilDiv(threads, k.squareTasks))
}

func (k *winograd) panelCols(panel int) int { return min(k.width, k.outputs-panel*k.width) }

// A grid holds, for each point, a row of channels for each square of a task.
type grid struct {
	first                     unsafe.Pointer
	pointStride, squareStride int
}

func (k *winograd) newGrid(t *kernel.Thread, squares, channels int) grid {
	stride := gemm.OddLines(squares * channels * f32)
	return grid{raw.Pointer(t.Scratch(k.points * stride)), stride, channels * f32}
}

func (k *winograd) task(t *kernel.Thread, i int) {
	first, firstPanel := i%k.squareTasks*k.taskSquares, i/k.squareTasks*k.taskPanels
	n := min(k.taskSquares, k.squares(k.side)-first)
	inputs, sums := k.newGrid(t, n, k.inputs), k.newGrid(t, n, k.width)
	patch := micro.Patch{Spill: raw.Pointer(t.Scratch(micro.SpillBytes))}
	uneven := k.spreadSquares(t, &patch, inputs, first, n)

	block := micro.Block{Rows: n, Depth: k.inputs, RowOffsets: &k.rowOffsets[0], Segments: &k.rowOffsets[0], SegmentCount: 1, BStride: k.width * f32}
	block.AheadStep = min(kernel.CeilDiv(4*block.BStride, kernel.CeilDiv(n, micro.TileRows)), raw.CacheLine)
	for panel := firstPanel; panel < min(firstPanel+k.taskPanels, k.panels); panel++ {
		block.Cols = k.panelCols(panel)
		for point := range k.points {
			t.Poll()
			block.A = unsafe.Add(inputs.first, point*inputs.pointStride)
			block.B = k.weightsAt(t, panel, point)
			block.Dst, block.DstStride = unsafe.Add(sums.first, point*sums.pointStride), sums.squareStride
			block.Ahead = uintptr(block.B) + uintptr(k.panelBytes())
			k.set.Multiply.Run(&block)
		}
		patch.Cols, patch.PointStride = block.Cols, sums.pointStride
		for done := 0; done < n; {
			band, left := (first+done)/k.across, (first+done)%k.across
			run := min(n-done, k.across-left)
			patch.Points = unsafe.Add(sums.first, done*sums.squareStride)
			k.gatherSquares(t, &patch, band, left, run, panel*k.width)
			done += run
		}
		for _, square := range uneven {
			k.directSquare(t, &patch, square, panel)
		}
	}
	// Sums that are in the output wait for all the panels, which makes their rows longer.
	col := firstPanel * k.width
	for done := 0; done < n && k.finisher.Direct(); {
		at, run := k.placeOf(first+done), min(n-done, k.across-(first+done)%k.across)
		for y := range at.height {
			line, width := at.image*k.axes[0].out+at.top+y, min(run*k.side, k.axes[1].out-at.left)
			k.finisher.Finish(t, nil, line, at.left, width, col, min(k.taskPanels*k.width, k.outputs-col))
		}
		done += run
	}
}

// A place is the part of the output that a square covers.
type place struct{ image, top, left, height, width int }

func (k *winograd) placeOf(square int) place {
	band := square / k.across
	top, left := band%k.down*k.side, square%k.across*k.side
	return place{band / k.down, top, left, min(k.side, k.axes[0].out-top), min(k.side, k.axes[1].out-left)}
}

// findPixels points a patch at what the windows of a square cover, and at zeros elsewhere.
func (k *winograd) findPixels(t *kernel.Thread, patch *micro.Patch, e *patchEnergies, at place) {
	rows, cols, side := &k.axes[0], &k.axes[1], k.side+2
	top, left := at.top-rows.low, at.left-cols.low
	firstY, endY := max(-top, 0), min(at.height+2, rows.in-top)
	firstX, endX := max(-left, 0), min(at.width+2, cols.in-left)
	if (endY-firstY)*(endX-firstX) < side*side || endY < firstY {
		*e = patchEnergies{}
		for i := range side * side {
			patch.Pixels[i] = raw.Pointer(k.zeros)
		}
	}
	x, energies := k.x.At(t, 0), k.energies(t)
	for y := firstY; y < endY; y++ {
		offset, pixel := at.image*k.xBatch+(top+y)*rows.xStride+left*cols.xStride, (at.image*rows.in+top+y)*cols.in+left
		for j := firstX; j < endX; j++ {
			patch.Pixels[y*side+j] = unsafe.Add(x, (offset+j*cols.xStride)*f32)
			e[y][j] = energies[pixel+j]
		}
	}
}

// spreadSquares returns those of the squares that must be computed directly.
func (k *winograd) spreadSquares(t *kernel.Thread, patch *micro.Patch, to grid, first, n int) (uneven []int) {
	uneven = kernel.Scratch[int](t, n)[:0]
	patch.Cols, patch.PointStride = k.inputs, to.pointStride
	var energies patchEnergies
	for i := range n {
		at := k.placeOf(first + i)
		k.findPixels(t, patch, &energies, at)
		if !energies.isEven(at.height, at.width) {
			uneven = append(uneven, first+i)
		}
		patch.Points = unsafe.Add(to.first, i*to.squareStride)
		k.spread.Run(patch)
	}
	return uneven
}

// aim points r at some pixels of a line: in the output, or in scratch memory if the finisher has more to do.
func (k *winograd) aim(t *kernel.Thread, r *micro.Result, line, left, width, col int) {
	if k.finisher.Direct() {
		k.finisher.Output(t, r, line, left, col)
	} else {
		r.Dst, r.DstStride = raw.Pointer(t.Scratch(width*k.width*f32)), k.width*f32
	}
	k.finisher.Fuse(t, r, line, left, col)
}

// gatherSquares finishes n adjacent squares of a band, for the channels from col on.
func (k *winograd) gatherSquares(t *kernel.Thread, patch *micro.Patch, band, square, n, col int) {
	defer t.Release(t.Mark())
	top, left := band%k.down*k.side, square*k.side
	line, height, width := band/k.down*k.axes[0].out+top, min(k.side, k.axes[0].out-top), min(n*k.side, k.axes[1].out-left)
	var lines [4]micro.Result
	for y := range lines[:height] {
		k.aim(t, &lines[y], line+y, left, width, col)
	}
	// Pixels beyond the edge of the output go nowhere.
	nowhere, points := raw.Pointer(t.Scratch(patch.Cols*f32)), patch.Points
	patch.Result = lines[0]
	for i := range n {
		for y := range k.side {
			for j := range k.side {
				pixel, addend, r := nowhere, lines[0].Addend, &lines[y]
				if x := i*k.side + j; y < height && x < width {
					pixel, addend = unsafe.Add(r.Dst, x*r.DstStride), unsafe.Add(r.Addend, x*r.AddendStride)
				}
				patch.Pixels[y*k.side+j], patch.Addends[y*k.side+j] = pixel, addend
			}
		}
		patch.Points = unsafe.Add(points, i*k.width*f32)
		k.gather.Run(patch)
	}
	for y := 0; y < height && !k.finisher.Direct(); y++ {
		k.finisher.Finish(t, lines[y].Dst, line+y, left, width, col, patch.Cols)
	}
}
