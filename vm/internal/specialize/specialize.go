// Package specialize copies code for given inputs, so that every shape is
// static: it inlines calls, resolves sizes, takes the branches that constants
// choose, and applies each op's rule again.
//
// Some code has no static form: a size may come from data, a loop's state may
// change shape, a function may recurse. Specialization stops before the first such
// instruction, and the engine comes back for the rest when it knows more. It stops
// likewise before sizes that break a rule, which are an error only if reached.
package specialize

import (
	"errors"
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/simplify"
)

// Inlining can multiply a program's size. Past these bounds, calls are made at run time instead.
const (
	maxInstructions = 1 << 18
	maxDepth        = 2 * ir.MaxNesting
)

// Input is a value that the code uses, with what is known about it.
type Input struct {
	Value *ir.Value
	Type  ir.Type
	// Data is nil unless the code is for these very elements.
	Data *ir.Blob
}

// Request is code to specialize.
type Request struct {
	simplify.Options
	Inputs []Input
	Body   []*ir.Instr
	// Outputs returns the values that are needed after the first count instructions.
	Outputs func(count int) []*ir.Value
	// Poll panics if the work has been cancelled.
	Poll func()
}

// Prefix returns a region, with a parameter for each input, that does what the
// first count instructions do. If it stopped because of the next one, it says why.
func Prefix(request Request) (r *ir.Region, count int, reason error) {
	types := make([]ir.Type, len(request.Inputs))
	for i, input := range request.Inputs {
		types[i] = input.Type
	}
	r = ir.NewRegion(types...)
	s := &specializer{Builder: simplify.NewBuilder(r, request.Options), poll: request.Poll}
	values := scope{}
	for i, input := range request.Inputs {
		values[input.Value] = r.Params[i]
		if input.Data != nil {
			values[input.Value] = s.Constant(input.Type, input.Data)
		}
	}
	for count < len(request.Body) && !s.doomed {
		if reason = s.Try(func() { s.instruction(values, request.Body[count]) }); reason != nil {
			break
		}
		count++
	}
	s.Return(values.all(request.Outputs(count)))
	simplify.Sweep(r)
	if request.Rewrite {
		simplify.Hoist(r)
	}
	return r, count, reason
}

// scope maps the values of one activation of a function to their copies.
type scope map[*ir.Value]*ir.Value

func (s scope) all(values []*ir.Value) []*ir.Value {
	copies := make([]*ir.Value, len(values))
	for i, v := range values {
		copies[i] = s[v]
	}
	return copies
}

type specializer struct {
	*simplify.Builder
	poll         func()
	calls        []*ir.Func
	instructions int
	// depth counts calls and regions, regions only the latter.
	depth, regions int
	// isolated is set inside a region that a kernel evaluates.
	isolated bool
	// doomed is set by an assertion that is sure to be reached and to fail. What follows may rely on it.
	doomed bool
}

var errNotStatic = errors.New("a size depends on values that are not known here")

func stop(in *ir.Instr, reason error) { panic(&ir.Error{Loc: in.Loc, Message: reason.Error()}) }

func (s *specializer) instruction(values scope, in *ir.Instr) {
	s.poll()
	if s.instructions++; s.instructions > maxInstructions || s.depth > maxDepth || s.doomed {
		stop(in, errors.New("the code is too large to plan at once"))
	}
	results := s.copy(values, in, s.operands(values, in.Args))
	for i, declared := range in.Results {
		if !results[i].IsStatic() {
			stop(in, errNotStatic)
		}
		if !results[i].Compatible(declared.Type) {
			stop(in, fmt.Errorf("expected a result of type %s, found %s", declared.Type, results[i].Type))
		}
		values[declared] = results[i]
	}
}

// operands gives an isolated region its own copies of constants.
func (s *specializer) operands(values scope, args []*ir.Value) []*ir.Value {
	copies := values.all(args)
	for i, v := range copies {
		if s.isolated && v.Len() == 1 {
			if data := s.Value(v); data != nil {
				copies[i] = s.Constant(v.Type, data)
			}
		}
	}
	return copies
}

func (s *specializer) copy(values scope, in *ir.Instr, args []*ir.Value) []*ir.Value {
	switch in.Op {
	case ir.OpCall, ir.OpComposite:
		return s.call(in, args)
	case ir.OpWhile:
		return s.while(values, in, args)
	case ir.OpCase:
		return s.branch(values, in, args[0])
	case ir.OpDim:
		size := args[0].Shape[in.Attrs.(*ir.OnAxis).Axis]
		return []*ir.Value{s.Constant(ir.TensorOf(tensor.I64), simplify.ScalarBlob(tensor.I64, uint64(size)))}
	case ir.OpAssert:
		if holds, known := s.integer(args[0]); known && holds != 0 {
			return nil
		} else if known && s.regions == 0 {
			s.doomed = true
		}
	case ir.OpMap:
		if s.Rewrite && isPointwise(in.Regions[0]) {
			return s.inlineMap(values, in, args)
		}
	}
	copied := &ir.Instr{Op: in.Op, Attrs: s.attributes(values, in), Args: args, Loc: in.Loc}
	for _, r := range in.Regions {
		copied.Regions = append(copied.Regions, s.region(ir.Types(r.Params), true, func(params []*ir.Value) []*ir.Value {
			return s.inline(values, r, params)
		}))
	}
	return s.Add(copied)
}

func (s *specializer) attributes(values scope, in *ir.Instr) any {
	if len(in.Sizes) == 0 {
		return in.Attrs
	}
	sizes := values.all(in.Sizes)
	return ir.MapSizes(in.Attrs, func(size int) int {
		if size != ir.Dynamic {
			return size
		}
		n, known := s.integer(sizes[0])
		if !known {
			stop(in, errNotStatic)
		}
		if n < -ir.MaxElements || n > ir.MaxElements {
			stop(in, fmt.Errorf("size %d is beyond the limit of %d", n, ir.MaxElements))
		}
		sizes = sizes[1:]
		return int(n)
	})
}

// integer returns the value of a scalar that depends on constants alone.
func (s *specializer) integer(v *ir.Value) (n int64, known bool) {
	data := s.Value(v)
	if data == nil {
		return 0, false
	}
	return scalar.Int(v.DType, scalar.Get(v.DType, kernel.Bytes(data), 0)), true
}

// inline copies a region's instructions into the current one.
func (s *specializer) inline(values scope, r *ir.Region, args []*ir.Value) []*ir.Value {
	for i, p := range r.Params {
		values[p] = args[i]
	}
	s.depth++
	for _, in := range r.Body {
		s.instruction(values, in)
	}
	s.depth--
	return s.operands(values, r.Results)
}

func (s *specializer) region(params []ir.Type, isolated bool, body ir.Body) *ir.Region {
	outer := s.isolated
	s.isolated = outer || isolated
	s.regions++
	defer func() { s.isolated, s.regions = outer, s.regions-1 }()
	return s.Region(params, isolated, body)
}

func (s *specializer) call(in *ir.Instr, args []*ir.Value) []*ir.Value {
	callee := in.Callee()
	if slices.Contains(s.calls, callee) {
		stop(in, errors.New("a function cannot recurse here"))
	}
	if _, err := ir.Infer(&ir.Instr{Op: in.Op, Attrs: in.Attrs, Args: args, Loc: in.Loc}); err != nil {
		panic(err)
	}
	s.calls = append(s.calls, callee)
	results := s.inline(scope{}, callee.Body, args)
	s.calls = s.calls[:len(s.calls)-1]
	return results
}
