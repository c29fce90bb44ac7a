package plan

import (
	"fmt"
	"strings"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/vm/internal/machine"
)

func (a *assembler) describe(it *item, in machine.Instr) *settings.Step {
	step := &settings.Step{Index: len(a.plan.Steps), Name: in.Op.String(), Loops: it.loops}
	if it.source != nil {
		step.Loc = it.source.Loc
	}
	switch in.Op {
	case machine.OpFloats32, machine.OpFloats64:
	case machine.OpCall:
		step.Name = a.plan.Calls[in.Arg].Kernel.Name
		if step.Detail, step.FLOPs = describeSpec(it.spec); it.op == machine.OpCopy {
			step.Detail = fmt.Sprintf("%d bytes", it.reads[0].end-it.reads[0].start)
		}
		for _, stage := range it.chained {
			detail, flops := describeSpec(stage.Spec)
			step.Detail, step.FLOPs = strings.TrimPrefix(step.Detail+" | "+detail, " | "), step.FLOPs+flops
		}
	case machine.OpCopy, machine.OpCopy32, machine.OpCopy64:
		step.Detail = fmt.Sprintf("%d bytes", it.reads[0].end-it.reads[0].start)
	default:
		if it.op == machine.OpLoop {
			step.Detail, step.FLOPs = it.source.Op.String()+" "+it.writes[0].dtype.String(), 1
		}
	}
	return step
}

func (a *assembler) describeJumps() {
	for pc, step := range a.plan.Steps {
		if in := a.plan.Instrs[pc]; isJump(in.Op) {
			step.Name, step.Detail = in.Op.String(), fmt.Sprintf("to %d", in.Arg)
		}
	}
}

func describeSpec(spec kernel.Spec) (detail string, flops int64) {
	switch spec := spec.(type) {
	case *kernel.Program:
		ops := appliedOps(spec)
		result := ir.TensorOf(spec.Nodes[spec.Outputs[0].Node].DType, spec.Shape...)
		return strings.TrimSuffix(fmt.Sprintf("%s: %s", result, strings.Join(ops, " ")), ": "), int64(len(ops)) * int64(result.Len())
	case *kernel.Product:
		in, ops := spec.Instr, appliedOps(spec.Epilogue)
		detail = signature(in)
		if len(ops) > 0 {
			detail += ", then " + strings.Join(ops, " ")
		}
		return detail, (2*int64(depth(in)) + int64(len(ops))) * int64(in.Results[0].Len())
	case *kernel.Op:
		return signature(spec.Instr), 0
	}
	return "", 0
}

func appliedOps(p *kernel.Program) []string {
	var ops []string
	for _, n := range p.Nodes {
		switch n.Kind {
		case kernel.Apply:
			ops = append(ops, n.Op.String())
		case kernel.Reduce:
			ops = append(ops, "reduce("+n.Op.String()+")")
		}
	}
	return ops
}

func signature(in *ir.Instr) string {
	list := func(values []*ir.Value) string { return strings.Trim(fmt.Sprint(ir.Types(values)), "[]") }
	return fmt.Sprintf("%s %s -> %s", in.Op, list(in.Args), list(in.Results))
}

// depth returns the number of products in each element of a dot or a conv.
func depth(in *ir.Instr) int {
	rhs := in.Args[1].Shape
	if dot, ok := in.Attrs.(*ir.Dot); ok {
		return ir.Product(ir.Pick(rhs, dot.RhsContract))
	}
	return ir.Product(rhs[:len(rhs)-1])
}
