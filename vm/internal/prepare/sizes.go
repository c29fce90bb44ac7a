package prepare

import (
	"errors"
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/vm/internal/symbolic"
)

// A sizer copies a function's code, and gives every tensor sizes that are numbers or expressions.
// It applies each op's own rule to them, and what the rules and the program's assertions demand
// becomes the guards of the class. In its result, no symbolic size is zero.
//
// Some instructions have no such sizes: one may come from data, a loop's state may grow, a function
// may recurse. The segment ends before the first of those.
type sizer struct {
	*Segment
	function *Function
	request  Request
	options  Options
	z        *symbolic.Algebra

	region *ir.Region
	values copies
	// resized lists the copies whose attributes may hold symbolic sizes.
	resized []*ir.Instr
	// constant marks the copies of what depends on constants alone.
	constant map[*ir.Value]bool
	scalars
}

// errLater is the panic for an instruction that cannot be sized until more has run.
var errLater = errors.New("a size is not known yet")

func assignSizes(f *Function, request Request, options Options) *Segment {
	z, code := symbolic.New(), &ir.Region{}
	s := &sizer{
		Segment:  &Segment{Code: code, Sizes: z, End: request.Start},
		function: f, request: request, options: options, z: z,
		region: code, values: copies{}, constant: map[*ir.Value]bool{}, scalars: newScalars(),
	}
	if request.Start == 0 {
		s.all(request.Region.Params)
	}
	for s.End < len(request.Region.Body) && s.try(request.Region.Body[s.End]) {
		s.End++
	}
	s.Returns = s.End == len(request.Region.Body)
	s.Outputs = s.outputs()
	code.Results = s.all(s.Outputs)
	s.settle()
	return s.Segment
}

func (s *sizer) outputs() []*ir.Value {
	body := s.request.Region.Body
	switch {
	case s.Returns:
		return s.request.Region.Results
	case s.Refusal != nil && s.Refusal.OfExample:
		return nil
	case s.Refusal != nil:
		return s.Refusal.Instr.Args[1:]
	}
	var outputs []*ir.Value
	for _, in := range body[s.request.Start:s.End] {
		for _, v := range in.Results {
			if s.function.LastUses()[v] >= s.End && !s.function.constants()[v] {
				outputs = append(outputs, v)
			}
		}
	}
	return outputs
}

// try copies an instruction of the segment's own region, and reports whether the segment goes on.
func (s *sizer) try(in *ir.Instr) (copied bool) {
	length := len(s.Code.Body)
	defer func() {
		switch reason := recover().(type) {
		case nil:
		case *ir.Error:
			// Inside a branch or a loop, sizes that do not fit matter only if they are reached.
			if !isControl(in) {
				s.Refusal = &Refusal{Instr: in, Message: reason.Message, OfExample: true}
			}
			s.rollBack(length)
		default:
			if reason != any(errLater) {
				panic(reason)
			}
			s.rollBack(length)
		}
	}()
	if in.Op == ir.OpAssert {
		if holds, known := s.condition(s.one(in.Args[0])); known && !holds {
			s.Refusal = &Refusal{Instr: in, Message: in.Attrs.(*ir.Assert).Message}
			return false
		}
	}
	s.instruction(in)
	return true
}

// rollBack removes the effects of a branch that was being inlined. Pure code may be in use, and is otherwise swept.
func (s *sizer) rollBack(length int) {
	s.region = s.Code
	kept := slices.DeleteFunc(s.Code.Body[length:], func(in *ir.Instr) bool {
		return len(in.Results) == 0 || !s.constant[in.Results[0]]
	})
	s.Code.Body = s.Code.Body[:length+len(kept)]
}

func isControl(in *ir.Instr) bool { return in.Op == ir.OpWhile || in.Op == ir.OpCase }

// one returns the copy of v. A value from before the segment becomes an input, unless it is a constant.
func (s *sizer) one(v *ir.Value) *ir.Value {
	switch {
	case s.values[v] != nil:
	case v.Def != nil && s.function.constants()[v]:
		inner := s.region
		s.region = s.Code
		s.instruction(v.Def)
		s.region = inner
		for _, result := range v.Def.Results {
			s.constant[s.values[result]] = true
		}
	default:
		s.values[v] = s.input(v)
	}
	return s.values[v]
}

func (s *sizer) all(values []*ir.Value) []*ir.Value {
	list := make([]*ir.Value, len(values))
	for i, v := range values {
		list[i] = s.one(v)
	}
	return list
}

func (s *sizer) input(v *ir.Value) *ir.Value {
	param := &ir.Value{Type: ir.TensorOf(v.DType, slices.Clone(v.Shape)...), Index: len(s.Inputs)}
	s.Inputs = append(s.Inputs, v)
	s.Code.Params = append(s.Code.Params, param)
	example, _ := s.request.Example(v)
	for axis, size := range v.Shape {
		if size == ir.Dynamic {
			param.Shape[axis] = s.symbol(Symbol{Input: param.Index, Index: axis}, int64(example[axis]))
			s.z.Know(0, param.Shape[axis])
		}
	}
	s.separateZeros(param)
	return param
}

func (s *sizer) symbol(where Symbol, example int64) int {
	name := fmt.Sprintf("dim(%%%d, %d)", where.Input, where.Index)
	if where.IsElement {
		name = fmt.Sprintf("%%%d[%d]", where.Input, where.Index)
	}
	s.Symbols = append(s.Symbols, where)
	size := s.z.Symbol(name, example)
	if s.request.Fixed {
		return s.z.Fix(size)
	}
	return size
}

// separateZeros puts the calls in which v is empty into a class of their own.
func (s *sizer) separateZeros(v *ir.Value) {
	for _, size := range v.Shape {
		if !s.z.Proves(1, size) {
			s.z.Equal(size, 0)
		}
	}
	v.Shape = s.z.ResolveAll(v.Shape)
}

func (s *sizer) instruction(in *ir.Instr) {
	s.options.Spend()
	results := s.copy(in, s.all(in.Args))
	for i, declared := range in.Results {
		s.conform(results[i], declared.Type, "a result")
	}
	s.values.define(in.Results, results)
}

func (s *sizer) conform(v *ir.Value, declared ir.Type, what string) {
	for axis, size := range declared.Shape {
		if size != ir.Dynamic && !s.z.Equal(v.Shape[axis], size) {
			panic(&ir.Error{Message: fmt.Sprintf("expected %s of type %s, found %s", what, declared, s.z.Examples().Type(v.Type))})
		}
	}
}

func (s *sizer) copy(in *ir.Instr, args []*ir.Value) []*ir.Value {
	// The passes make a constant of a pure result without bytes, and no constant is opaque.
	isOpaque := func(v *ir.Value) bool { return v.DType == ir.Opaque }
	if slices.ContainsFunc(in.Results, isOpaque) && (ir.Effects{}).Of(in) == ir.Pure {
		panic(errLater)
	}
	switch in.Op {
	case ir.OpCall, ir.OpComposite:
		panic(errLater)
	case ir.OpWhile:
		return s.while(in, args)
	case ir.OpCase:
		return s.branch(in, args[0])
	case ir.OpDim:
		size := &ir.SizeOf{Size: ir.Extent(args[0].Shape[in.Attrs.(*ir.OnAxis).Axis])}
		copied := &ir.Instr{Op: ir.OpSize, Attrs: size, Loc: in.Loc}
		s.resized = append(s.resized, copied)
		return s.add(copied)
	case ir.OpAssert:
		if holds, known := s.condition(args[0]); known && holds {
			return nil
		}
	}
	copied := &ir.Instr{Op: in.Op, Attrs: in.Attrs, Args: args, Loc: in.Loc}
	if len(in.Sizes) > 0 {
		copied.Attrs = s.attributes(in)
		s.resized = append(s.resized, copied)
	}
	for _, r := range in.Regions {
		copied.Regions = append(copied.Regions, s.nested(r, ir.Types(r.Params)))
	}
	return s.add(copied)
}

// attributes puts the values of an instruction's size operands into its attributes.
func (s *sizer) attributes(in *ir.Instr) any {
	operands := in.Sizes
	return ir.MapSizes(in.Attrs, func(size int) int {
		if size != ir.Dynamic {
			return size
		}
		elements := s.elements(s.one(operands[0]))
		operands = operands[1:]
		if elements == nil {
			panic(errLater)
		}
		if size = elements[0]; !s.z.Within(size, -ir.MaxElements, ir.MaxElements) {
			s.z.Fix(size)
			panic(&ir.Error{Message: fmt.Sprintf("size %d is beyond the limit of %d", s.z.Example(size), ir.MaxElements)})
		}
		return s.z.Resolve(size)
	})
}

func (s *sizer) add(in *ir.Instr) []*ir.Value {
	types, err := ir.InferWith(s.z, in)
	if err != nil {
		if _, inNumbers := ir.Infer(s.z.Examples().Instr(in)); inNumbers != nil {
			err = inNumbers
		}
		panic(err)
	}
	if slices.ContainsFunc(types, func(t ir.Type) bool { return slices.Contains(t.Shape, ir.Dynamic) }) {
		panic(errLater)
	}
	in.SetResults(types)
	isConstant := in.Op.Info().Effect == ir.Pure && in.Op != ir.OpSize &&
		!slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return !s.constant[v] }) && !slices.ContainsFunc(in.Regions, isOpen)
	for _, v := range in.Results {
		s.separateZeros(v)
		if isConstant && !hasSymbols(in) {
			s.constant[v] = true
		}
	}
	s.region.Body = append(s.region.Body, in)
	return in.Results
}

func hasSymbols(in *ir.Instr) bool {
	found := slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return !v.IsStatic() })
	ir.MapSizes(in.Attrs, func(size int) int {
		found = found || ir.IsSymbolic(size)
		return size
	})
	return found
}

// settle gives every size the name that it has after all that was learnt.
func (s *sizer) settle() {
	s.z.Settle()
	if len(s.Symbols) == 0 {
		return
	}
	for _, in := range s.resized {
		in.Attrs = ir.MapSizes(in.Attrs, s.z.Resolve)
	}
	resolve := func(values []*ir.Value) {
		for _, v := range values {
			v.Shape = s.z.ResolveAll(v.Shape)
		}
	}
	resolve(s.Code.Params)
	for in := range s.Code.All() {
		resolve(in.Results)
		for _, r := range in.Regions {
			resolve(r.Params)
		}
	}
}
