package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// A cutter restricts one step of a chain to a block. Each of the step's views gets a slot of its own.
type cutter struct {
	*chain
	step *Step
	kernel.Stage
}

func (c *chain) cut(s stage) kernel.Stage {
	k := &cutter{chain: c, step: s.Step}
	p, isProduct := s.Spec.(*kernel.Product)
	if !isProduct {
		k.Spec = k.program(s.Spec.(*kernel.Program), s.axes)
		return k.Stage
	}
	in, views := *p.Instr, [2]kernel.View{p.Lhs, p.Rhs}
	in.Args = slices.Clone(in.Args)
	for side, arg := range p.Instr.Args {
		axes := make([]int, len(s.axes))
		for i, axis := range s.axes {
			axes[i] = slices.Index(resultAxes(p.Instr, side), axis)
		}
		in.Args[side] = &ir.Value{Type: ir.TensorOf(arg.DType, k.shrunk(arg.Shape, axes)...)}
		views[side] = k.read(views[side], arg.DType, arg.Shape, axes)
	}
	epilogue := k.program(p.Epilogue, s.axes)
	in.SetResults([]ir.Type{ir.TensorOf(p.Instr.Results[0].DType, epilogue.Shape...)})
	k.Spec = &kernel.Product{Instr: &in, Lhs: views[0], Rhs: views[1], Epilogue: epilogue, StaticShape: p.Static()}
	return k.Stage
}

// shrunk returns a shape with the block's sizes on the given axes, of which some may be -1 for none.
func (k *cutter) shrunk(shape, axes []int) []int {
	shape = slices.Clone(shape)
	for i, axis := range axes {
		if axis >= 0 {
			shape[axis] = k.block[i]
		}
	}
	return shape
}

func (k *cutter) program(whole *kernel.Program, axes []int) *kernel.Program {
	p := &kernel.Program{Shape: k.shrunk(whole.Shape, axes), RowAxes: whole.RowAxes, Nodes: slices.Clone(whole.Nodes)}
	for i, n := range p.Nodes {
		switch n.Kind {
		case kernel.Load:
			p.Nodes[i].View = k.read(n.View, n.DType, whole.Shape, axes)
		case kernel.Index: // it has no buffer to move
			k.ok = k.ok && !slices.ContainsFunc(axes, func(axis int) bool { return n.View.Strides[axis] != 0 })
		}
	}
	out := whole.Outputs[0]
	view, slot := k.place(out.View, k.step.Writes[0].Value, p.Nodes[out.Node].DType, whole.Shape, axes)
	p.Outputs, k.Out = []kernel.Output{{Node: out.Node, View: view}}, []kernel.Slot{slot}
	return p
}

func (k *cutter) read(whole kernel.View, dtype tensor.DType, shape, axes []int) kernel.View {
	from := k.step.Reads[whole.Buffer]
	view, slot := k.place(whole, from.Value, dtype, shape, axes)
	if !slot.Temporary {
		if slot.Buffer = slices.Index(k.reads, from); slot.Buffer < 0 {
			slot.Buffer, k.reads = len(k.reads), append(k.reads, from)
		}
	}
	view.Buffer, k.In = len(k.In), append(k.In, slot)
	return view
}

// place returns a view of v for the first block, and the slot that moves it to the others.
func (k *cutter) place(view kernel.View, v *ir.Value, dtype tensor.DType, shape, axes []int) (kernel.View, kernel.Slot) {
	if i := slices.Index(k.passed[:], v); i >= 0 {
		k.ok = k.ok && view.Offset == 0 && ir.Product(shape) == v.Len() && access{0, view.Strides}.isDense(shape) &&
			!slices.Contains(axes, -1) && slices.IsSorted(axes)
		return kernel.View{Strides: kernel.RowMajor(k.shrunk(shape, axes))}, kernel.Slot{Temporary: true, Buffer: i}
	}
	view.Constant = false
	slot := kernel.Slot{Steps: make([]int, len(axes))}
	for i, axis := range axes {
		if axis < 0 || view.Strides[axis] == 0 {
			continue
		}
		k.ok = k.ok && view.Strides[axis] > 0
		slot.Steps[i] = view.Strides[axis] * k.block[i] * dtype.Size()
		if i == len(axes)-1 {
			view.Offset += view.Strides[axis] * k.start
		}
	}
	return view, slot
}
