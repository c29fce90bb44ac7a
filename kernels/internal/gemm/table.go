package gemm

import (
	"unsafe"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/tensor"
)

// A Table reads the rows of a constant matrix from the panels that are
// packed for a dot along those rows, so that the matrix is resident once.
type Table struct {
	Form  kernel.Form
	b     *panels
	depth int
	copy  strided.Block
}

// NewTable returns the table for Thread.In[0], which the dot multiplies by a factor of the given type.
// It returns nil if packing would change the type of the elements.
func NewTable(isa kernel.ISA, dtype, factor tensor.DType, rows, depth int) *Table {
	c := &Contraction{
		Lhs: Operand{DType: factor}, Rhs: Operand{DType: dtype, Constant: true}, Sum: SumType(factor, factor),
		Cols: []Axis{{Size: rows, Rhs: depth}}, Depth: []Axis{{Size: depth, Rhs: 1}},
	}
	b := newPanels(isa, c, c.routines(isa), true)
	if b.stored != dtype {
		return nil
	}
	copy := strided.NewBlock(isa, dtype.Size(), [2]int{0, b.step}, [2]int{0, b.step * b.width})
	return &Table{b.form(1, rows, depth), b, depth, copy}
}

// Take is [strided.Take] from the matrix as it was before packing.
func (tb *Table) Take(dst, packed unsafe.Pointer, offsets []int, size, width int) {
	b := tb.b
	for i, offset := range offsets {
		for done := 0; done*size < width; {
			row, first := (offset+done)/tb.depth, (offset+done)%tb.depth
			n := min(width/size-done, tb.depth-first)
			// Elements that are a step apart are evenly spaced in a panel.
			for j := range min(b.step, n) {
				within := (first + j) % b.step
				src := b.storedAt(0, row/b.width, first+j-within) + (row%b.width*b.step+within)*size
				tb.copy(unsafe.Add(dst, i*width+(done+j)*size), unsafe.Add(packed, src), 1, kernel.CeilDiv(n-j, b.step))
			}
			done += n
		}
	}
}
