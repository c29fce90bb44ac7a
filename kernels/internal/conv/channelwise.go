package conv

import (
	"slices"
	"strconv"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/gemm"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/tensor"
)

const (
	// pieceBytes bounds the outputs that are summed before the epilogue takes them.
	pieceBytes = 64 << 10
	// mostTaps bounds the list of taps, which is in scratch memory.
	mostTaps = 1 << 20
	// taskProducts is the least work that makes a task.
	taskProducts = 1 << 17
)

// suitsChannelwise reports whether a group has too few outputs to fill a vector, and the groups together have more.
func (c *convolution) suitsChannelwise() bool {
	thin := c.outputs == 1 || c.inputs == 1 && c.outputs < channelUnit
	return thin && (c.groups >= 3 && c.groups*c.outputs >= 6 || c.fillsVectorsWithPixels()) && c.taps() <= mostTaps
}

// fillsVectorsWithPixels reports whether there are few channels, as of an image's
// colours, and each tap of adjacent outputs is on adjacent elements.
func (c *convolution) fillsVectorsWithPixels() bool {
	last, channels := c.axes[len(c.axes)-1], c.groups*c.outputs
	interleaved := channels == 1 || c.groups > 1 && c.xGroup == 1
	return c.inputs == 1 && channels < channelUnit && interleaved && last.stride == 1 && last.out >= 4*channelUnit
}

// channelwise is a convolution with a lane for each output channel. It reads x
// and w as [..., inputs, groups, outputs], and leaves out the taps that meet padding.
type channelwise struct {
	convolution
	lanes    int
	multiply micro.Routine
	finisher *gemm.Finisher
	channels int
	// run is the number of pixels that a row of a block takes. The weights are repeated that often.
	run   int
	sizes tap // of an element
	// Each line of output pixels is cut into pieces of so many.
	piecePixels, linePieces int
	pieces, taskPieces      int
	// From edge on, the windows of a line reach past the input.
	edge int
}

func (c convolution) channelwise() kernel.Kernel {
	k := &channelwise{convolution: c, channels: c.groups * c.outputs}
	if k.run = 1; c.fillsVectorsWithPixels() {
		k.run = 2 * channelUnit
	}
	read := c.x.DType
	if micro.Lookup(c.env.ISA, read, c.sum).Channelwise[read] == nil {
		read = c.sum
	}
	set := micro.Lookup(c.env.ISA, read, c.sum)
	k.lanes, k.multiply, k.sizes = set.Lanes, set.Channelwise[read], tap{read.Size(), c.sum.Size()}
	k.finisher = gemm.NewFinisher(c.env, c.epilogue, c.sum, c.lines(), k.run == 1)
	k.finisher.Bind(k.channels)
	input := k.arrangeInput(read)
	weights := k.arrangeWeights(input.Shared)

	last := k.axes[len(k.axes)-1]
	k.edge = every(last.stride, (last.taps-1)*last.dilation-last.low, last.in)
	k.piecePixels = min(max(pieceBytes/(k.channels*c.sum.Size()), 4), last.out)
	k.linePieces = kernel.CeilDiv(last.out, k.piecePixels)
	k.pieces = ir.Product(c.epilogue.Shape[:len(c.axes)]) * k.linePieces
	k.taskPieces = kernel.CeilDiv(kernel.CeilDiv(taskProducts, c.taps()), k.piecePixels*k.channels)
	tasks, task := kernel.CeilDiv(k.pieces, k.taskPieces), k.task
	name := "channelwise conv, " + strconv.Itoa(c.taps()) + " taps of " + strconv.Itoa(k.channels) + " channels"
	return sequence(name, input, weights, kernel.Kernel{Forms: k.finisher.Forms(), Run: func(t *kernel.Thread) { t.Parallel(tasks, task) }})
}

// usable reports whether an operand whose channels have that stride can be read where it lies.
func (k *channelwise) usable(stride int) bool {
	return stride == 1 && (k.channels%k.lanes == 0 || k.sizes.x == k.sizes.w)
}

// arrangeInput returns the kernel, if any is needed, that copies x.
func (k *channelwise) arrangeInput(dtype tensor.DType) kernel.Kernel {
	k.axes = slices.Clone(k.axes)
	adjacent := k.run == 1 || k.axes[len(k.axes)-1].xStride == k.channels
	hasUsableStride := k.usable(k.xGroup) || k.channels == 1 && k.usable(1)
	isSpacedOrEmpty := slices.ContainsFunc(k.axes, func(a axis) bool { return a.spacing > 1 || a.in == 0 })
	isLaidOut := hasUsableStride && adjacent && !isSpacedOrEmpty
	if k.x.DType == dtype && k.outputs == 1 && isLaidOut {
		return kernel.Kernel{}
	}
	axes := []placement{whole(k.batch, k.xBatch)}
	for i := range k.axes {
		a := &k.axes[i]
		axes = append(axes, placement{max((a.in-1)*a.spacing+1, 1), 0, a.spacing, a.in, a.xStride})
		a.in, a.spacing = max((a.in-1)*a.spacing+1, 0), 1
	}
	s := newStage(k.env.ISA, k.x, dtype, append(axes, whole(k.inputs, k.xInput), whole(k.groups, k.xGroup), whole(k.outputs, 0)))
	k.x, k.xBatch, k.xInput = gemm.Operand{DType: dtype, Buffer: gemm.InShared}, s.strides[0], k.channels
	for i := range k.axes {
		k.axes[i].xStride = s.strides[i+1]
	}
	return s.toShared(0)
}

// arrangeWeights returns the kernel, if any is needed, that copies w: once, or to an offset in Thread.Shared.
func (k *channelwise) arrangeWeights(offset int) kernel.Kernel {
	if k.w.DType == k.sum && k.usable(k.wOutput) && k.run == 1 {
		return kernel.Kernel{}
	}
	var axes []placement
	for _, a := range k.axes {
		axes = append(axes, whole(a.taps, a.wStride))
	}
	axes = append(axes, whole(k.inputs, k.wInput), whole(k.run, 0), whole(k.channels, k.wOutput))
	s := newStage(k.env.ISA, k.w, k.sum, axes)
	k.wInput = k.run * k.channels
	for i := range k.axes {
		k.axes[i].wStride = s.strides[i]
	}
	if k.w.Constant {
		k.w = gemm.Operand{DType: k.sum, Buffer: k.w.Buffer}
		return s.toForm(k.sum, axes)
	}
	k.w = gemm.Operand{DType: k.sum, Buffer: gemm.InShared, Offset: offset / k.sum.Size()}
	return s.toShared(offset)
}

// meeting returns the range of taps of an output that meet the input.
func (a *axis) meeting(out int) (first, end int) {
	start := out*a.stride - a.low
	if start >= 0 && start+(a.taps-1)*a.dilation < a.in {
		return 0, a.taps
	}
	end = min(every(a.dilation, start, a.in), a.taps)
	return min(every(a.dilation, start, 0), end), end
}

// A tap is an offset into x and one into w, in bytes.
type tap struct{ x, w int }

// repeated lists count taps, a step apart, for each tap of src, which dst may overwrite.
func repeated(dst, src []tap, first, step tap, count int) []tap {
	dst = dst[:len(src)*count]
	for i := len(src) - 1; i >= 0; i-- {
		at := tap{src[i].x + first.x, src[i].w + first.w}
		for j := range count {
			dst[i*count+j] = tap{at.x + j*step.x, at.w + j*step.w}
		}
	}
	return dst
}

// along repeats taps for those in a range along an axis, at an output.
func (a *axis) along(dst, src []tap, out, first, end int, size tap) []tap {
	start := tap{(out*a.stride + first*a.dilation - a.low) * a.xStride * size.x, first * a.wStride * size.w}
	return repeated(dst, src, start, tap{a.dilation * a.xStride * size.x, a.wStride * size.w}, end-first)
}

// lineTaps lists the taps of a line along every axis but the last.
func (k *channelwise) lineTaps(taps []tap, outs []int, line int) []tap {
	for i := len(outs) - 1; i >= 0; i-- {
		line, outs[i] = line/k.axes[i].out, line%k.axes[i].out
	}
	taps = append(taps[:0], tap{x: line * k.xBatch * k.sizes.x})
	for i, out := range outs {
		first, end := k.axes[i].meeting(out)
		taps = k.axes[i].along(taps, taps, out, first, end, k.sizes)
	}
	return taps
}

func (k *channelwise) task(t *kernel.Thread, i int) {
	size, last, room := k.sum.Size(), &k.axes[len(k.axes)-1], k.taps()
	lists := raw.As[tap](raw.Bytes(gemm.Ints(t, 2*(room+room/k.inputs/last.taps))))
	outs := gemm.Ints(t, len(k.axes)-1)
	block := micro.Block{
		Cols: k.channels, A: k.x.At(t, 0), AStride: last.stride * last.xStride * k.sizes.x,
		B: k.w.At(t, 0), Segments: &lists[0].x,
	}
	var sums unsafe.Pointer
	if !k.finisher.Direct() {
		sums, block.DstStride = raw.Pointer(t.Scratch(k.piecePixels*k.channels*size)), k.channels*size
	}
	for piece := i * k.taskPieces; piece < min((i+1)*k.taskPieces, k.pieces); piece++ {
		line, first := piece/k.linePieces, piece%k.linePieces*k.piecePixels
		outer, end := k.lineTaps(lists[room:], outs, line), min(first+k.piecePixels, last.out)
		// Pixels whose windows lie wholly inside share their taps. The others go one by one.
		for pixel := first; pixel < end; pixel += block.Rows {
			t.Poll()
			firstTap, endTap := last.meeting(pixel)
			taps := last.along(lists, outer, pixel, firstTap, endTap, k.sizes)
			if k.inputs > 1 {
				taps = repeated(taps, taps, tap{}, tap{k.xInput * k.sizes.x, k.wInput * size}, k.inputs)
			}
			if block.Rows, block.SegmentCount = 1, len(taps); endTap-firstTap == last.taps {
				block.Rows = min(k.edge, end) - pixel
			}
			if sums != nil {
				block.Dst = unsafe.Add(sums, (pixel-first)*block.DstStride)
			} else {
				k.finisher.Output(t, &block.Result, line, pixel, 0)
			}
			k.finisher.Fuse(t, &block.Result, line, pixel, 0)
			if k.run > 1 {
				k.multiplyRuns(block)
			} else {
				k.multiply.Run(&block)
			}
		}
		k.finisher.Finish(t, sums, line, first, end-first, 0, k.channels)
	}
}

// multiplyRuns takes a block of adjacent pixels as fewer and longer rows.
func (k *channelwise) multiplyRuns(b micro.Block) {
	runs, rest := b.Rows/k.run, b.Rows%k.run
	b.AStride *= k.run
	b.DstStride *= k.run
	if b.Rows, b.Cols = runs, k.run*k.channels; runs > 0 {
		k.multiply.Run(&b)
	}
	if b.Rows, b.Cols = 1, rest*k.channels; rest > 0 {
		b.A = unsafe.Add(b.A, runs*b.AStride)
		b.Dst = unsafe.Add(b.Dst, runs*b.DstStride)
		k.multiply.Run(&b)
	}
}
