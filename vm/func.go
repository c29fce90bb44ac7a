package vm

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/engine"
)

// Func is a function of a program, or of a session.
type Func struct {
	program *Program
	source  *ir.Func
	body    *engine.Function
	session *Session // nil outside one
	names   *signatureNames
}

type signatureNames struct{ inputs, outputs []string }

// AnySize stands in a [Port]'s shape for a size that may differ between calls.
const AnySize = -1

// Port describes an input or an output.
type Port struct {
	// Name is the name that the artifact gives it, or else "arr_0", "arr_1", ... by position.
	Name  string
	DType tensor.DType
	Shape []int
	// Donated marks an input that the program's author meant to be overwritten by a result.
	Donated bool
	// Dims is empty, or has an entry for each axis, which describes it if its size is [AnySize].
	Dims []Dim
}

// Dim is what an artifact says of a size that may differ between calls.
type Dim struct {
	// Name is a symbol such as "batch", an expression such as "past + length", or empty.
	// Among the ports of one function, sizes with the same name are equal.
	Name string
	// Min and Max are inclusive bounds. A Max of 0 is no bound.
	Min, Max int
}

// String returns the port as in "images: ?x8x8xf32" or "images: (batch <= 64)x8x8xf32".
func (p Port) String() string {
	shape := slices.Clone(p.Shape)
	for i, size := range shape {
		if size == AnySize {
			shape[i] = ir.Dynamic
		}
	}
	dims := make([]ir.Dim, len(p.Dims))
	for i, d := range p.Dims {
		dims[i] = ir.Dim(d)
	}
	return p.Name + ": " + ir.TensorOf(p.DType, shape...).Describe(dims)
}

// Name returns the function's name.
func (f *Func) Name() string { return f.source.Name }

// Inputs describes what the function takes.
func (f *Func) Inputs() []Port {
	inputs := ports(ir.Types(f.source.Body.Params), f.names.inputs, f.source.ParamDims)
	for _, i := range f.source.Donated {
		inputs[i].Donated = true
	}
	return inputs
}

// Outputs describes what the function returns.
func (f *Func) Outputs() []Port {
	return ports(f.source.Results, f.names.outputs, f.source.ResultDims)
}

func ports(types []ir.Type, names []string, dims [][]ir.Dim) []Port {
	list := make([]Port, len(types))
	for i, t := range types {
		list[i] = Port{Name: names[i], DType: t.DType, Shape: slices.Clone(t.Shape)}
		for _, d := range ir.At(dims, i) {
			list[i].Dims = append(list[i].Dims, Dim(d))
		}
		for axis, size := range t.Shape {
			if size == ir.Dynamic {
				list[i].Shape[axis] = AnySize
			}
		}
	}
	return list
}

// portNames falls back on the position where a name is missing or repeated.
func portNames(given []string, count int) []string {
	names, taken := make([]string, count), map[string]bool{"": true}
	for i := range names {
		if name := ir.At(given, i); !taken[name] {
			names[i] = name
			taken[name] = true
		}
	}
	for i := range names {
		if names[i] != "" {
			continue
		}
		names[i] = fmt.Sprintf("arr_%d", i)
		for taken[names[i]] {
			names[i] += "_"
		}
	}
	return names
}

// Call runs the function and returns new tensors. Outside a session, each call
// starts from the variables' initial values and the program's seed.
func (f *Func) Call(ctx context.Context, inputs ...*tensor.Tensor) ([]*tensor.Tensor, error) {
	outputs := make([]*tensor.Tensor, len(f.source.Results))
	if err := f.CallInto(ctx, outputs, inputs...); err != nil {
		return nil, err
	}
	return outputs, nil
}

// CallInto is Call with reused memory. Outputs has an entry for each result: a
// tensor of that result's type is overwritten, and nil or any other is replaced by
// a new one. So a loop that passes the same slice each time allocates nothing.
//
// An input is donated by giving that very tensor as an output too: it is then updated
// in place. Outputs that overlap inputs otherwise, or each other, are an [ErrSignature]. After
// an error, what the outputs hold is unspecified.
func (f *Func) CallInto(ctx context.Context, outputs []*tensor.Tensor, inputs ...*tensor.Tensor) error {
	if err := f.check(outputs, inputs); err != nil {
		return err
	}
	p := f.program
	if err := p.enter(); err != nil {
		return err
	}
	defer p.running.Done()
	if p.communicates {
		return f.runAlone(ctx, outputs, inputs)
	}
	return f.run(ctx, outputs, inputs)
}

func (f *Func) run(ctx context.Context, outputs, inputs []*tensor.Tensor) error {
	p := f.program
	if f.session == nil {
		return public(p.engine.Call(ctx, f.body, nil, inputs, outputs))
	}
	return f.session.with(ctx, func(state *engine.State) error {
		return public(p.engine.Call(ctx, f.body, state, inputs, outputs))
	})
}

// CallDonating is Call for a caller who is done with the inputs marked
// [Port.Donated]: each is reused for the first free result of its type.
func (f *Func) CallDonating(ctx context.Context, inputs ...*tensor.Tensor) ([]*tensor.Tensor, error) {
	outputs := make([]*tensor.Tensor, len(f.source.Results))
	if err := f.check(outputs, inputs); err != nil {
		return nil, err
	}
	free, taken := ir.Axes(len(outputs)), map[*tensor.Tensor]bool{}
	for _, donated := range ir.Pick(inputs, f.source.Donated) {
		fits := func(result int) bool { return f.source.Results[result].Compatible(engine.TypeOf(donated)) }
		if i := slices.IndexFunc(free, fits); i >= 0 && !taken[donated] {
			outputs[free[i]] = donated
			taken[donated] = true
			// Few results are passed over, such as a loss, so the gap is closed from the front.
			copy(free[1:], free[:i])
			free = free[1:]
		}
	}
	if err := f.CallInto(ctx, outputs, inputs...); err != nil {
		return nil, err
	}
	return outputs, nil
}

// CallNamed is Call with inputs and results under their [Port] names.
func (f *Func) CallNamed(ctx context.Context, inputs map[string]*tensor.Tensor) (map[string]*tensor.Tensor, error) {
	unused := maps.Clone(inputs)
	list := make([]*tensor.Tensor, len(f.source.Body.Params))
	for i := range list {
		name := f.names.inputs[i]
		list[i] = inputs[name]
		delete(unused, name)
	}
	if len(unused) > 0 {
		return nil, f.mismatch("it takes %v, found %q", f.Inputs(), slices.Sorted(maps.Keys(unused)))
	}
	outputs, err := f.Call(ctx, list...)
	if err != nil {
		return nil, err
	}
	named := make(map[string]*tensor.Tensor, len(outputs))
	for i, output := range outputs {
		named[f.names.outputs[i]] = output
	}
	return named, nil
}

func (f *Func) check(outputs, inputs []*tensor.Tensor) error {
	params := f.source.Body.Params
	if len(inputs) != len(params) {
		return f.mismatch("expected %d inputs %v, found %d", len(params), f.Inputs(), len(inputs))
	}
	if len(outputs) != len(f.source.Results) {
		return f.mismatch("expected room for %d outputs, found %d", len(f.source.Results), len(outputs))
	}
	for i, input := range inputs {
		if input == nil {
			return f.mismatch("input %d (%s) is missing", i, f.Inputs()[i])
		}
		if found := engine.TypeOf(input); !found.Compatible(params[i].Type) {
			return f.mismatch("input %d (%s): expected %s, found %s", i, f.names.inputs[i], params[i].Type, found)
		}
	}
	return f.checkOverlap(outputs, inputs)
}

func (f *Func) mismatch(format string, args ...any) error {
	return fmt.Errorf("%w for %q: %s", ErrSignature, f.Name(), fmt.Sprintf(format, args...))
}
