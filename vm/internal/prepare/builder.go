package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/fingerprint"
	"github.com/amber/amber/vm/internal/symbolic"
)

// A rule returns values that equal the results of an instruction, or nil if it does not apply.
// The instructions that it makes go through the rules in turn.
type rule func(b *builder, in *ir.Instr) []*ir.Value

// one makes a rule of a function for instructions with one result.
func one(apply func(b *builder, in *ir.Instr) *ir.Value) rule {
	return func(b *builder, in *ir.Instr) []*ir.Value {
		if len(in.Results) == 1 {
			if v := apply(b, in); v != nil {
				return []*ir.Value{v}
			}
		}
		return nil
	}
}

// basics keep code in the one form that other rules expect, so every pass that makes code applies them.
var basics = []rule{one(mergeViews), one(simplifyPointwise), one(dropRequire), takeBranch}

// after returns the basic rules, followed by more.
func after(more ...rule) []rule { return slices.Concat(basics, more) }

// applying returns the pass that puts each instruction through the rules.
func applying(rules ...rule) func(*builder) {
	return func(b *builder) { b.apply(rules) }
}

// onlyWith returns the pass that applies the basic rules and more, and spares code that has none of the ops.
func onlyWith(ops []ir.Op, more ...rule) func(*builder) {
	return func(b *builder) {
		for in := range b.root.All() {
			if slices.Contains(ops, in.Op) {
				b.apply(after(more...))
				return
			}
		}
	}
}

// A builder rewrites code from first instruction to last, so that a rule sees operands that are
// already in their final form. Whatever the rules, it merges repeats and folds constant scalars.
type builder struct {
	Options
	z       *symbolic.Algebra
	root    *ir.Region
	effects ir.Effects
	// constant marks the values that depend on constants alone.
	constant map[*ir.Value]bool

	rules    []rule
	replaced copies
	// wanted marks the tensors to fold.
	wanted map[*ir.Value]bool

	region *ir.Region
	loc    *ir.Loc
	// isolated is set inside a region that a kernel evaluates, which repeats constants rather than use those outside.
	isolated bool
	// visible holds the pure instructions in scope by fingerprint, and added those keys in order.
	visible map[string]*ir.Instr
	added   []string
	key     fingerprint.Key
}

func newBuilder(root *ir.Region, z *symbolic.Algebra, options Options) *builder {
	return &builder{Options: options, z: z, root: root, effects: ir.Effects{}, constant: map[*ir.Value]bool{}}
}

func (b *builder) apply(rules []rule) {
	b.start(rules)
	b.rewrite(b.root, false)
}

func (b *builder) start(rules []rule) {
	b.rules = rules
	b.replaced = copies{}
	b.visible = make(map[string]*ir.Instr, len(b.root.Body))
}

func (b *builder) rewrite(r *ir.Region, isolated bool) {
	b.rebuild(r, isolated, b.visit, func() { b.substitute(r.Results) })
}

// rebuild empties a region, and has visit fill it again from each of its instructions. Then finish sets its results.
func (b *builder) rebuild(r *ir.Region, isolated bool, visit func(*ir.Instr), finish func()) {
	outer, wasIsolated, visible, height := b.region, b.isolated, b.visible, len(b.added)
	b.region = r
	if isolated {
		b.isolated = true
		b.visible = map[string]*ir.Instr{}
	}
	body := r.Body
	r.Body = make([]*ir.Instr, 0, len(body))
	for _, in := range body {
		visit(in)
	}
	finish()

	for _, key := range b.added[height:] {
		delete(b.visible, key)
	}
	b.added = b.added[:height]
	b.region, b.isolated, b.visible = outer, wasIsolated, visible
}

// newRegion returns a region with the instructions that body makes, for a loop or a branch.
func (b *builder) newRegion(params []ir.Type, body func(params []*ir.Value) (results []*ir.Value)) *ir.Region {
	r := ir.NewRegion(params...)
	b.rebuild(r, false, nil, func() { r.Results = body(r.Params) })
	return r
}

// visit moves an instruction of the old code into the new.
func (b *builder) visit(in *ir.Instr) {
	b.Poll()
	b.substitute(in.Args)
	if in.Op != ir.OpAttention { // whose region its kernel needs just as it is
		for _, r := range in.Regions {
			b.rewrite(r, !isControl(in))
		}
	}
	for i, v := range b.add(in) {
		if v != in.Results[i] {
			b.replaced[in.Results[i]] = v
		}
	}
}

func (b *builder) substitute(values []*ir.Value) {
	b.replaced.replace(values)
	for i, v := range values {
		if b.isolated && v.Is(ir.OpConstant) && v.Len() == 1 {
			values[i] = b.emit(ir.OpConstant, v.Def.Attrs)
		}
	}
}

// add returns values that equal the results of in, having appended it if need be.
func (b *builder) add(in *ir.Instr) []*ir.Value {
	b.loc = in.Loc
	for _, rule := range b.rules {
		if results := rule(b, in); results != nil {
			return b.shapedAs(results, in.Results)
		}
	}
	if b.effects.Of(in) != ir.Pure {
		b.region.Body = append(b.region.Body, in)
		return in.Results
	}
	if earlier := b.repeated(in); earlier != nil {
		return b.folded(earlier.Results)
	}
	b.region.Body = append(b.region.Body, in)
	if b.isConstant(in) {
		for _, v := range in.Results {
			b.constant[v] = true
		}
	}
	return b.folded(in.Results)
}

// shapedAs gives values the very shapes of those that they replace.
// A shape rule may have come to another expression for the same size, where other code counts on a number.
func (b *builder) shapedAs(values, replaced []*ir.Value) []*ir.Value {
	for i, v := range values {
		if !v.IsStatic() && !slices.Equal(v.Shape, replaced[i].Shape) {
			values = slices.Clone(values)
			values[i] = b.reshape(v, replaced[i].Shape)
		}
	}
	return values
}

// repeated returns an instruction in scope that equals in. If there is none, in will be that for later ones.
func (b *builder) repeated(in *ir.Instr) *ir.Instr {
	b.key = b.key[:0]
	b.key.Op(in.Op, in.Attrs)
	for _, arg := range in.Args {
		b.key.Address(arg)
	}
	if isControl(in) || !b.key.Regions(in.Regions...) {
		return nil
	}
	earlier := b.visible[string(b.key)]
	if earlier == nil {
		key := string(b.key)
		b.visible[key] = in
		b.added = append(b.added, key)
	}
	return earlier
}

func (b *builder) isConstant(in *ir.Instr) bool {
	if len(in.Results) > 0 && b.constant[in.Results[0]] {
		return true
	}
	return !slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return !b.constant[v] }) &&
		!slices.ContainsFunc(in.Regions, isOpen) && !hasSymbols(in)
}

// make checks a new instruction, and adds it.
func (b *builder) make(in *ir.Instr) []*ir.Value {
	b.Spend()
	types, err := ir.InferWith(b.z, in)
	if err != nil {
		panic(err)
	}
	in.SetResults(types)
	return b.add(in)
}

//go:noinline // into its hundred callers, which would swell the runner
func (b *builder) emit(op ir.Op, attrs any, args ...*ir.Value) *ir.Value {
	return b.make(&ir.Instr{Op: op, Attrs: attrs, Args: args, Loc: b.loc})[0]
}

// again makes an instruction like in, with other attributes and operands.
func (b *builder) again(in *ir.Instr, attrs any, args ...*ir.Value) *ir.Value {
	return b.make(&ir.Instr{Op: in.Op, Attrs: attrs, Args: args, Regions: clones(in.Regions, copies{}), Loc: b.loc})[0]
}

// inline adds a copy of a region's instructions, and returns its results.
func (b *builder) inline(r *ir.Region, args []*ir.Value) []*ir.Value {
	values := copies{}
	values.define(r.Params, args)
	for _, in := range r.Body {
		b.Spend()
		b.visit(clone(in, values))
	}
	results := values.of(r.Results)
	b.substitute(results)
	return results
}

// clone copies an instruction and its regions, and adds the values that they define to the map.
func clone(in *ir.Instr, values copies) *ir.Instr {
	copied := &ir.Instr{Op: in.Op, Attrs: in.Attrs, Args: values.of(in.Args), Regions: clones(in.Regions, values), Loc: in.Loc}
	copied.SetResults(ir.Types(in.Results))
	values.define(in.Results, copied.Results)
	return copied
}

func clones(regions []*ir.Region, values copies) (copied []*ir.Region) {
	for _, r := range regions {
		c := ir.NewRegion(ir.Types(r.Params)...)
		values.define(r.Params, c.Params)
		for _, in := range r.Body {
			c.Body = append(c.Body, clone(in, values))
		}
		c.Results = values.of(r.Results)
		copied = append(copied, c)
	}
	return copied
}

func (b *builder) tensor(t ir.Type, data *ir.Blob) *ir.Value {
	return b.emit(ir.OpConstant, &ir.Constant{DType: t.DType, Shape: t.Shape, Data: data})
}

func (b *builder) scalar(dtype tensor.DType, bits uint64) *ir.Value {
	return b.tensor(ir.TensorOf(dtype), scalarBlob(dtype, bits))
}

func (b *builder) number(dtype tensor.DType, n int) *ir.Value {
	return b.scalar(dtype, scalar.FromInt(dtype, int64(n)))
}

func (b *builder) compare(direction ir.Direction, x, y *ir.Value) *ir.Value {
	return b.emit(ir.OpCompare, &ir.Compare{Direction: direction}, x, y)
}

func (b *builder) convert(x *ir.Value, to tensor.DType) *ir.Value {
	return b.emit(ir.OpConvert, &ir.Cast{To: to}, x)
}

// section returns the indices of an axis from start up to end.
func (b *builder) section(x *ir.Value, axis, start, end int) *ir.Value {
	slice := &ir.Slice{Start: make([]int, x.Rank()), Limit: slices.Clone(x.Shape), Stride: slices.Repeat([]int{1}, x.Rank())}
	slice.Start[axis], slice.Limit[axis] = start, end
	return b.emit(ir.OpSlice, slice, x)
}

func (b *builder) broadcast(x *ir.Value, shape, axes []int) *ir.Value {
	return b.emit(ir.OpBroadcast, &ir.Broadcast{Shape: shape, Axes: axes}, x)
}

func (b *builder) reshape(x *ir.Value, shape []int) *ir.Value {
	return b.emit(ir.OpReshape, &ir.Shaped{Shape: shape}, x)
}

func (b *builder) transpose(x *ir.Value, perm []int) *ir.Value {
	return b.emit(ir.OpTranspose, &ir.Transpose{Perm: perm}, x)
}

// filled gives x, which is a scalar or has that shape already, the shape.
func (b *builder) filled(x *ir.Value, shape []int) *ir.Value {
	if x.Rank() == len(shape) {
		return x
	}
	return b.broadcast(x, shape, nil)
}
