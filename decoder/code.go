package decoder

import (
	"fmt"
	"math"

	"github.com/amber/amber/internal/base/bitpack"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

// codeReader reads the code section, in the order that encoder/code.go writes
// it. It checks structure and limits; shapes and types are left to ir.Verify.
type codeReader struct {
	*stream
	version ir.Version
	module  *ir.Module
	data    *dataReader
	nodes   int
	depth   int

	registers  []*ir.Value // those in scope
	types      pool[ir.Type]
	attributes map[ir.Op]*pool[attributes]
	constants  pool[typedBlob]
}

type attributes struct {
	value   any
	dynamic int // the number of size operands that they call for
	entries int // in their lists
}

type typedBlob struct {
	*ir.Blob
	dtype tensor.DType
}

func readCode(s *stream, data *dataReader, version ir.Version) *ir.Module {
	m := &ir.Module{}
	r := &codeReader{stream: s, version: version, module: m, data: data, attributes: map[ir.Op]*pool[attributes]{}}
	m.Variables = fill(r.nodeCount("variables"), r.variable)
	m.Funcs = fill(r.nodeCount("functions"), func() *ir.Func { return new(ir.Func) })
	for _, f := range m.Funcs {
		r.function(f)
	}
	r.end()
	return m
}

func (r *codeReader) nodeCount(what string) int {
	n := r.count(what, wire.MaxNodes)
	r.addNodes(n)
	return n
}

func (r *codeReader) addNodes(n int) {
	if r.nodes += n; r.nodes > wire.MaxNodes {
		r.failf("the program has more than the limit of %d functions, regions, instructions and values", wire.MaxNodes)
	}
}

func (r *codeReader) variable() *ir.Variable {
	v := &ir.Variable{Type: r.tensorType()}
	if r.bool() {
		v.Initial = r.constant(v.Type.DType)
	}
	return v
}

func (r *codeReader) function(f *ir.Func) {
	if f.Public = r.bool(); f.Public {
		f.Name = r.string()
	}
	f.Results = fill(r.count("results", wire.MaxNodes), r.tensorType)
	f.Donated = fill(r.count("donated parameters", wire.MaxNodes), func() int { return r.below("a parameter", wire.MaxNodes) })
	f.Body = r.region()
}

func (r *codeReader) region() *ir.Region {
	if r.depth > ir.MaxNesting {
		r.failf("regions are nested beyond the limit of %d", ir.MaxNesting)
	}
	outer := len(r.registers)
	r.depth++
	r.addNodes(1)
	region := &ir.Region{Params: r.define(nil)}
	region.Body = fill(r.nodeCount("instructions"), r.instruction)
	region.Results = fill(r.count("results", wire.MaxNodes), r.register)
	r.depth--
	r.registers = r.registers[:outer]
	return region
}

func (r *codeReader) instruction() *ir.Instr {
	in := &ir.Instr{Op: ir.Op(r.below("an opcode", math.MaxUint16))}
	info := in.Op.Info()
	if info == nil || !in.Op.In(r.version) {
		r.failf("expected an opcode of format %s, found %d", r.version, uint16(in.Op))
	}
	var attrs attributes
	if info.Attrs != nil {
		attrs = r.attrs(in.Op)
	}
	in.Attrs = attrs.value
	in.Args = fill(r.arity("operands", info.Operands), r.register)
	in.Sizes = fill(attrs.dynamic, r.register)
	in.Regions = fill(r.arity("regions", info.Regions), r.region)
	in.Results = r.define(in)
	return in
}

// arity returns the number of operands or regions, which is stored unless the op table fixes it.
func (r *codeReader) arity(what, names string) int {
	n, variadic := ir.Arity(names)
	if variadic {
		return r.count(what, wire.MaxNodes)
	}
	return n
}

func (r *codeReader) define(def *ir.Instr) []*ir.Value {
	first := len(r.registers)
	return fill(r.nodeCount("values"), func() *ir.Value {
		v := &ir.Value{Type: r.tensorType(), Def: def, Index: len(r.registers) - first}
		r.registers = append(r.registers, v)
		return v
	})
}

func (r *codeReader) register() *ir.Value {
	return r.registers[len(r.registers)-1-r.below("a register", len(r.registers))]
}

func (r *codeReader) tensorType() ir.Type {
	return r.types.refer(r.stream, "a type", func() ir.Type { return r.plainType(r.version) })
}

func (r *codeReader) attrs(op ir.Op) attributes {
	if r.attributes[op] == nil {
		if zero := op.NewAttrs(); len(ir.FieldsIn(zero, r.version)) == 0 {
			return attributes{value: zero} // the op gained them later
		}
		r.attributes[op] = new(pool[attributes])
	}
	attrs := r.attributes[op].refer(r.stream, "attributes", func() attributes { return r.fields(op.NewAttrs()) })
	r.addItems(attrs.entries) // the verifier walks them at each use
	return attrs
}

func (r *codeReader) fields(value any) attributes {
	attrs := attributes{value: value}
	size := func() int {
		n := r.size()
		if n == ir.Dynamic {
			attrs.dynamic++
		}
		return n
	}
	var dtype tensor.DType // a constant's is in the field before it
	for _, f := range ir.FieldsIn(value, r.version) {
		switch p := f.Ptr.(type) {
		case *int:
			*p = r.int()
		case *bool:
			*p = r.bool()
		case *string:
			*p = r.string()
		case *ir.Extent:
			*p = ir.Extent(size())
		case *[]int:
			*p = fill(r.count("entries", wire.MaxList), r.int)
		case *ir.Sizes:
			*p = fill(r.count("entries", wire.MaxList), size)
		case *[]ir.Type:
			*p = fill(r.count("entries", wire.MaxList), r.tensorType)
		case *tensor.DType:
			dtype = r.dtype(r.version)
			*p = dtype
		case **ir.Blob:
			*p = r.constant(dtype)
		case **ir.Func:
			*p = r.module.Funcs[r.below("a function", len(r.module.Funcs))]
		case **ir.Variable:
			*p = r.module.Variables[r.below("a variable", len(r.module.Variables))]
		case ir.Enum:
			f.EnumValue().SetUint(uint64(r.below(f.Name, len(p.Names()))))
			if since, feature := f.Needs(); since > r.version {
				r.failf("%s is not in format %s", feature, r.version)
			}
		default:
			panic(fmt.Sprintf("attribute %s has the unknown kind %T", f.Name, p))
		}
		attrs.entries += f.Len()
	}
	return attrs
}

func (r *codeReader) constant(expected tensor.DType) *ir.Blob {
	c := r.constants.refer(r.stream, "a constant", func() typedBlob {
		dtype := r.dtype(r.version)
		if dtype == ir.Opaque {
			r.failf("expected a constant with elements, found an opaque one")
		}
		count := r.below("a number of elements", min(ir.MaxElements, math.MaxInt/dtype.Size()-1)+1)
		if bitpack.Size(uint64(count), dtype.Bits()) > wire.MaxInline {
			return typedBlob{r.data.blob(dtype, count), dtype}
		}
		return typedBlob{ir.NewBlob(r.elements(dtype, count)), dtype}
	})
	if c.dtype != expected {
		r.failf("expected a constant of %s, found one of %s", expected, c.dtype)
	}
	return c.Blob
}
