package ir

import (
	"slices"

	"github.com/amber/amber/tensor"
)

// Quantized describes a stack of f32 matrices, [Matrices, Outputs, Depth], each of whose elements is
//
//	(level - zero) * scale + offset
//
// Its tables are constants, and the last operands of two private ops:
//
//	quantized_dot     x [batch, rows, Depth] of f32, and a matrix's number [batch] of i64, give [batch, rows, Outputs]
//	quantized_lookup  an output's number [rows] of i64 gives [rows, Depth], from the first matrix
//
// Numbers are clamped. Along the depth, only the level changes within a group.
type Quantized struct {
	Matrices, Outputs, Depth, Group int
	// Level is i8, u8, i4 or u4. If its table has a wider type, each byte of that holds two levels, the low one first.
	Level tensor.DType
	// Shape splits the three axes further, so that each table can be read with strides.
	Shape []int
	// Each of these is empty if there is no such table. Otherwise it has the number of the first element, then a stride for each axis of Shape.
	Levels, Scales, Zeros, Offsets []int
	// Zero serves if there is no table of zeros.
	Zero int
	// Rounded says that x first goes through quantized.RoundGroups. It needs TakesRounded.
	Rounded bool
}

// Tables returns the four lists, in the order of the operands.
func (q *Quantized) Tables() [4][]int { return [4][]int{q.Levels, q.Scales, q.Zeros, q.Offsets} }

// TakesRounded reports whether runs of that many levels along the depth share a scale, and have zero in the middle of their range.
func (q *Quantized) TakesRounded(run int) bool {
	middle := 0
	if q.Level.IsUnsigned() {
		middle = 1 << (q.Level.Bits() - 1)
	}
	return q.Group%run == 0 && q.Zeros == nil && q.Offsets == nil && q.Zero == middle
}

func (in check) needTables(tables []*Value) *Quantized {
	q := in.Attrs.(*Quantized)
	all := q.Tables()
	present := slices.DeleteFunc(all[:], func(list []int) bool { return list == nil })
	need(len(tables) == len(present), "expected %d tables, found %d", len(present), len(tables))
	need(Product(q.Shape) == q.Matrices*q.Outputs*q.Depth && q.Depth%q.Group == 0, "the sizes do not divide into %v", q.Shape)
	return q
}

func quantizedDotRule(in check) []Type {
	q, x := in.needTables(in.Args[2:]), in.Args[0].Type
	in.needType("x", x, TensorOf(tensor.F32, Dynamic, Dynamic, q.Depth))
	in.needType("numbers", in.Args[1].Type, TensorOf(tensor.I64, x.Shape[0]))
	return one(tensor.F32, []int{x.Shape[0], x.Shape[1], q.Outputs})
}

func quantizedLookupRule(in check) []Type {
	q, numbers := in.needTables(in.Args[1:]), in.Args[0].Type
	in.needType("numbers", numbers, TensorOf(tensor.I64, Dynamic))
	return one(tensor.F32, []int{numbers.Shape[0], q.Depth})
}
