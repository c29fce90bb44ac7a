package lower

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Checked traps unless the positions lie in [0, n), and returns them.
func (x Array) Checked(n ir.Size) Array { return x.Within(ir.Static(0), n) }

// Wrapped is Checked for positions that may count from the end. It returns them counted from the front.
func (x Array) Wrapped(n ir.Size) Array {
	if x.Is(ir.OpIota) {
		return x.Checked(n)
	}
	x = x.Within(x.B.SubSize(ir.Static(0), n), n).To(tensor.I64)
	return x.Lt(0).Where(x.Add(n), x)
}

// Within traps unless the positions lie in [low, n), and returns them.
func (x Array) Within(low, n ir.Size) Array {
	if !x.DType.IsInteger() {
		x.B.Failf("expected integer indices, found %s", x.Type)
	}
	all := x.To(tensor.I64)
	least, greatest := all.ReduceAll(ir.OpMin), all.ReduceAll(ir.OpMax)
	culprit := least.Lt(low).Where(least, greatest)
	x.B.Assert(least.Ge(low).And(greatest.Lt(n)).Value, "index {0} is out of range for size {1}", culprit.Value,
		all.Like(n).Value)
	return x
}
