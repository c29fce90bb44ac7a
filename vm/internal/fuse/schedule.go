// Package fuse decides which values are stored, and gathers the rest into kernels.
//
// It visits instructions last to first, so that all the uses of a value are known
// when it gets there. Each use is a demand: a node of some group, with the access
// by which that group wants the value. A view op passes its demands on to its operand.
// An op that computes joins the group that needs it first, if that costs no repeated
// work, and demands its own operands in turn. Anything else is stored, dense and in
// row-major order, and its demands become loads.
//
// Sizes may be symbolic, in the schedule and in its kernel specs as in the region. So a
// function is fused once, and which products join their sums as an FMA is the same at every size.
package fuse

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// Schedule is a region as steps over stored values.
type Schedule struct {
	Params  []*ir.Value
	Steps   []*Step
	Results []Place
}

// Place is a run of elements in a stored value.
type Place struct {
	Value         *ir.Value
	Offset, Count int
}

// Kind says what a step does.
type Kind uint8

// The kinds of step.
const (
	// Fused runs Spec.
	Fused Kind = iota
	// Whole runs Instr as it is. If it has a region, what that captures follows its operands in Reads.
	Whole
	// Cells runs Spec, a program of pointwise ops on one element or on a strip, in the machine itself.
	Cells
	// Pack makes a strip of four elements.
	Pack
	// Copy copies one place to another.
	Copy
	// Window makes its result name the elements of Reads[0] from an offset on:
	// the sum of the other Reads, each clamped and scaled by its term.
	Window
	// Control is a while or a case, with its Regions.
	Control
)

// Step is one unit of a schedule.
type Step struct {
	Kind Kind
	// Instr is what the step does, or else the instruction that best stands for it.
	Instr         *ir.Instr
	Reads, Writes []Place
	// Updates counts the first Writes, of which the step leaves some elements as they were.
	Updates int

	// Spec is for a Fused step or a Cells one, and for a Whole one that is a kernel.
	Spec  kernel.Spec
	Terms []kernel.Term
	// Drops says that a copy to the window does nothing if an index had to be clamped.
	Drops   bool
	Regions []*Schedule
}
