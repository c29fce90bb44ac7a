// Package strided copies elements between strided views. Broadcasts, slices,
// transposes, reversals and fills are all such copies.
//
// Elements have 1, 2, 4, 8 or 16 bytes. Strides count elements, and may be zero
// or negative. Pointers address the element whose indices are all 0. The two
// sides do not overlap, and no bounds are checked.
package strided

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

// partSize is the bytes in a part of a copy: a few microseconds of work.
const partSize = 16 << 10

// Copy is a planned copy of a fixed shape. It is safe for concurrent use.
type Copy struct {
	// axes has at least two entries. The block runs over the last two.
	axes  []axis
	block Block
	// adjacent is the size in bytes of a copy that is a single move, or else 0.
	adjacent int
	parts    int
}

type axis struct {
	count int
	step
	// A part takes chunk indices of this axis, and one of the partsWithin that the later axes make.
	chunk, partsWithin int
}

// New plans the copy of a tensor of the given shape, whose elements have size bytes.
func New(isa kernel.ISA, size int, shape, dstStrides, srcStrides []int) *Copy {
	axes := fewestAxes(size, shape, dstStrides, srcStrides)
	c := &Copy{}
	last := axes[len(axes)-1]
	switch width := last.count * size; {
	case last.step != step{size, size}:
	case len(axes) == 1:
		c.adjacent = width
	case isElementSize(width):
		axes, size = axes[:len(axes)-1], width
	}
	if len(axes) == 1 {
		axes = slices.Insert(axes, 0, axis{count: 1})
	}
	transposed := pairWithSource(axes)
	c.axes, c.block = axes, newBlock(isa, size, axes[len(axes)-2].step, axes[len(axes)-1].step)
	c.divide(size, transposed)
	return c
}

// fewestAxes returns at least one axis. They come in the destination's order.
func fewestAxes(size int, shape, dstStrides, srcStrides []int) []axis {
	if slices.Contains(shape, 0) {
		return []axis{{}}
	}
	merged := kernel.AppendAxes(make([]kernel.Axis, 0, 8), shape)
	slices.SortStableFunc(merged, func(a, b kernel.Axis) int {
		return cmp.Compare(abs(dstStrides[b.ID]), abs(dstStrides[a.ID]))
	})
	merged = kernel.MergeAxes(merged, dstStrides, srcStrides)
	axes := make([]axis, 0, max(len(merged), 2))
	if len(merged) == 0 {
		return append(axes, axis{count: 1, step: step{size, size}})
	}
	for _, a := range merged {
		axes = append(axes, axis{count: a.Size, step: step{dstStrides[a.ID], srcStrides[a.ID]}.times(size)})
	}
	return axes
}

// pairWithSource reports whether the source is densest along an axis other than
// the last, and if so makes it the last but one, so that blocks use whole cache lines of both sides.
func pairWithSource(axes []axis) bool {
	last := len(axes) - 1
	densest := last
	for i, a := range axes {
		if a.src != 0 && abs(a.src) < abs(axes[densest].src) {
			densest = i
		}
	}
	if densest == last {
		return false
	}
	moved := axes[densest]
	copy(axes[densest:], axes[densest+1:last])
	axes[last-1] = moved
	return true
}

// divide cuts the axes into chunks from the inside out, so that those outside a cut axis go index by index.
func (c *Copy) divide(size int, transposed bool) {
	c.parts = 1
	room, last, side := partSize/size, len(c.axes)-1, tileSide/size
	for i := last; i >= 0; i-- {
		a, limit := &c.axes[i], room
		if transposed && i == last {
			limit /= min(side, c.axes[i-1].count) // leave room for whole tiles
		}
		if transposed && i >= last-1 {
			limit = (limit + side - 1) / side * side
		}
		a.chunk, a.partsWithin = max(min(a.count, limit), 1), c.parts
		c.parts *= (a.count + a.chunk - 1) / a.chunk
		if room = max(room/a.chunk, 1); c.parts > 1 && i < last {
			room = 1
		}
	}
}

// Run does the whole copy.
func (c *Copy) Run(dst, src unsafe.Pointer) {
	if c.adjacent > 0 {
		Move(dst, src, c.adjacent)
	} else {
		c.run(dst, src, c.axes)
	}
}

func (c *Copy) run(dst, src unsafe.Pointer, axes []axis) {
	a := &axes[0]
	if len(axes) == 2 {
		c.block(dst, src, a.count, axes[1].count)
		return
	}
	for i := range a.count {
		c.run(unsafe.Add(dst, i*a.dst), unsafe.Add(src, i*a.src), axes[1:])
	}
}

// Parts returns the number of pieces, each a fair task for a thread, that the copy divides into.
func (c *Copy) Parts() int { return c.parts }

// Part does piece i of the copy.
func (c *Copy) Part(dst, src unsafe.Pointer, i int) {
	for k := range c.axes {
		a := &c.axes[k]
		var count int
		dst, src, count, i = a.enter(dst, src, i)
		switch {
		case k == len(c.axes)-2:
			dst, src, cols, _ := c.axes[k+1].enter(dst, src, i)
			c.block(dst, src, count, cols)
			return
		case a.partsWithin == 1:
			for j := range count {
				c.run(unsafe.Add(dst, j*a.dst), unsafe.Add(src, j*a.src), c.axes[k+1:])
			}
			return
		}
	}
}

// enter moves to the chunk of the axis that part i takes.
func (a *axis) enter(dst, src unsafe.Pointer, i int) (_, _ unsafe.Pointer, count, within int) {
	first := i / a.partsWithin * a.chunk
	return unsafe.Add(dst, first*a.dst), unsafe.Add(src, first*a.src), min(a.chunk, a.count-first), i % a.partsWithin
}

// Locator finds the two sides of a copy among a thread's buffers.
type Locator func(t *kernel.Thread) (dst, src unsafe.Pointer)

// Parallel returns a function that does the whole copy on all of a call's threads.
func (c *Copy) Parallel(locate Locator) func(*kernel.Thread) {
	switch c.parts {
	case 0:
		return func(*kernel.Thread) {}
	case 1, 2:
		return func(t *kernel.Thread) { c.Run(locate(t)) }
	}
	task := func(t *kernel.Thread, i int) {
		dst, src := locate(t)
		c.Part(dst, src, i)
	}
	return func(t *kernel.Thread) { t.Parallel(c.parts, task) }
}

// Bind returns the kernel that copies a view of an input to a view of an output.
func Bind(env *kernel.Env, size int, shape []int, dst, src kernel.View) kernel.Kernel {
	locate := func(t *kernel.Thread) (_, _ unsafe.Pointer) {
		return At(t.Out[dst.Buffer], dst.Offset*size), At(t.In[src.Buffer], src.Offset*size)
	}
	return kernel.Kernel{Name: "copy", Run: New(env.ISA, size, shape, dst.Strides, src.Strides).Parallel(locate)}
}

// At returns the address of a buffer's byte.
func At(buffer []byte, offset int) unsafe.Pointer { return unsafe.Add(raw.Pointer(buffer), offset) }

// GCD returns the longest step of which two strides, which are not negative, are both multiples.
func GCD(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
