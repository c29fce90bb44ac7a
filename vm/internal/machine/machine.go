// Package machine runs plans.
//
// The machine has two kinds of register. A cell is eight bytes and holds one scalar,
// laid out as in a tensor, so that kernels read and write cells like any buffer.
// A base is a span of memory: the arena, the cells, an input, a result, a variable,
// a constant, or a window that an instruction has opened onto one of those. Every
// buffer is a fixed part of some base.
//
// Code is a flat list. Scalar instructions and jumps run in a loop of their own that
// calls nothing; everything else is a kernel.
package machine

import (
	"time"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

// The first bases. The external ones, which Run is given, follow them.
const (
	ArenaBase = iota
	CellBase
	FirstExternalBase
)

// CellSize is the size of a cell in bytes.
const CellSize = 8

// Code is a plan in the form that runs.
type Code struct {
	Instrs []Instr
	// Cells counts the cells, of which the first start as Literals.
	Cells    int
	Literals []uint64
	// Bases holds the constants, with gaps for the other bases.
	Bases [][]byte

	Calls   []Call
	Copies  []Copy
	Windows []Window
	Loops   []kernel.Loop
}

// Buffer is the bytes of a base from Start up to End.
type Buffer struct{ Base, Start, End int }

// Call is a kernel with its buffers.
type Call struct {
	Kernel  *kernel.Kernel
	In, Out []Buffer
	Shared  Buffer
}

// Copy is for buffers too small to be worth a kernel.
type Copy struct{ To, From Buffer }

// Window sets Base to the part of Onto that starts at the sum of the Terms.
type Window struct {
	Base  int
	Onto  Buffer
	Terms []Term
}

// Term is an integer cell, clamped to [0, Limit] and multiplied by Stride.
type Term struct {
	Index         Integer
	Limit, Stride int
}

// Integer says how to read a cell that holds an integer or a boolean.
type Integer struct {
	Cell int32
	// Unused counts the bits above its value.
	Unused uint8
	Signed bool
}

// Observer is told how long the code took from one instruction until the next that it is told of.
type Observer func(pc int, elapsed time.Duration)

// Run runs the code. It may be called from inside a kernel.
func (c *Code) Run(t *kernel.Thread, arena []byte, externals [][]byte, observe Observer) {
	mark := t.Mark()
	bases := t.Buffers(len(c.Bases))
	copy(bases, c.Bases)
	copy(bases[FirstExternalBase:], externals)
	bases[ArenaBase], bases[CellBase] = arena, t.Scratch((c.Cells+1)*CellSize)
	copy(bases[CellBase], raw.Bytes(c.Literals))

	for pc := 0; pc < len(c.Instrs)-1; {
		t.Poll()
		if observe == nil {
			pc = c.step(t, bases, pc)
			continue
		}
		start := time.Now()
		next := c.step(t, bases, pc)
		observe(pc, time.Since(start))
		pc = next
	}
	t.Release(mark)
}

func (c *Code) step(t *kernel.Thread, bases [][]byte, pc int) (next int) {
	cells := raw.Pointer(bases[CellBase])
	switch in := &c.Instrs[pc]; in.Op {
	case OpCall:
		c.Calls[in.Arg].run(t, bases)
	case OpCopy:
		copy(c.Copies[in.Arg].To.in(bases), c.Copies[in.Arg].From.in(bases))
	case OpWindow:
		w := &c.Windows[in.Arg]
		bases[w.Base] = w.Onto.in(bases)[w.offset(cells):]
	case OpLoop:
		c.Loops[in.Arg](unsafe.Add(cells, in.Dst), unsafe.Add(cells, in.A), unsafe.Add(cells, in.B), unsafe.Add(cells, in.C), 1)
	default:
		return c.scalars(bases, pc)
	}
	return pc + 1
}

func (b Buffer) in(bases [][]byte) []byte { return bases[b.Base][b.Start:b.End:b.End] }

func (c *Call) run(t *kernel.Thread, bases [][]byte) {
	mark := t.Mark()
	buffers := t.Buffers(len(c.In) + len(c.Out))
	t.In, t.Out, t.Shared = buffers[:len(c.In)], buffers[len(c.In):], c.Shared.in(bases)
	for i, b := range c.In {
		t.In[i] = b.in(bases)
	}
	for i, b := range c.Out {
		t.Out[i] = b.in(bases)
	}
	c.Kernel.Run(t)
	t.Release(mark)
}

func (w *Window) offset(cells unsafe.Pointer) int {
	offset := 0
	for _, term := range w.Terms {
		bits := get[uint64](cells, term.Index.Cell) << term.Index.Unused
		if !term.Index.Signed || int64(bits) > 0 {
			offset += int(min(bits>>term.Index.Unused, uint64(term.Limit))) * term.Stride
		}
	}
	return offset
}
