package plan

import (
	"fmt"
	"strings"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
	"github.com/amber/amber/internal/vm/settings"
)

// describe gives the sized plan its Steps.
func (s *sizing) describe() {
	for pc, it := range s.plan.items {
		in := s.sized.Instrs[pc]
		step := &settings.Step{Index: pc, Name: in.Op.String(), Loops: it.scope.Loops}
		if it.source != nil {
			step.Loc = it.source.Loc
		}
		if in.Op == cell.Call {
			step.Name = s.sized.Calls[in.Args[cell.Last]].Kernel.Name
		}
		switch {
		case in.Op.IsJump():
			step.Detail = fmt.Sprintf("to %d", in.Args[cell.Last])
		case it.op == cell.Call && it.kernel != nil:
			step.Detail, step.FLOPs = describeSpec(sizedSpec(it.kernel.spec, s.values))
		case it.op == cell.Copy:
			step.Detail = fmt.Sprintf("%d bytes", s.values.Of(it.reads[0].end)-s.values.Of(it.reads[0].start))
		case in.Op == cell.Apply:
			step.Name, step.Detail = it.primitive.Name, it.primitive.Operand.String()
			if step.FLOPs = int64(s.sized.Loops[in.Args[cell.Last]].Lanes); step.FLOPs > 1 {
				step.Detail = ir.TensorOf(it.primitive.Operand, cell.Lanes).String()
			}
		case in.Op > cell.Apply:
			step.Detail = it.writes[0].dtype.String()
		}
		s.sized.Steps = append(s.sized.Steps, step)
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
		return detail, 2*products(in) + int64(len(ops))*int64(in.Results[0].Len())
	case *kernel.Op:
		if spec.Instr.Op == ir.OpQuantizedDot {
			flops = 2 * int64(spec.Instr.Results[0].Len()) * int64(spec.Instr.Attrs.(*ir.Quantized).Depth)
		}
		return signature(spec.Instr), flops
	}
	return "", 0
}

func appliedOps(p *kernel.Program) []string {
	var ops []string
	for _, n := range p.Nodes {
		switch n.Kind {
		case kernel.Apply:
			ops = append(ops, n.Op.String())
		case kernel.Gather:
			ops = append(ops, "gather")
		case kernel.Reduce:
			ops = append(ops, "reduce("+n.Op.String()+")")
		}
	}
	return ops
}

func signature(in *ir.Instr) string {
	list := func(values []*ir.Value) string { return strings.Trim(fmt.Sprint(ir.Types(values)), "[]") }
	args := in.Args
	if in.Op == ir.OpAttention {
		args = args[:3] // the masks say little
	}
	return fmt.Sprintf("%s %s -> %s", in.Op, list(args), list(in.Results))
}

// products counts the multiplications of a kernel.Product.
func products(in *ir.Instr) int64 {
	rhs, results := in.Args[1].Shape, int64(in.Results[0].Len())
	switch a := in.Attrs.(type) {
	case *ir.Dot:
		return results * int64(ir.Product(ir.Pick(rhs, a.RhsContract)))
	case *ir.Attention:
		return (int64(in.Args[0].Len()) + results) * int64(rhs[len(rhs)-2])
	}
	return results * int64(ir.Product(rhs[:len(rhs)-1]))
}
