package symbolic

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

func twoSizes() (table *Table, a, b *Term) {
	table = NewTable(ir.NewBuilder())
	dims := table.Dims(&ir.Value{Type: ir.TensorOf(tensor.F32, ir.Dynamic, ir.Dynamic)})
	return table, dims[0], dims[1]
}

func TestEqualSizesAreOneTerm(t *testing.T) {
	table, a, b := twoSizes()
	assert.Same(t, a.Add(b).Mul(2), b.Add(a).Add(a).Add(b))
	assert.Same(t, table.Int(12), a.Add(b).Mul(384).Div(b.Add(a).Mul(32)))
	assert.Same(t, a.Mul(3), a.To(tensor.I32).Mul(3).To(tensor.I64))
	assert.Same(t, a, a.Broadcast(a.Min(512)))
	assert.Same(t, a.Broadcast(b), b.Broadcast(a).Broadcast(b))
	assert.True(t, a.Eq(-1).Is(0))
	assert.NotSame(t, a, a.Div(2).Mul(2))
}

// valueAt evaluates a term for given sizes.
func valueAt(x *Term, sizes [2]int64) int64 {
	switch x.kind {
	case constant:
		return int64(x.bits)
	case dimension:
		return sizes[x.index]
	case sum:
		var total int64
		for _, m := range x.monomials {
			product := m.coefficient
			for _, f := range m.factors {
				product *= valueAt(f, sizes)
			}
			total += product
		}
		return total
	}
	p, q := valueAt(x.args[0], sizes), valueAt(x.args[1], sizes)
	if x.op == ir.OpSelect {
		return []int64{valueAt(x.args[2], sizes), q}[p]
	}
	return integerOps[x.op](p, q)
}

var integerOps = map[ir.Op]func(p, q int64) int64{
	ir.OpAdd:     func(p, q int64) int64 { return p + q },
	ir.OpSub:     func(p, q int64) int64 { return p - q },
	ir.OpMul:     func(p, q int64) int64 { return p * q },
	ir.OpDiv:     func(p, q int64) int64 { return p / q },
	ir.OpRem:     func(p, q int64) int64 { return p % q },
	ir.OpMax:     func(p, q int64) int64 { return max(p, q) },
	ir.OpMin:     func(p, q int64) int64 { return min(p, q) },
	ir.OpCompare: func(p, q int64) int64 { return max(min(q-p, 1), 0) }, // less than
}

func TestSimplifyingKeepsValues(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	ops := []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpRem, ir.OpMax, ir.OpMin, ir.OpSelect}
	for range 3000 {
		table, a, b := twoSizes()
		sizes, n := [2]int64{r.Int64N(4), r.Int64N(9)}, r.Int64N(9)-3
		terms, values := []*Term{a, b, table.Int(n), table.Int(2)}, []int64{sizes[0], sizes[1], n, 2}
		for range 6 {
			op, i, j := ops[r.IntN(len(ops))], r.IntN(len(terms)), r.IntN(len(terms))
			switch {
			case op == ir.OpSelect:
				terms = append(terms, terms[i].Lt(terms[j]).Where(a, terms[j]))
				values = append(values, []int64{values[j], sizes[0]}[integerOps[ir.OpCompare](values[i], values[j])])
			case values[j] == 0 && (op == ir.OpDiv || op == ir.OpRem):
				continue
			default:
				terms = append(terms, terms[i].binary(op, terms[j]))
				values = append(values, integerOps[op](values[i], values[j]))
			}
			last, want := terms[len(terms)-1], values[len(values)-1]
			require.Equal(t, want, valueAt(last, sizes))
			require.True(t, last.low <= float64(want) && float64(want) <= last.high, "%d is outside %v", want, last.bounds)
		}
	}
}
