package producttest

import (
	"math/rand/v2"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// A Step of an epilogue applies add, sub, mul, max or min to the value so far and to another.
type Step struct {
	Op   ir.Op
	With Source
	// Literal is the other value, if it is one.
	Literal float64
	// Reversed puts the other value first.
	Reversed bool
}

// A Source is a kind of operand of a step.
type Source int

// The sources.
const (
	Literal  Source = iota
	Channel         // a constant that varies along the last axis
	Variable        // the same, but not constant
	Residual        // varies along every axis
)

// BiasRelu is the usual epilogue of a layer.
var BiasRelu = []Step{{Op: ir.OpAdd, With: Channel}, {Op: ir.OpMax}}

// RandomSteps returns an epilogue for a result of that type. It is often one that fuses.
func RandomSteps(r *rand.Rand, dtype tensor.DType) []Step {
	if dtype != tensor.F32 && dtype != tensor.F64 && dtype != tensor.I32 {
		return nil
	}
	steps := []Step{
		{Op: ir.OpSub, With: Channel, Reversed: r.IntN(2) == 0}, {Op: ir.OpMul, With: Channel}, {Op: ir.OpMul, Literal: -1},
		{Op: ir.OpAdd, With: Channel + Source(r.IntN(2))}, {Op: ir.OpAdd + ir.Op(r.IntN(2)), With: Residual, Reversed: r.IntN(2) == 0},
		{Op: ir.OpMax}, {Op: ir.OpMin, Literal: 2, Reversed: true}, {Op: ir.OpMul, With: Residual},
	}
	return slices.DeleteFunc(steps, func(Step) bool { return r.IntN(3) > 0 })
}

func (f *fixture) append(step Step) {
	dtype, shape, nodes := f.result.DType, f.result.Shape, &f.Epilogue.Nodes
	other := kernel.Node{Kind: kernel.Load, DType: dtype}
	switch step.With {
	case Literal:
		other.Kind, other.Bits = kernel.Literal, scalar.FromFloat(dtype, step.Literal)
	case Residual:
		other.View = f.input(dtype, Operand{Shape: shape})
	default:
		outer := max(len(shape)-1, 0)
		other.View = f.input(dtype, Operand{Shape: shape[outer:], Constant: step.With == Channel})
		other.View.Strides = append(make([]int, outer), other.View.Strides...)
	}
	args := []int{len(*nodes) - 1, len(*nodes)}
	if step.Reversed {
		slices.Reverse(args)
	}
	*nodes = append(*nodes, other, kernel.Node{Kind: kernel.Apply, DType: dtype, Op: step.Op, Args: args})
}

// finish applies the epilogue to one sum.
func (f *fixture) finish(sum value, index []int) value {
	nodes := f.Epilogue.Nodes
	for i := 1; i < len(nodes); i += 2 {
		other, x := nodes[i], sum
		y := value{n: scalar.Int(other.DType, other.Bits)}
		if other.Kind == kernel.Load {
			y = get(other.DType, f.in[other.View.Buffer], other.View, index)
		} else if other.DType.IsFloat() {
			y = value{z: complex(scalar.Float(other.DType, other.Bits), 0)}
		}
		if nodes[i+1].Args[0] == i {
			x, y = y, x
		}
		op := nodes[i+1].Op
		sum = value{int64(apply(op, int32(x.n), int32(y.n))), complex(apply(op, real(x.z), real(y.z)), 0)}
	}
	return sum
}

func apply[T int32 | float64](op ir.Op, x, y T) T {
	switch op {
	case ir.OpAdd:
		return x + y
	case ir.OpSub:
		return x - y
	case ir.OpMul:
		return x * y
	case ir.OpMax:
		return max(x, y)
	}
	return min(x, y)
}
