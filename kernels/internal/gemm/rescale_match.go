package gemm

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/tensor"
)

// A matcher looks for a rescaling among the nodes of an epilogue.
type matcher struct {
	*kernel.Program
	*rescaler
	layout Layout
	// user is the one node that uses each node, or is not positive.
	user []int
	// at is the last node matched.
	at int
}

// matchRescaler returns the rescaler that computes a node of an epilogue, and the rest of the epilogue. It returns nil if there is none.
func matchRescaler(isa kernel.ISA, epilogue *kernel.Program, layout Layout) (*rescaler, *kernel.Program) {
	shift := slices.IndexFunc(epilogue.Nodes, func(n kernel.Node) bool {
		return n.Kind == kernel.Apply && n.Op == ir.OpShiftRightArithmetic && n.DType == tensor.I64
	})
	if epilogue.Nodes[0].DType != tensor.I32 || shift < 0 {
		return nil, nil
	}
	r := &rescaler{set: micro.Lookup(isa, tensor.I32, tensor.I32), cols: ir.Product(ir.Pick(epilogue.Shape, layout.Cols))}
	m := &matcher{Program: epilogue, rescaler: r, layout: layout, user: soleUsers(epilogue), at: shift}
	if !m.scaling() || !m.narrowing() {
		return nil, nil
	}
	// The sums are gone once they are rescaled, and so are the constants that forms replace.
	rest := startingAt(epilogue, m.at)
	isGone := func(n kernel.Node) bool {
		return n.Kind == kernel.Accumulated || n.Kind == kernel.Load && slices.Contains(r.limited, n.View.Buffer)
	}
	if slices.ContainsFunc(rest.Nodes[1:], isGone) {
		return nil, nil
	}
	return r, rest
}

func soleUsers(p *kernel.Program) []int {
	user := make([]int, len(p.Nodes))
	for i, node := range p.Nodes {
		for _, arg := range node.Args {
			if user[arg] == 0 {
				user[arg] = i
			} else {
				user[arg] = -1
			}
		}
	}
	user[p.Outputs[0].Node] = -1
	return user
}

// args returns the arguments of node i if it applies op and gives that type.
func (m *matcher) args(i int, op ir.Op, dtype tensor.DType) []int {
	if n := &m.Nodes[i]; n.Kind == kernel.Apply && n.Op == op && n.DType == dtype {
		return n.Args
	}
	return nil
}

// column returns node i as an operand, if it has a value for each column at most.
func (m *matcher) column(i int) (x tile.Operand, ok bool) {
	n := &m.Nodes[i]
	x = tile.Operand{Kind: n.Kind, Bits: n.Bits, View: n.View}
	return x, m.layout.isColumn(m.Shape, x)
}

// halves makes node i two operands, if it is a literal or a constant that nothing else uses.
func (m *matcher) halves(operand, i int, low, high int64) bool {
	x, ok := m.column(i)
	replaceable := x.View.Constant && m.user[i] > 0
	return ok && (x.Kind == kernel.Literal || replaceable) && m.setHalves(operand, x, low, high)
}

// withColumn takes apart a node that applies a commutative op to a column. If node i is none, that is -1.
func (m *matcher) withColumn(i int, op ir.Op, dtype tensor.DType) (other, column int) {
	args := m.args(i, op, dtype)
	for side, arg := range args {
		if _, ok := m.column(arg); ok {
			return args[1-side], arg
		}
	}
	return i, -1
}

// setAddend makes node i an operand, or 0 if i is -1.
func (m *matcher) setAddend(operand, i int) {
	if i < 0 {
		m.setLiteral(operand, 0)
		return
	}
	x, _ := m.column(i)
	m.operands[operand] = newColumn(tensor.I32, x)
}

// scaling looks back from the shift for (i64(sum + bias) * multiplier + rounding) >> shift.
func (m *matcher) scaling() bool {
	shifted := m.Nodes[m.at].Args
	terms := m.args(shifted[0], ir.OpAdd, tensor.I64)
	side := slices.IndexFunc(terms, func(term int) bool { return m.args(term, ir.OpMul, tensor.I64) != nil })
	if side < 0 {
		return false
	}
	wide, multiplier := m.withColumn(terms[side], ir.OpMul, tensor.I64)
	v := m.args(wide, ir.OpConvert, tensor.I64)
	if v == nil || multiplier < 0 {
		return false
	}
	sum, bias := m.withColumn(v[0], ir.OpAdd, tensor.I32)
	m.setAddend(micro.RescaleBias, bias)
	return sum == 0 && m.roundings(terms[1-side], v[0]) &&
		m.halves(micro.RescaleMultiplier, multiplier, math.MinInt32, math.MaxInt32) &&
		m.halves(micro.RescaleShift, shifted[1], 32, 63)
}

// roundings matches what node i adds: one column, or a choice of two by the sign of node v.
func (m *matcher) roundings(i, v int) bool {
	choice := m.args(i, ir.OpSelect, tensor.I64)
	if choice == nil {
		ok := m.halves(micro.RescaleRounding, i, math.MinInt64, math.MaxInt64)
		copy(m.operands[micro.RescaleNegative:][:2], m.operands[micro.RescaleRounding:])
		return ok
	}
	test := m.args(choice[0], ir.OpCompare, tensor.Bool)
	if test == nil || test[0] != v || m.Nodes[choice[0]].Attrs.(*ir.Compare).Direction != ir.LT {
		return false
	}
	m.bySign = 1
	zero := &m.Nodes[test[1]]
	return zero.Kind == kernel.Literal && zero.Bits == 0 &&
		m.halves(micro.RescaleNegative, choice[1], math.MinInt64, math.MaxInt64) &&
		m.halves(micro.RescaleRounding, choice[2], math.MinInt64, math.MaxInt64)
}

// narrowing follows the shift through i32, a zero point and clamps, to bytes.
func (m *matcher) narrowing() bool {
	if m.convert() != tensor.I32 {
		return false
	}
	zero := -1
	if next := m.user[m.at]; next > 0 {
		if _, zero = m.withColumn(next, ir.OpAdd, tensor.I32); zero >= 0 {
			m.at = next
		}
	}
	m.setAddend(micro.RescaleZero, zero)
	low, high := m.clamps(math.MinInt32, math.MaxInt32)
	narrow := m.convert()
	if narrow != tensor.I8 && narrow != tensor.U8 {
		return false
	}
	if least, greatest := scalar.Range(narrow); least <= low && high <= int64(greatest) {
		low, high = m.clamps(low, high)
	}
	m.setLiteral(micro.RescaleLow, low)
	m.setLiteral(micro.RescaleHigh, high)
	return true
}

// convert advances over a conversion and returns its type, or returns 0.
func (m *matcher) convert() tensor.DType {
	next := m.user[m.at]
	if next <= 0 || m.Nodes[next].Op != ir.OpConvert {
		return 0
	}
	m.at = next
	return m.Nodes[next].DType
}

// clamps advances over maxima and minima with literals, and returns the range that remains of one given.
func (m *matcher) clamps(low, high int64) (int64, int64) {
	for ; m.user[m.at] > 0; m.at = m.user[m.at] {
		next := &m.Nodes[m.user[m.at]]
		if next.Op != ir.OpMax && next.Op != ir.OpMin {
			break
		}
		other := &m.Nodes[next.Args[0]+next.Args[1]-m.at]
		if other.Kind != kernel.Literal {
			break
		}
		if bound := scalar.Int(other.DType, other.Bits); next.Op == ir.OpMax {
			low, high = max(low, bound), max(high, bound)
		} else {
			low, high = min(low, bound), min(high, bound)
		}
	}
	return low, high
}
