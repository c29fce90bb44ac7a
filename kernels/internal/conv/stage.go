package conv

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/gemm"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/tensor"
)

// stageBytes is the size of a task of a stage.
const stageBytes = 32 << 10

// A placement is an axis of a dense copy. Of its size places, those at first,
// first+step, ... hold n elements of the source, and the others are zero.
type placement struct{ size, first, step, n, stride int }

func whole(size, stride int) placement { return placement{size, 0, 1, size, stride} }

// A stage makes a dense copy of an operand, in another type, a line at a time.
type stage struct {
	from gemm.Operand
	// strides and size describe the copy, which is followed by room to read a whole vector.
	strides []int
	size    int

	outer                          []placement // the axes that number the lines
	lines, taskLines               int
	lineLen, lineBytes, lineOffset int
	holes                          bool
	line                           *strided.Copy // nil if there is nothing to copy
	convert                        kernel.Loop
}

func newStage(isa kernel.ISA, from gemm.Operand, to tensor.DType, axes []placement) *stage {
	s := &stage{from: from, strides: make([]int, len(axes)), convert: gemm.Converter(isa, to, from.DType)}
	elements, split, long := 1, len(axes), 0
	for i, a := range slices.Backward(axes) {
		s.strides[i] = elements
		if a.size > ir.MaxElements/to.Size()/elements {
			s.size = ir.MaxElements // no machine grants this, so the stage never runs
			return s
		}
		if elements *= a.size; split == i+1 && (long < 2 || elements*to.Size() <= stageBytes) {
			split, s.lineLen = i, elements
			long += min(a.size-1, 1)
		}
	}
	s.size, s.outer, s.lines = raw.RoundUp(elements*to.Size())+micro.GroupBytes, axes[:split], elements/s.lineLen
	s.lineBytes = s.lineLen * to.Size()
	s.taskLines = kernel.CeilDiv(stageBytes, s.lineBytes)
	var shape, dstStrides, srcStrides []int
	for i, a := range axes[split:] {
		stride := s.strides[split+i]
		shape, dstStrides, srcStrides = append(shape, a.n), append(dstStrides, a.step*stride), append(srcStrides, a.stride)
		s.lineOffset += a.first * stride
		s.holes = s.holes || a.n < a.size
	}
	if !slices.Contains(shape, 0) {
		s.line = strided.New(isa, from.DType.Size(), shape, dstStrides, srcStrides)
	}
	return s
}

func (s *stage) tasks() int { return kernel.CeilDiv(s.lines, s.taskLines) }

// toShared returns the kernel that puts the copy at an offset in Thread.Shared.
func (s *stage) toShared(offset int) kernel.Kernel {
	task := func(t *kernel.Thread, i int) { s.task(t, t.Shared[offset:], t.In[s.from.Buffer], i) }
	return kernel.Kernel{Shared: offset + s.size, Run: func(t *kernel.Thread) { t.Parallel(s.tasks(), task) }}
}

// toForm returns the kernel that asks for the copy of a constant in its place.
func (s *stage) toForm(to tensor.DType, axes []placement) kernel.Kernel {
	key := gemm.NewFormKey("staged").With(int(s.from.DType), int(to), s.from.Offset)
	for _, a := range axes {
		key = key.With(a.size, a.first, a.step, a.n, a.stride)
	}
	pack := func(t *kernel.Thread, dst, src []byte) {
		t.Parallel(s.tasks(), func(t *kernel.Thread, i int) { s.task(t, dst, src, i) })
	}
	return kernel.Kernel{Forms: []kernel.Form{{Input: s.from.Buffer, Layout: string(key), Size: s.size, Pack: pack}}}
}

func (s *stage) task(t *kernel.Thread, dst, src []byte, i int) {
	var unconverted []byte
	if s.convert != nil {
		unconverted = t.Scratch(s.lineLen * s.from.DType.Size())
	}
	for line := i * s.taskLines; line < min((i+1)*s.taskLines, s.lines); line++ {
		to := dst[line*s.lineBytes:][:s.lineBytes]
		offset, ok := s.source(line)
		switch {
		case !ok:
			clear(to)
		case s.convert == nil:
			s.copyLine(to, s.from.In(src, offset))
		default:
			s.copyLine(unconverted, s.from.In(src, offset))
			s.convert(raw.Pointer(to), raw.Pointer(unconverted), nil, nil, s.lineLen)
			if s.holes && s.from.DType == tensor.F8E8M0FNU {
				s.clearHoles(t, to, unconverted, s.from.In(src, offset))
			}
		}
	}
}

// clearHoles is for the one type in which zero bits are not 0. The holes of a line are what a copy over other bits leaves different.
func (s *stage) clearHoles(t *kernel.Thread, converted, overZeros []byte, src unsafe.Pointer) {
	defer t.Release(t.Mark())
	overOnes, size := t.Scratch(s.lineLen), s.lineBytes/s.lineLen
	strided.Fill(overOnes, []byte{0xff})
	s.line.Run(unsafe.Pointer(&overOnes[s.lineOffset]), src)
	for i := range s.lineLen {
		if overOnes[i] != overZeros[i] {
			clear(converted[i*size:][:size])
		}
	}
}

// source returns the offset of a line in the source, if it is not all zeros.
func (s *stage) source(line int) (offset int, ok bool) {
	for _, a := range slices.Backward(s.outer) {
		place := line%a.size - a.first
		if place < 0 || place%a.step != 0 || place/a.step >= a.n {
			return 0, false
		}
		offset += place / a.step * a.stride
		line /= a.size
	}
	return offset, s.line != nil
}

func (s *stage) copyLine(dst []byte, src unsafe.Pointer) {
	if s.holes {
		clear(dst)
	}
	s.line.Run(unsafe.Pointer(&dst[s.lineOffset*s.from.DType.Size()]), src)
}

// placements returns the spatial axes of a copy of x that holds just what the
// windows cover, padding included, and moves x to the first element in it.
func (c *convolution) placements() []placement {
	placed := make([]placement, len(c.axes))
	for i, a := range c.axes {
		skipped := every(a.spacing, a.low, 0)
		first := a.low + skipped*a.spacing
		n := max(min(a.in-skipped, every(a.spacing, first, a.extent())), 0)
		placed[i] = placement{a.extent(), first, a.spacing, n, a.xStride}
		c.x.Offset += skipped * a.xStride
	}
	return placed
}

// readFrom makes the convolution read a padded copy in Thread.Shared, whose spatial axes start at an index.
func (c *convolution) readFrom(s *stage, dtype tensor.DType, spatial int) kernel.Kernel {
	c.x, c.xBatch, c.axes = gemm.Operand{DType: dtype, Buffer: gemm.InShared}, s.strides[spatial-1], slices.Clone(c.axes)
	for i := range c.axes {
		a := &c.axes[i]
		a.in, a.low, a.spacing, a.xStride = a.extent(), 0, 1, s.strides[spatial+i]
	}
	return s.toShared(0)
}

// pad returns the kernel that copies x with its padding, each group apart, and makes the convolution read the copy.
func (c *convolution) pad() kernel.Kernel {
	dtype := c.x.DType
	if c.sum.IsFloat() {
		dtype = c.sum
	}
	axes := slices.Concat([]placement{whole(c.groups, c.xGroup), whole(c.batch, c.xBatch)}, c.placements(), []placement{whole(c.inputs, c.xInput)})
	s := newStage(c.env.ISA, c.x, dtype, axes)
	c.xGroup, c.xInput = s.strides[0], 1
	return c.readFrom(s, dtype, 2)
}
