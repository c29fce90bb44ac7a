package ir

import (
	"math"
	"slices"

	"github.com/amber/amber/tensor"
)

// Private ops are made by the VM as it prepares a function. No file holds one, so they may change freely.
const (
	firstPrivate Op = iota + 240
	OpQuantizedDot
	OpQuantizedLookup
	OpSize
	OpAttention
	OpRecurrence
)

// never is the first version of a private op.
const never Version = math.MaxUint32

// IsPrivate reports whether the op exists only inside the VM.
func (op Op) IsPrivate() bool { return op >= firstPrivate }

// SizeOf gives the value of size.
type SizeOf struct{ Size Extent }

// Attention describes the op of that name, whose operands and result are
//
//	query    [leading..., features]
//	keys     [KeyAxes..., positions, features]
//	values   [ValueAxes..., positions, outputs]
//	lengths  [leading...] of i32
//	others   [leading..., positions], or scalars
//	result   [leading..., outputs]
//
// The region works on one query. It takes the scores, then the others, and returns the weights.
// From its length on, a query's weights are all alike, and if they are zero those positions need not be read.
type Attention struct {
	// KeyAxes and ValueAxes are the leading axes that keys and values have. Along the rest they are shared.
	KeyAxes, ValueAxes []int
	Result             tensor.DType
}

// Recurrence describes the op of that name. Its operands are a scalar state and then, for each step,
// a scalar or a vector of Length elements. Its result is the state at the start, and after each element.
type Recurrence struct {
	// Steps holds the ops that make the next state of the last: add, mul, min or max, each with its operand.
	Steps  []int
	Length int
}

// MaxRecurrenceSteps is the greatest number of Steps.
const MaxRecurrenceSteps = 3

func recurrenceRule(in check) []Type {
	a, dtype := in.Attrs.(*Recurrence), in.Args[0].DType
	need(len(in.Args) == 1+len(a.Steps) && len(a.Steps) <= MaxRecurrenceSteps, "expected an operand for each of a few steps")
	in.needType("the state", in.Args[0].Type, TensorOf(dtype))
	for _, operand := range in.Args[1:] {
		if !operand.Equal(in.Args[0].Type) {
			in.needType("an operand", operand.Type, TensorOf(dtype, a.Length))
		}
	}
	return one(dtype, []int{a.Length + 1})
}

func sizeRule(check) []Type { return one(tensor.I64, nil) }

func attentionRule(in check) []Type {
	a, weigh := in.Attrs.(*Attention), in.Regions[0]
	query, keys, values := in.Args[0].Type, in.Args[1].Type, in.Args[2].Type
	need(query.Rank() >= 1 && values.Rank() >= 2 && len(weigh.Params) > 0, "expected a query, values and scores")
	leading, features := query.Shape[:query.Rank()-1], query.Shape[query.Rank()-1]
	positions, outputs := values.Shape[values.Rank()-2], values.Shape[values.Rank()-1]
	needAxes("key axes", len(leading), a.KeyAxes)
	needAxes("value axes", len(leading), a.ValueAxes)
	in.needType("keys", keys, each(Pick(leading, a.KeyAxes), query.DType, positions, features))
	in.needType("values", values, each(Pick(leading, a.ValueAxes), values.DType, positions, outputs))
	in.needType("lengths", in.Args[3].Type, each(leading, tensor.I32))

	params := one(weigh.Params[0].DType, []int{positions})
	for _, other := range in.Args[4:] {
		if other.Rank() == 0 {
			params = append(params, other.Type)
			continue
		}
		in.needType("an operand", other.Type, each(leading, other.DType, positions))
		params = append(params, TensorOf(other.DType, positions))
	}
	in.needRegion("weighing", weigh, params, one(values.DType, []int{positions}))
	return one(a.Result, slices.Concat(leading, []int{outputs}))
}
