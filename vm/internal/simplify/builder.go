// Package simplify improves a program whose shapes are all known.
//
// Most of it happens as instructions are added to a Builder, which sees operands
// that are already as simple as it can make them: it rewrites, merges repeats and
// folds constants in one pass. What it does depends on the program alone, so
// rewrites that move bits move them alike on every machine.
package simplify

import (
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// Options says how much a Builder may change.
type Options struct {
	// Rewrite allows everything but folding.
	Rewrite bool
	// Fold replaces what depends on constants alone by its value.
	Fold bool
	// Evaluate computes the one result of a region that has no parameters.
	Evaluate func(*ir.Region) *ir.Blob
}

// Builder appends simplified instructions to a region. Like ir.Builder, it
// panics with an *ir.Error if an instruction breaks its rule.
type Builder struct {
	Options
	region  *ir.Region
	loc     *ir.Loc
	effects ir.Effects
	// visible holds the instructions in scope, and added their keys in order.
	visible map[key]*ir.Instr
	added   []key
	// closed marks the values that depend on constants alone.
	closed map[*ir.Value]bool
	known  map[*ir.Value]*ir.Blob
}

// NewBuilder returns a builder that appends to r.
func NewBuilder(r *ir.Region, options Options) *Builder {
	return &Builder{
		Options: options, region: r, effects: ir.Effects{},
		visible: map[key]*ir.Instr{}, closed: map[*ir.Value]bool{}, known: map[*ir.Value]*ir.Blob{},
	}
}

// Region builds a nested region. An isolated one repeats, rather than uses, what lies outside.
func (b *Builder) Region(params []ir.Type, isolated bool, body ir.Body) *ir.Region {
	r, outer, visible, height := ir.NewRegion(params...), b.region, b.visible, len(b.added)
	b.region = r
	if isolated {
		b.visible = map[key]*ir.Instr{}
	}
	defer func() {
		b.forget(height)
		b.region, b.visible = outer, visible
	}()
	b.Return(body(r.Params))
	return r
}

// Try runs build. If that fails with an *ir.Error, what it added is removed.
func (b *Builder) Try(build func()) (err error) {
	length, height := len(b.region.Body), len(b.added)
	defer func() {
		if err != nil {
			b.forget(height)
			b.region.Body = b.region.Body[:length]
		}
	}()
	defer ir.Catch(&err)
	build()
	return nil
}

func (b *Builder) forget(height int) {
	for _, k := range b.added[height:] {
		delete(b.visible, k)
	}
	b.added = b.added[:height]
}

// Return gives the current region its results.
func (b *Builder) Return(results []*ir.Value) { b.region.Results = b.precomputed(results) }

// Add checks an instruction that has no results yet, and returns values equal to those it would give.
func (b *Builder) Add(in *ir.Instr) []*ir.Value {
	types, err := ir.Infer(in)
	if err != nil {
		panic(err)
	}
	b.loc = in.Loc
	if v := b.unchecked(in); v != nil {
		return []*ir.Value{v}
	}
	if b.effects.Of(in) != ir.Pure {
		in.Args = b.precomputed(in.Args)
		return b.append(in, types)
	}
	if results := b.withoutElements(in, types); results != nil {
		return results
	}
	if b.Rewrite && len(types) == 1 {
		if v := b.rewrite(in, types[0]); v != nil {
			return []*ir.Value{v}
		}
	}
	closed := b.isClosed(in)
	if !closed {
		in.Args = b.precomputed(in.Args)
	}
	k, mergeable := keyOf(in)
	if earlier := b.visible[k]; mergeable && earlier != nil {
		return b.folded(earlier.Results)
	}
	if mergeable {
		b.visible[k], b.added = in, append(b.added, k)
	}
	results := b.append(in, types)
	for _, v := range results {
		b.closed[v] = closed
	}
	return b.folded(results)
}

// Constant returns a value that holds data.
func (b *Builder) Constant(t ir.Type, data *ir.Blob) *ir.Value {
	return b.emit(ir.OpConstant, &ir.Constant{DType: t.DType, Shape: t.Shape, Data: data})
}

func (b *Builder) append(in *ir.Instr, types []ir.Type) []*ir.Value {
	in.SetResults(types)
	b.region.Body = append(b.region.Body, in)
	return in.Results
}

func (b *Builder) emit(op ir.Op, attrs any, args ...*ir.Value) *ir.Value {
	return b.Add(&ir.Instr{Op: op, Attrs: attrs, Args: args, Loc: b.loc})[0]
}

// again adds an instruction like in, with other attributes and operands.
func (b *Builder) again(in *ir.Instr, attrs any, args ...*ir.Value) *ir.Value {
	return b.Add(&ir.Instr{Op: in.Op, Attrs: attrs, Args: args, Regions: in.Regions, Loc: b.loc})[0]
}

func (b *Builder) rewrite(in *ir.Instr, result ir.Type) *ir.Value {
	if in.Op.Has(ir.Pointwise) {
		return b.pointwise(in, result)
	}
	if v := b.mergeViews(in, result); v != nil {
		return v
	}
	return b.sinkTranspose(in)
}

// withoutElements disposes of empty tensors, so that no later pass has to reason about them.
func (b *Builder) withoutElements(in *ir.Instr, types []ir.Type) []*ir.Value {
	hasElements := func(t ir.Type) bool { return t.ByteLen() > 0 }
	var results []*ir.Value
	switch {
	case in.Op == ir.OpConstant:
	case !slices.ContainsFunc(types, hasElements):
		results = make([]*ir.Value, len(types))
		for i, t := range types {
			results[i] = b.Constant(t, ir.NewBlob(nil))
		}
	case in.Op == ir.OpReduce && !hasElements(in.Args[0].Type):
		for i, t := range types {
			results = append(results, b.filled(in.Args[len(types)+i], t.Shape))
		}
	case in.Op == ir.OpDynamicUpdateSlice && !hasElements(in.Args[1].Type):
		results = in.Args[:1]
	}
	return results
}

// key is equal for instructions that give equal results.
type key struct {
	op   ir.Op
	args [3]*ir.Value
	rest string
}

// smallConstant is the size in bytes up to which constants are told apart by content.
const smallConstant = 64

func keyOf(in *ir.Instr) (k key, mergeable bool) {
	k = key{op: in.Op}
	if n := copy(k.args[:], in.Args); n < len(in.Args) {
		for _, arg := range in.Args[n:] {
			k.rest += fmt.Sprintf("%p", arg)
			if len(k.rest) > 1024 {
				return k, false
			}
		}
	}
	description, mergeable := Describe(in)
	k.rest += description
	return k, mergeable
}

// Describe returns a string that is equal for two uses of an op if their attributes and regions are.
// It names large constants by address, and gives up on regions other than plain combiners.
func Describe(in *ir.Instr) (description string, ok bool) {
	switch a := in.Attrs.(type) {
	case nil:
	case *ir.Constant:
		if a.Data.Len() <= smallConstant {
			return fmt.Sprint(a.DType, a.Shape) + string(kernel.Bytes(a.Data)), true
		}
		return fmt.Sprintf("%v%v@%p", a.DType, a.Shape, a.Data), true
	default:
		description = fmt.Sprint(a)
	}
	for _, r := range in.Regions {
		op, plain := r.PlainCombiner()
		if !plain {
			return "", false
		}
		description += op.String()
	}
	return description, true
}

func (b *Builder) scalar(dtype tensor.DType, bits uint64) *ir.Value {
	return b.Constant(ir.TensorOf(dtype), ScalarBlob(dtype, bits))
}
