package encoder

import (
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

// codeWriter writes the code section. decoder/code.go reads it in the same order.
type codeWriter struct {
	stream
	version ir.Version
	nodes   int

	numbers   map[any]int // of functions and variables
	registers map[*ir.Value]int
	inScope   int

	types      pool[string]
	attributes map[ir.Op]*pool[string]
	constants  pool[constantKey]
	data       *dataWriter
}

func writeCode(variables []*ir.Variable, funcs []*ir.Func, version ir.Version, data *dataWriter) *codeWriter {
	w := &codeWriter{
		version: version, numbers: map[any]int{}, registers: map[*ir.Value]int{},
		attributes: map[ir.Op]*pool[string]{}, data: data,
	}
	for i, variable := range variables {
		w.numbers[variable] = i
	}
	for i, f := range funcs {
		w.numbers[f] = i
	}
	w.addNodes(len(variables) + len(funcs))
	list(&w.stream, variables, w.variable)
	list(&w.stream, funcs, w.function)
	return w
}

func (w *codeWriter) addNodes(n int) {
	w.nodes += n
	checkLimit("functions, regions, instructions and values", w.nodes, wire.MaxNodes)
}

func (w *codeWriter) variable(v *ir.Variable) {
	w.tensorType(v.Type)
	initialized := v.Initial != nil && v.Type.DType != ir.Opaque
	if w.bool(initialized); initialized {
		w.constant(w.data.prepare(v.Initial, v.Type.DType))
	}
}

func (w *codeWriter) function(f *ir.Func) {
	if w.bool(f.Public); f.Public {
		w.string(f.Name)
	}
	list(&w.stream, f.Results, w.tensorType)
	list(&w.stream, slices.Compact(slices.Sorted(slices.Values(f.Donated))), w.uint)
	w.region(f.Body)
	clear(w.registers)
}

func (w *codeWriter) region(r *ir.Region) {
	outer := w.inScope
	w.addNodes(1 + len(r.Body))
	w.define(r.Params)
	list(&w.stream, r.Body, w.instruction)
	list(&w.stream, r.Results, w.register)
	w.inScope = outer
}

func (w *codeWriter) instruction(in *ir.Instr) {
	op, attrs := in.Downgraded(w.version)
	w.uint(int(op))
	if fields := ir.FieldsIn(attrs, w.version); len(fields) > 0 {
		w.attrs(op, fields)
	}
	counted(w, op.Info().Operands, in.Args, w.register)
	for _, size := range in.Sizes {
		w.register(size)
	}
	counted(w, op.Info().Regions, in.Regions, w.region)
	w.define(in.Results)
}

// counted writes operands or regions, with their count unless the op table fixes it.
func counted[T any](w *codeWriter, names string, items []T, write func(T)) {
	if _, variadic := ir.Arity(names); variadic {
		w.count(len(items))
	}
	for _, item := range items {
		write(item)
	}
}

func (w *codeWriter) define(values []*ir.Value) {
	w.addNodes(len(values))
	list(&w.stream, values, func(v *ir.Value) {
		w.tensorType(v.Type)
		w.inScope++
		w.registers[v] = w.inScope
	})
}

// register writes how many registers have been defined since v and are still in scope.
func (w *codeWriter) register(v *ir.Value) { w.uint(w.inScope - w.registers[v]) }

func (w *codeWriter) tensorType(t ir.Type) {
	var definition stream
	definition.plainType(t)
	if w.types.refer(&w.stream, string(definition.bytes)) {
		w.plainType(t)
	}
}

func (s *stream) plainType(t ir.Type) {
	s.uint(int(t.DType))
	list(s, t.Shape, s.size)
}

func (w *codeWriter) attrs(op ir.Op, fields []ir.Field) {
	for _, f := range fields {
		checkLimit("entries in one attribute", f.Len(), wire.MaxList)
		w.addItems(f.Len())
	}
	if w.attributes[op] == nil {
		w.attributes[op] = new(pool[string])
	}
	// Written with no pool to refer to, equal attributes have equal bytes.
	var key stream
	w.fields(&key, fields, key.plainType, func(c *constant) {
		key.uint(c.key.count)
		key.string(c.key.content)
	})
	if w.attributes[op].refer(&w.stream, string(key.bytes)) {
		w.fields(&w.stream, fields, w.tensorType, w.constant)
	}
}

func (w *codeWriter) fields(s *stream, fields []ir.Field, writeType func(ir.Type), writeConstant func(*constant)) {
	var dtype tensor.DType // a constant's is in the field before it
	for _, f := range fields {
		switch p := f.Ptr.(type) {
		case *int:
			s.int(*p)
		case *bool:
			s.bool(*p)
		case *string:
			s.string(*p)
		case *ir.Extent:
			s.size(int(*p))
		case *[]int:
			list(s, *p, s.int)
		case *ir.Sizes:
			list(s, *p, s.size)
		case *[]ir.Type:
			list(s, *p, writeType)
		case *tensor.DType:
			dtype = *p
			s.uint(int(dtype))
		case **ir.Blob:
			writeConstant(w.data.prepare(*p, dtype))
		case **ir.Func:
			s.uint(w.numbers[*p])
		case **ir.Variable:
			s.uint(w.numbers[*p])
		case ir.Enum:
			s.uint(int(f.EnumValue().Uint()))
		default:
			panic(fmt.Sprintf("attribute %s has the unknown kind %T", f.Name, p))
		}
	}
}

func (w *codeWriter) constant(c *constant) {
	if !w.constants.refer(&w.stream, c.key) {
		return
	}
	w.uint(int(c.key.dtype))
	w.uint(c.key.count)
	if c.chunks == nil {
		w.bytes = append(w.bytes, c.key.content...)
	}
}
