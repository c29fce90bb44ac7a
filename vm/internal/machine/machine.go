// Package machine runs plans.
//
// The machine has two kinds of register. A cell holds a scalar or a strip of four elements
// (see package cell). A base is a span of memory: the arena, the cells, an input, a result,
// a variable or a constant. Every buffer is a part of some base, and a window moves it by indices in cells.
//
// Code is a flat list. Jumps and instructions on cells run as threaded assembly, or in its twin
// in cells.go, which also takes the rare cases. Everything else is a kernel.
package machine

import (
	"time"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
)

// The first bases. The external ones, which Run is given, follow them.
const (
	ArenaBase = iota
	CellBase
	FirstExternalBase
)

// stepsPerPoll keeps polling from being a large part of a short kernel. A long one polls by itself.
const stepsPerPoll = 4

// Code is a plan in the form that runs.
type Code struct {
	Instrs []cell.Instr
	// Handlers is what Instrs were linked with, or nil.
	Handlers *cell.Handlers
	// CellBytes is the size of the cells' memory, which starts as Literals.
	CellBytes int
	Literals  []byte
	// Bases holds the constants, with gaps for the other bases.
	Bases [][]byte

	// An instruction finds its entry in one of these by Args[cell.Last], or else by the Number of its cell.Access.
	Calls    []Call
	Copies   []Copy
	Loops    []Loop
	Accesses []Access
}

// Buffer is the bytes of a base from Start up to End, moved by Window unless that is nil.
type Buffer struct {
	Base, Start, End int
	Window           *Window
}

// Call is a kernel with its buffers.
type Call struct {
	Kernel  *kernel.Kernel
	In, Out []Buffer
	Shared  Buffer
}

// Copy is for buffers too small to be worth a kernel.
type Copy struct{ To, From Buffer }

// Loop computes so many Lanes of a cell.Apply.
type Loop struct {
	Run   kernel.Loop
	Lanes int
	// Spread is the size of a scalar result if it must be repeated in every lane, and otherwise 0.
	Spread int
}

// Access is the buffer of a load or a store. Its cell.Access lies At that offset among the cells.
type Access struct {
	Buffer
	At int32
}

// Observer is told how long the code took from one instruction until the next that it is told of.
type Observer func(pc int, elapsed time.Duration)

// memory is what one run of the code works on.
type memory struct {
	bases [][]byte
	cells unsafe.Pointer
}

// Run runs the code. It may be called from inside a kernel.
func (c *Code) Run(t *kernel.Thread, arena []byte, externals [][]byte, observe Observer) {
	mark := t.Mark()
	cells := t.Scratch(c.CellBytes + cell.Slack)
	copy(cells, c.Literals)
	m := memory{t.Buffers(len(c.Bases)), raw.Pointer(cells)}
	copy(m.bases, c.Bases)
	copy(m.bases[FirstExternalBase:], externals)
	m.bases[ArenaBase] = arena
	m.bases[CellBase] = cells
	for i := range c.Accesses {
		a := &c.Accesses[i]
		// The address is an integer, as the collector must not see scratch memory as pointers.
		at[cell.Access](m.cells, a.At).Address = uint64(uintptr(raw.Pointer(m.bases[a.Base][a.Start:a.End])))
	}

	for pc, steps := 0, 0; pc < len(c.Instrs)-1; steps++ {
		if steps%stepsPerPoll == 0 {
			t.Poll()
		}
		if observe == nil {
			pc = c.step(t, &m, pc)
			continue
		}
		start := time.Now()
		next := c.step(t, &m, pc)
		observe(pc, time.Since(start))
		pc = next
	}
	t.Release(mark)
}

func (c *Code) step(t *kernel.Thread, m *memory, pc int) (next int) {
	switch in := &c.Instrs[pc]; in.Op {
	case cell.Call:
		c.Calls[in.Args[cell.Last]].run(t, m)
	case cell.Copy:
		transfer := &c.Copies[in.Args[cell.Last]]
		m.write(&transfer.To, m.bytes(&transfer.From))
	default:
		return c.runCells(m, pc)
	}
	return pc + 1
}

func (c *Call) run(t *kernel.Thread, m *memory) {
	mark := t.Mark()
	buffers := t.Buffers(len(c.In) + len(c.Out))
	t.In, t.Out, t.Shared = buffers[:len(c.In)], buffers[len(c.In):], m.bytes(&c.Shared)
	for i := range c.In {
		t.In[i] = m.bytes(&c.In[i])
	}
	for i := range c.Out {
		t.Out[i] = m.bytes(&c.Out[i])
	}
	c.Kernel.Run(t)
	t.Release(mark)
}

func (m *memory) bytes(b *Buffer) []byte {
	if b.Window == nil {
		return m.bases[b.Base][b.Start:b.End:b.End]
	}
	offset, _ := b.Window.offset(m.cells)
	return m.bases[b.Base][offset+b.Start : offset+b.End : offset+b.End]
}

// write copies data to a buffer, unless its window drops it.
func (m *memory) write(b *Buffer, data []byte) {
	offset, fits := 0, true
	if b.Window != nil {
		offset, fits = b.Window.offset(m.cells)
	}
	if fits || !b.Window.Drops {
		copy(m.bases[b.Base][offset+b.Start:offset+b.End], data)
	}
}

func at[T any](cells unsafe.Pointer, offset int32) *T { return (*T)(unsafe.Add(cells, offset)) }
