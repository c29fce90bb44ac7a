package generate

import (
	"fmt"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Keep names the custom call that gives a check an ordered use. Amber's commands bind it, and a value always equals itself.
const Keep = "check.expect_eq"

func effectMakers() []maker {
	return []maker{
		{weight: 4, make: (*generator).check, amberOnly: true},
		{weight: 4, make: single((*generator).variable), amberOnly: true},
		{weight: 1, make: (*generator).communicate, amberOnly: true},
	}
}

func (g *generator) keep(v *ir.Value) []*ir.Value {
	g.Add(&ir.Instr{Op: ir.OpCustomCall, Attrs: &ir.CustomCall{Name: Keep}, Args: []*ir.Value{v, v}})
	return []*ir.Value{v}
}

// check appends something that may trap: seldom where it runs, and mostly where it does not.
func (g *generator) check(x *ir.Value) []*ir.Value {
	risky := g.unreached || g.oneIn(5)
	condition := func(shape ...int) *ir.Value {
		if risky {
			return g.like(tensor.Bool, shape...)
		}
		return g.given(g.integers(ir.TensorOf(tensor.Bool, shape...), 1, 1))
	}
	message := fmt.Sprintf("check %d failed on {0}", g.IntN(1000))
	switch g.IntN(7) {
	case 0:
		g.Assert(condition(), message, g.like(tensor.I32))
		return nil
	case 1:
		if risky {
			return g.Add(&ir.Instr{Op: ir.OpUnreachable, Attrs: &ir.Unreachable{Message: message, Results: []ir.Type{x.Type}}})
		}
	case 2:
		if g.unreached { // sizes that break a rule, which only running can tell
			size := g.SizeOf(g.input(tensor.Scalar(int64(x.Len() + 1))))
			return []*ir.Value{g.Reshape(g.Reshape(x, []ir.Size{size}), g.Shape(x))}
		}
	case 3, 4:
		op := choose(g, ir.OpAddV2, ir.OpSubV2)
		if risky {
			x = g.Convert(x, g.dtypeWhere(tensor.DType.IsInteger))
			return g.keep(g.Emit(op, &ir.Arithmetic{Overflow: ir.Trap}, x, g.operand(x)))
		}
		if x.DType != tensor.Bool {
			return []*ir.Value{g.Emit(op, &ir.Arithmetic{Overflow: ir.Wrap}, x, g.operand(x))}
		}
	}
	shape := choose(g, x, x, g.pick()).Shape
	checked := g.Require(x, condition(shape...), message, g.like(tensor.I32, shape...))
	if risky {
		return g.keep(checked)
	}
	return []*ir.Value{checked}
}

// variable loads one, and may store to it before or after.
func (g *generator) variable(x *ir.Value) *ir.Value {
	if len(g.Module.Variables) == 0 || g.oneIn(3) {
		v := &ir.Variable{Name: fmt.Sprint("v", len(g.Module.Variables)), Type: x.Type}
		if !g.oneIn(12) {
			v.Initial = ir.NewBlob(g.tensor(choose(g, x.Type, ir.TensorOf(x.DType))).Bytes())
		}
		g.Module.Variables = append(g.Module.Variables, v)
	}
	a := &ir.Access{Variable: choose(g, g.Module.Variables...)}
	store := func(v *ir.Value) { g.Add(&ir.Instr{Op: ir.OpStore, Attrs: a, Args: []*ir.Value{v}}) }
	if g.oneIn(3) {
		store(g.like(a.Variable.Type.DType, a.Variable.Type.Shape...))
	}
	loaded := g.Emit(ir.OpLoad, a)
	if !g.oneIn(4) {
		store(choose(g, g.dynamicUpdateSlice, g.arithmetic, g.twin)(loaded))
	}
	return loaded
}

// communicate talks within a grid of one process.
func (g *generator) communicate(x *ir.Value) []*ir.Value {
	scope, self := choose(g, ir.Replicas, ir.Partitions, ir.Processes), []int{0}
	switch g.IntN(3) {
	case 0:
		return []*ir.Value{g.Emit(ir.OpProcessID, &ir.ProcessID{Scope: scope})}
	case 1:
		return g.Add(&ir.Instr{Op: ir.OpExchange, Attrs: &ir.Exchange{Purpose: "fuzz", Scope: scope, Members: self, Lengths: []int{1}}, Args: []*ir.Value{x}})
	}
	a, otherwise := &ir.Transfer{Channel: g.IntN(3), Scope: scope, Sources: self, Targets: self}, g.twin(x)
	g.Add(&ir.Instr{Op: ir.OpSend, Attrs: a, Args: []*ir.Value{x}})
	return g.Add(&ir.Instr{Op: ir.OpRecv, Attrs: a, Args: []*ir.Value{otherwise}})
}
