package edit

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// flow follows weights to where they are used: through views, changes of precision, calls and loops.
type flow struct {
	edges   map[*ir.Value][]edge
	sources map[*ir.Value][]*ir.Value
	uses    map[*ir.Value][]use // those that no edge stands for
}

// edge leads to a value that holds elements of another: by a view, or if that is nil, as they are.
type edge struct {
	to   *ir.Value
	view *ir.Instr
}

// use is an operand of an instruction. With no instruction, the value is a result of a region.
type use struct {
	in      *ir.Instr
	operand int
	// strides has, for each axis of the operand, the distance in the weight between neighbours, or 0 if there is none.
	strides []int
}

func newFlow(m *ir.Module) *flow {
	fl := &flow{edges: map[*ir.Value][]edge{}, sources: map[*ir.Value][]*ir.Value{}, uses: map[*ir.Value][]use{}}
	for _, f := range m.Live() {
		if f.Public {
			fl.escape(f.Body.Results...)
			for _, param := range f.Body.Params {
				fl.sources[param] = append(fl.sources[param], nil)
			}
		}
		for in := range f.Body.All() {
			fl.instruction(in)
		}
	}
	return fl
}

func (fl *flow) link(from, to *ir.Value, view *ir.Instr) {
	fl.edges[from] = append(fl.edges[from], edge{to, view})
	fl.sources[to] = append(fl.sources[to], from)
}

func (fl *flow) escape(values ...*ir.Value) {
	for _, v := range values {
		fl.uses[v] = append(fl.uses[v], use{})
	}
}

func (fl *flow) instruction(in *ir.Instr) {
	switch callee := in.Callee(); {
	case in.Op == ir.OpDim:
	case isView(in):
		fl.link(in.Args[0], in.Results[0], in)
	case callee != nil:
		for i, arg := range in.Args {
			fl.link(arg, callee.Body.Params[i], nil)
		}
		for i, result := range in.Results {
			fl.link(callee.Body.Results[i], result, nil)
		}
	case in.Op == ir.OpWhile:
		fl.loop(in)
	default:
		for i, arg := range in.Args {
			fl.uses[arg] = append(fl.uses[arg], use{in: in, operand: i})
		}
		for _, r := range in.Regions {
			fl.escape(r.Results...)
		}
	}
}

// loop follows the state that a loop does not change, which is how JAX passes weights to its body.
func (fl *flow) loop(in *ir.Instr) {
	condition, body := in.Regions[0], in.Regions[1]
	for i, arg := range in.Args {
		if body.Results[i] != body.Params[i] {
			fl.uses[arg] = append(fl.uses[arg], use{in: in, operand: i})
			fl.escape(body.Results[i])
			continue
		}
		for _, to := range []*ir.Value{condition.Params[i], body.Params[i], in.Results[i]} {
			fl.link(arg, to, nil)
		}
	}
}

func isView(in *ir.Instr) bool {
	if in.Op == ir.OpConvert {
		return in.Results[0].DType.IsFloat()
	}
	return in.Op.Has(ir.ViewCopy) || in.Op == ir.OpDynamicSlice
}

// usesOf returns the uses of a constant.
func (fl *flow) usesOf(constant *ir.Value) []use {
	var uses []use
	strides := map[*ir.Value][]int{constant: rowMajor(constant.Shape)}
	for pending := []*ir.Value{constant}; len(pending) > 0; pending = pending[1:] {
		v := pending[0]
		for _, u := range fl.uses[v] {
			uses = append(uses, use{u.in, u.operand, strides[v]})
		}
		for _, e := range fl.edges[v] {
			if _, seen := strides[e.to]; !seen {
				strides[e.to] = e.follow(strides[v])
				pending = append(pending, e.to)
			}
		}
	}
	return uses
}

// rowMajor returns the strides of a dense tensor, with 0 where a size is 1 or a later one is dynamic.
func rowMajor(shape []int) []int {
	strides := make([]int, len(shape))
	step := 1
	for axis, size := range slices.Backward(shape) {
		if size != 1 {
			strides[axis] = step
		}
		step *= max(size, 0)
	}
	return strides
}

// follow returns the strides at the end of the edge. Axes that a reshape merges have the stride of the last.
func (e edge) follow(strides []int) []int {
	if e.view == nil {
		return strides
	}
	next := make([]int, e.to.Rank())
	switch a := e.view.Attrs.(type) {
	case *ir.Transpose:
		return ir.Pick(strides, a.Perm)
	case *ir.Broadcast:
		for axis, target := range a.Axes {
			next[target] = strides[axis]
		}
		return next
	}
	if e.view.Op != ir.OpReshape {
		return strides
	}
	from := e.view.Args[0].Shape
	for axis, step := range rowMajor(e.to.Shape) {
		for old, oldStep := range rowMajor(from) {
			isWithinOld := oldStep <= step && step < oldStep*max(from[old], 0)
			if isWithinOld && step%oldStep == 0 {
				next[axis] = strides[old] * (step / oldStep)
			}
		}
	}
	return next
}

// comesOnlyFrom reports whether v can hold nothing but the values marked in known, and adds its findings there.
func (fl *flow) comesOnlyFrom(known map[*ir.Value]bool, v *ir.Value) bool {
	if answer, found := known[v]; found {
		return answer
	}
	known[v] = false // what a recursive call finds
	isOther := func(source *ir.Value) bool { return !fl.comesOnlyFrom(known, source) }
	known[v] = len(fl.sources[v]) > 0 && !slices.ContainsFunc(fl.sources[v], isOther)
	return known[v]
}
