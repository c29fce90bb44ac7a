package tile

import (
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// Loop returns the loop of a pointwise op on any type it allows. For select, operand is the type of the choices.
func Loop(isa kernel.ISA, op ir.Op, attrs any, operand tensor.DType) kernel.Loop {
	g := newGraph(isa, 4)
	arity, _ := ir.Arity(op.Info().Operands)
	args := make([]*node, arity)
	for i := range args {
		args[i] = g.load(operand, vectorIn(inputs, i))
	}
	if op == ir.OpSelect {
		args[0].dtype = tensor.Bool
	}
	result := g.instr(op, attrs, args)
	if result.is(op) && op != ir.OpBitcast && result.args == [3]*node(append(args, nil, nil)[:3]) {
		return result.loop(isa, 0)
	}

	// It takes several loops, and so memory between them.
	m := vectorMachine(isa, []*node{result})
	memories := sync.Pool{New: func() any { return new(raw.Alloc(m.memory)) }}
	return func(dst, a, b, c unsafe.Pointer, n int) {
		var f frame
		memory := memories.Get().(*[]byte)
		m.startIn(&f, *memory)
		cursors, operands := m.cursors(&f), [...]unsafe.Pointer{a, b, c}
		for i, port := range m.ports {
			if cursors[i] = int64(uintptr(dst)); port.space == inputs {
				cursors[i] = int64(uintptr(operands[port.buffer]))
			}
		}
		m.runVectors(&f, n)
		memories.Put(memory)
		runtime.KeepAlive(operands)
		runtime.KeepAlive(dst)
	}
}

// Lanes returns the evaluator of a region of scalar constants and pointwise ops.
// It returns nil if the region has anything else, or uses outer values.
func Lanes(isa kernel.ISA, r *ir.Region) kernel.Lanes {
	return WidenedLanes(isa, r, 0)
}

// WidenedLanes is Lanes for a region on one inexact type, with a wider type in its place if wide is not 0.
// It also returns nil if the region has other inexact types, or depends on the precision of its own.
func WidenedLanes(isa kernel.ISA, r *ir.Region, wide tensor.DType) kernel.Lanes {
	if wide != 0 && slices.ContainsFunc(r.Body, func(in *ir.Instr) bool { return !canWiden(in, r.Results[0].DType) }) {
		return nil
	}
	results := newGraph(isa, len(r.Params)+len(r.Body)).region(r, wide)
	if results == nil {
		return nil
	}
	m := vectorMachine(isa, results)
	return func(t *kernel.Thread, n int, params, results [][]byte) {
		var f frame
		mark := t.Mark()
		m.start(&f, t, 0)
		cursors := m.cursors(&f)
		for i, port := range m.ports {
			if port.space == inputs {
				cursors[i] = address(params[port.buffer])
			} else {
				cursors[i] = address(results[port.buffer])
			}
		}
		m.runVectors(&f, n)
		t.Release(mark)
	}
}

func canWiden(in *ir.Instr, narrow tensor.DType) bool {
	dependsOnWidth := in.Op == ir.OpConvert || in.Op == ir.OpBitcast || in.Op == ir.OpReducePrecision
	if len(in.Results) != 1 || dependsOnWidth {
		return false
	}
	return in.Results[0].DType == narrow || in.Results[0].DType == tensor.Bool
}

func vectorIn(s space, buffer int) *view { return &view{space: s, buffer: buffer, strides: []int{1}} }

// region returns the results of r as functions of a vector for each parameter, or nil.
func (g *graph) region(r *ir.Region, wide tensor.DType) []*node {
	typeOf := func(v *ir.Value) tensor.DType {
		if wide == 0 || v.DType == tensor.Bool {
			return v.DType
		}
		return wide
	}
	nodes := map[*ir.Value]*node{}
	lookUp := func(values []*ir.Value) (found []*node) {
		for _, v := range values {
			if nodes[v] == nil {
				return nil
			}
			found = append(found, nodes[v])
		}
		return found
	}
	for i, param := range r.Params {
		if param.Rank() > 0 {
			return nil
		}
		nodes[param] = g.load(typeOf(param), vectorIn(inputs, i))
	}
	for _, in := range r.Body {
		switch args := lookUp(in.Args); {
		case in.Op == ir.OpConstant && in.Results[0].Rank() == 0:
			var bits element
			copy(raw.Bytes(bits[:]), kernel.Bytes(in.Attrs.(*ir.Constant).Data))
			nodes[in.Results[0]] = g.convert(g.literal(in.Results[0].DType, bits), typeOf(in.Results[0]))
		case in.Op.Has(ir.Pointwise) && args != nil:
			nodes[in.Results[0]] = g.instr(in.Op, in.Attrs, args)
		default:
			return nil
		}
	}
	return lookUp(r.Results)
}

// vectorMachine compiles results for vectors of any length. A result may take the place of a parameter.
func vectorMachine(isa kernel.ISA, results []*node) *machine {
	stores := make([]store, len(results))
	for i, n := range results {
		stores[i] = store{n, vectorIn(outputs, i)}
	}
	c := newCompiler(isa, tiling{rows: whole(nil), cols: whole([]axis{{Size: capacity(stores)}})}, stores)
	values := make([]*register, len(results))
	for i, n := range results {
		// Nothing is stored until every parameter has been read.
		if values[i] = c.value(n); len(results) > 1 {
			if !values[i].slot {
				values[i] = c.move(values[i])
			}
			values[i].pinned = true
		}
	}
	for i, s := range stores {
		c.store(values[i], s.view)
	}
	return c.finish()
}

func (m *machine) runVectors(f *frame, n int) {
	for cursors := m.cursors(f); n > 0; n -= m.cols {
		f.counts[perColumn] = min(n, m.cols)
		f.run(m.each)
		for i, port := range m.ports {
			cursors[i] += int64(m.cols * port.size)
		}
	}
}

// lanesAtOnce is the number of lanes that a task gives to a region.
const lanesAtOnce = 1024

// Map returns the kernel of the op map.
func Map(_ *kernel.Env, op *kernel.Op) kernel.Kernel {
	in, apply := op.Instr, op.Regions[0]
	n := in.Results[0].Len()
	task := func(t *kernel.Thread, i int) {
		first, lanes := i*lanesAtOnce, min(lanesAtOnce, n-i*lanesAtOnce)
		params, results := t.Buffers(len(in.Args)), t.Buffers(1)
		for k, arg := range in.Args {
			params[k] = section(t.In[k], arg.DType, first, lanes)
		}
		results[0] = section(t.Out[0], in.Results[0].DType, first, lanes)
		apply(t, lanes, params, results)
	}
	return kernel.Kernel{Name: "map", Run: func(t *kernel.Thread) { t.Parallel((n+lanesAtOnce-1)/lanesAtOnce, task) }}
}

// section returns n elements of a buffer.
func section(buffer []byte, dtype tensor.DType, first, n int) []byte {
	return buffer[first*dtype.Size() : (first+n)*dtype.Size()]
}
