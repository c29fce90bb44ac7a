// Package interpret runs one op at a time, on dense tensors, with no rewrite.
//
// It is the plain path: it serves running without optimization and the tools that look at every
// value, and it is the oracle that optimized runs are tested against. So it shares the kernels
// with the planner, and nothing else. Control flow and effects are left to its caller.
package interpret

import (
	"errors"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels"
	"github.com/amber/amber/tensor"
)

// Host is the call that an interpreter works for.
type Host interface {
	Thread() *kernel.Thread
	// NewTensor returns a tensor that may hold anything. It counts against the budget until it is released.
	NewTensor(t ir.Type) *tensor.Tensor
	Release(tensors ...*tensor.Tensor)
}

// Scope is what the regions of an instruction can see.
type Scope interface {
	Value(v *ir.Value) *tensor.Tensor
	// Run runs a region. The caller releases its results.
	Run(r *ir.Region, args []*tensor.Tensor) []*tensor.Tensor
}

// Interpreter serves one call.
type Interpreter struct {
	env  *kernel.Env
	host Host
	// last remembers how each instruction last ran, since loops repeat their shapes.
	last map[*ir.Instr]*bound
}

// A bound instruction has static types and attributes, and the code to run it.
type bound struct {
	*ir.Instr
	sizes []int
	// run is nil if no result has elements.
	run func(args, results [][]byte)
}

// New returns an interpreter.
func New(env *kernel.Env, host Host) *Interpreter {
	return &Interpreter{env: env, host: host, last: map[*ir.Instr]*bound{}}
}

// Run returns the results of an op that is neither a constant, nor control flow, nor ordered.
// They are new, except that a require returns its operand.
func (p *Interpreter) Run(in *ir.Instr, args, sizeOperands []*tensor.Tensor, scope Scope) []*tensor.Tensor {
	b := p.bind(in, args, sizesOf(in, sizeOperands), scope)
	data := bytesOf(args)
	if in.Op == ir.OpRequire {
		Require(b.Instr, data[1], data[2:])
		return []*tensor.Tensor{args[0]}
	}
	results := make([]*tensor.Tensor, len(b.Results))
	for i, v := range b.Results {
		results[i] = p.host.NewTensor(v.Type)
	}
	if b.run != nil {
		b.run(data, bytesOf(results))
	}
	return results
}

func bytesOf(tensors []*tensor.Tensor) [][]byte {
	data := make([][]byte, len(tensors))
	for i, t := range tensors {
		data[i] = t.Bytes()
	}
	return data
}

func sizesOf(in *ir.Instr, operands []*tensor.Tensor) []int {
	sizes := make([]int, len(operands))
	for i, t := range operands {
		n := tensor.Data[int64](t)[0]
		if n < -ir.MaxElements || n > ir.MaxElements {
			kernel.Fail(in, "size %d is beyond the limit of %d", n, ir.MaxElements)
		}
		sizes[i] = int(n)
	}
	return sizes
}

func (p *Interpreter) bind(in *ir.Instr, args []*tensor.Tensor, sizes []int, scope Scope) *bound {
	hasShape := func(v *ir.Value, t *tensor.Tensor) bool { return slices.Equal(v.Shape, t.Shape()) }
	if b := p.last[in]; b != nil && slices.Equal(b.sizes, sizes) && slices.EqualFunc(b.Args, args, hasShape) {
		return b
	}
	b := &bound{Instr: &ir.Instr{Op: in.Op, Regions: in.Regions, Loc: in.Loc}, sizes: sizes}
	b.Attrs = ir.MapSizes(in.Attrs, func(size int) int {
		if size == ir.Dynamic {
			size, sizes = sizes[0], sizes[1:]
		}
		return size
	})
	for _, t := range args {
		b.Args = append(b.Args, &ir.Value{Type: ir.TensorOf(t.DType(), t.Shape()...)})
	}
	types, err := ir.Infer(b.Instr)
	if located, failed := errors.AsType[*ir.Error](err); failed {
		kernel.Fail(in, "%s", located.Message)
	}
	b.SetResults(types)
	if in.Op != ir.OpRequire && slices.ContainsFunc(types, func(t ir.Type) bool { return t.ByteLen() > 0 }) {
		b.run = p.lazily(func() func(args, results [][]byte) { return p.code(b.Instr, in, scope) })
	}
	// What a region captures may differ each time.
	if !slices.ContainsFunc(in.Regions, func(r *ir.Region) bool { return len(r.Captures()) > 0 }) {
		p.last[in] = b
	}
	return b
}

// lazily puts off binding until the results have been given memory, so that the hopeless is refused first.
func (p *Interpreter) lazily(bind func() func(args, results [][]byte)) func(args, results [][]byte) {
	var run func(args, results [][]byte)
	return func(args, results [][]byte) {
		if run == nil {
			run = bind()
		}
		run(args, results)
	}
}

// kernel returns the function that runs a spec. If isSerial, it uses the call's own thread alone.
func (p *Interpreter) kernel(spec kernel.Spec, isSerial bool) func(in, out [][]byte) {
	k := kernels.Bind(p.env, spec)
	return func(in, out [][]byte) {
		t := p.host.Thread()
		var temporaries []*tensor.Tensor
		temporary := func(size int) []byte {
			const aligned = 256 // from which a tensor starts on a cache line
			temporaries = append(temporaries, p.host.NewTensor(ir.TensorOf(tensor.U8, max(size, aligned))))
			return temporaries[len(temporaries)-1].Bytes()[:size]
		}
		// No view is marked as a constant, so the only forms are tables.
		for _, form := range k.Forms {
			table := temporary(form.Size)
			clear(table)
			form.Pack(t, table, nil)
			in = append(in[:len(in):len(in)], table)
		}
		if isSerial {
			ctx := t.Context()
			t = &kernel.Thread{}
			t.Begin(ctx, 1)
			defer t.End()
		}
		t.In, t.Out, t.Shared = in, out, nil
		if k.Shared > 0 {
			t.Shared = temporary(k.Shared)
		}
		t.Run(&k)
		p.host.Release(temporaries...)
	}
}
