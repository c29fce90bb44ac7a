// Package plan turns prepared code into code for the machine, in two stages.
//
// [New] runs once for a class of sizes. It schedules the code with package fuse, merges
// buffers with package memory, and assembles instructions, all with symbolic sizes.
// [Plan.Size] runs for each new set of sizes, and does only what needs numbers: it
// binds each distinct kernel, packs the arena, and works out addresses.
package plan

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/vm/internal/fuse"
	"github.com/amber/amber/vm/internal/machine"
	"github.com/amber/amber/vm/internal/memory"
	"github.com/amber/amber/vm/internal/symbolic"
)

// Plan is a region made ready for sizing. It never changes, so calls may size it at the same time.
// Its external bases are the region's parameters, then its results, then Variables.
type Plan struct {
	Variables []*ir.Variable
	results   []ir.Type

	// code has the parts that are the same for all sizes. The tables below stand for the others.
	code     machine.Code
	literals []placedLiteral
	accesses []access
	// literalBytes is the part of the cells that those two fill.
	literalBytes int
	bases        int
	constants    map[int]*ir.Blob // by buffer
	calls        []call
	copies       []transfer
	windows      []machine.Window
	templates    []*template

	// sizes gives the bytes of each buffer.
	sizes  []int
	layout memory.Layout
	// items holds what each instruction came from, if that was asked for.
	items []*item
}

// A place is a machine.Buffer with symbolic bounds. In the arena, they count from the start of a buffer.
type place struct {
	base, buffer int
	start, end   int
	// window is one more than a position in Plan.windows, or 0 for none.
	window int
}

type call struct {
	kernel  *template
	in, out []place
	// shared is the buffer for Thread.Shared, or -1.
	shared int
}

type transfer struct{ to, from place }

type placedLiteral struct {
	literal
	at int32
}

type access struct {
	place place
	at    int32
}

// Options is what planning needs from the engine.
type Options struct {
	Env *kernel.Env
	// Host returns the kernel for an ordered op.
	Host func(in *ir.Instr) kernel.Kernel
	// Afford aborts if so many bytes could never be had.
	Afford func(size int64)
	// Poll aborts if the work has been cancelled.
	Poll func()
	// Donated gives, for each parameter, the result that has the same memory, or -1. It may be nil.
	Donated  []int
	Describe bool
}

// New plans prepared code, and adds to its sizes. It reads only the constants that fit in cells.
func New(r *ir.Region, sizes *symbolic.Algebra, options Options) *Plan {
	l := newLowering(r, sizes, options)
	l.function(fuse.Region(r, sizes, options.Poll))
	return assemble(l)
}
