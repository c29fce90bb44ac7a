// Package plan turns a static region into machine code: it schedules the region
// with package fuse, lays it out with package memory, and binds its kernels.
package plan

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/vm/internal/fuse"
	"github.com/amber/amber/vm/internal/machine"
)

// Plan is a region made ready to run. Its external bases are the region's
// parameters, then its results, then Variables.
type Plan struct {
	machine.Code
	Results   []ir.Type
	Variables []*ir.Variable
	// Arena is the size of the arena that it needs.
	Arena int
	// Steps describes each instruction, if that was asked for.
	Steps []*settings.Step

	constants map[int]*ir.Blob // by base
	forms     []form
	nested    []*Plan
	env       *kernel.Env
}

// A form is the base that holds a kernel.Form of a constant.
type form struct {
	kernel.Form
	base   int
	source *ir.Blob
}

// Options is what planning needs from the engine.
type Options struct {
	Env *kernel.Env
	// Host returns the kernel for an ordered op, with operands of the given types.
	Host func(in *ir.Instr) kernel.Kernel
	// Afford aborts if so many bytes could never be had.
	Afford func(size int64)
	// Poll aborts if the work has been cancelled.
	Poll func()
	// Donated gives, for each parameter, the result that has the same memory, or -1. It may be nil.
	Donated  []int
	Describe bool
}

// New plans a region whose shapes are static and whose calls are inlined. It reads only scalar constants.
func New(r *ir.Region, options Options) *Plan {
	l := newLowering(r, options)
	l.function(fuse.Region(r))
	return assemble(l)
}

// Prepare reads the plan's constants and packs its weights. It must precede Run.
func (p *Plan) Prepare(t *kernel.Thread) {
	for _, nested := range p.nested {
		nested.Prepare(t)
	}
	for _, f := range p.forms {
		mark := t.Mark()
		if f.Input == kernel.NoInput {
			p.Bases[f.base] = t.Keep(f.Size)
			f.Pack(t, p.Bases[f.base], nil)
		} else {
			p.Bases[f.base] = p.env.Packed(t, f.source, f.Layout, f.Size, func(dst, src []byte) { f.Pack(t, dst, src) })
		}
		t.Release(mark)
	}
	// Reading these last lets the original of each weight go before the next is touched.
	for base, blob := range p.constants {
		t.Poll()
		p.Bases[base] = kernel.Bytes(blob)
	}
}
