// Package quant multiplies by quantized weights, and looks rows up in them, at the width that they are stored in.
//
// A matrix is cut into panels of [PanelWidth] outputs, and a vector's lanes run across those. One packing serves
// one row, many rows and lookups, on every processor, so a tied embedding is in memory once.
//
// If the other operand is rounded to 8 bits, each group of products is summed exactly, as integers. If not,
// weights are made floats in registers, or for many rows a few kilobytes at a time. Either way,
// a result's bits depend on its own row alone.
package quant

import (
	"math"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// matrix describes the packed forms of a stack of matrices.
type matrix struct {
	*ir.Quantized
	bits int
	// Each group is padded to whole units. Panels counts those of one matrix.
	groups, units, panels int

	levels     table
	parameters [3]table // scales, zeros and offsets
}

// A table is an operand, and the walk over each of its three axes.
type table struct {
	input int // -1 if there is no such operand
	dtype tensor.DType
	first int
	walks [3]walk
	// step is Parameter.Step, and uniform serves for all groups if there is no operand.
	step    int
	uniform *[PanelWidth]float32
}

// newMatrix describes the tables among an instruction's operands, from the given one on.
func newMatrix(in *ir.Instr, input int) *matrix {
	q := in.Attrs.(*ir.Quantized)
	m := &matrix{Quantized: q, bits: q.Level.Bits(), groups: q.Depth / q.Group, panels: kernel.CeilDiv(q.Outputs, PanelWidth)}
	m.units = kernel.CeilDiv(q.Group*m.bits, 32)
	// An offset of -0 changes no weight, not even a zero.
	defaults := [...]float32{0, 1, float32(q.Zero + m.bias()), float32(math.Copysign(0, -1))}
	var tables [4]table
	for i, list := range q.Tables() {
		if list == nil {
			tables[i] = table{input: -1, uniform: (*[PanelWidth]float32)(slices.Repeat(defaults[i:i+1], PanelWidth))}
			continue
		}
		t := table{input: input, dtype: in.Args[input].DType, first: list[0], walks: m.walks(list[1:]), step: 2 * NarrowStep}
		isSmallZero := i == 2 && t.dtype == q.Level
		if isSmallZero || t.dtype == tensor.BF16 && i != 2 { // a zero gains a bias
			t.step = NarrowStep
		}
		tables[i] = t
		input++
	}
	m.levels = tables[0]
	m.parameters = [3]table(tables[1:])
	return m
}

// bias returns what is added to levels and zeros to make them unsigned.
func (m *matrix) bias() int {
	if m.Level.IsSigned() {
		return 1 << (m.bits - 1)
	}
	return 0
}

// paddedGroup returns the depth that a group's units cover.
func (m *matrix) paddedGroup() int { return m.units * 32 / m.bits }

func (m *matrix) panelBytes() int { return m.groups * m.units * UnitBytes }

// panel points p at a panel, which is numbered through all the matrices.
func (m *matrix) panel(t *kernel.Thread, p *Panel, number int) {
	p.Levels = unsafe.Pointer(&t.In[m.levels.input][number*m.panelBytes()])
	p.Groups, p.Units = m.groups, m.units
	for i, to := range [...]*Parameter{&p.Scales, &p.Zeros, &p.Offsets} {
		if from := &m.parameters[i]; from.input < 0 {
			*to = Parameter{unsafe.Pointer(from.uniform), 0}
		} else {
			*to = Parameter{unsafe.Pointer(&t.In[from.input][number*m.groups*from.step]), from.step}
		}
	}
}

// A walk is the parts of an axis, outermost first, as one table sees them.
type walk []struct{ size, stride int }

// walks divides a table's strides among the matrices, the outputs and the depth.
func (m *matrix) walks(strides []int) (walks [3]walk) {
	rest := kernel.AppendAxes(nil, m.Shape)
	for i, size := range [...]int{m.Matrices, m.Outputs, m.Depth} {
		count := 0
		for ; size > 1; count++ {
			size /= rest[count].Size
		}
		for _, axis := range kernel.MergeAxes(rest[:count], strides) {
			walks[i] = append(walks[i], struct{ size, stride int }{axis.Size, axis.Stride(strides)})
		}
		rest = rest[count:]
	}
	return walks
}

// offset returns the place of an index along the axis.
func (w walk) offset(index int) (offset int) {
	for _, part := range slices.Backward(w) {
		offset += index % part.size * part.stride
		index /= part.size
	}
	return offset
}

// offsets returns the places of count indices that are step apart.
func (w walk) offsets(count, step int) []int {
	offsets := make([]int, count)
	for i := range offsets {
		offsets[i] = w.offset(i * step)
	}
	return offsets
}
