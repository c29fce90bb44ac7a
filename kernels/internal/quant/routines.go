package quant

//go:generate go run -tags purego ./gen

import (
	"unsafe"

	"github.com/amber/amber/internal/format/quantized"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
)

const (
	// PanelWidth is the number of outputs that are packed side by side.
	PanelWidth = 32
	// UnitBytes is the size of a unit, which holds four bytes for each output of a panel. With 8 bits those are
	// four levels in the order of the depth. With 4 bits, their low halves are four levels and their high halves the next four.
	UnitBytes = 4 * PanelWidth
	// NarrowStep is the size of a panel's parameters for one group, if they are bf16. As f32 they take twice that.
	NarrowStep = 2 * PanelWidth
	// TileRows is the most rows that a routine takes.
	TileRows = 6
)

// Heights lists the numbers of rows that have an integer routine.
var Heights = [...]int{TileRows, 2, 1}

// RecordBytes returns the size of a rounded group of x whose levels take that many bytes each. After the levels
// come an i32, which cancels the bias of the weights' levels, and the f32 step.
// Levels of two bytes are in the order 0, 2, 1, 3, 4, 6, ...
func RecordBytes(levelBytes int) int { return quantized.GroupSize*levelBytes + 8 }

// A Parameter is a panel's scales, zeros or offsets.
type Parameter struct {
	Data unsafe.Pointer
	// Step is the distance to the next group's. The numbers are bf16 if it is NarrowStep, and otherwise f32.
	Step int
}

// A Panel is the argument of a routine. Strides count bytes, and no bounds are checked.
type Panel struct {
	// Levels are unsigned: signed ones have half their range added, as do their zeros.
	Levels                 unsafe.Pointer
	Scales, Zeros, Offsets Parameter
	// Groups counts the groups to run over, and Units the units in each.
	Groups, Units int

	X       unsafe.Pointer
	XStride int
	// Dst has rows of PanelWidth floats.
	Dst unsafe.Pointer
	// Spill has room for three such rows, for the routine's own use.
	Spill unsafe.Pointer
}

// A routine works on a panel.
type routine func(*Panel)

// routines serve one width of level on one kind of processor. All kinds give the same bits.
type routines struct {
	// expand sets row k of Dst to the weights at depth k, each of them FMA(level - zero, scale, offset).
	expand routine
	// vector sets the first row of Dst to the product of the floats in X with those weights: one chain of FMAs, in order.
	vector routine

	// round turns groups of floats into records, whose i32 is bias times the sum of the levels.
	round      func(records, x unsafe.Pointer, groups, bias int)
	bias       int
	levelBytes int
	// multiply, for each of Heights, sets rows of Dst to the products of rows of records with the weights. It reads no zeros or
	// offsets. For each record in turn, the sum becomes FMA(the exact sum of the levels' products, step * scale, the sum).
	multiply [len(Heights)]routine
}

// A set has the routines for levels of 4 bits, and then of 8.
type set [2]routines

// routinesFor returns the fastest routines for levels of that many bits.
func routinesFor(isa kernel.ISA, bits int) *routines {
	return &append(assembled(isa), &portable)[0][bits/8]
}

// run calls the routine without moving p to the heap.
func (r routine) run(p *Panel) { r(micro.Hidden(p)) }
