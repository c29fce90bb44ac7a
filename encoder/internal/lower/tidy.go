package lower

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// Tidy puts a module in a normal form. MLIR's tools drop dead ops, and merge and
// move constants, whenever they convert a program; so that the artifact does not
// depend on which tools ran, those choices are all made again here.
func Tidy(m *ir.Module) {
	effects := ir.Effects{}
	for _, f := range m.Funcs {
		prune(f.Body, effects, map[*ir.Value]bool{})
		p := placer{seed: maphash.MakeSeed(), originals: map[literalKey]*ir.Value{}, canonical: map[*ir.Value]*ir.Value{}, placed: map[*ir.Value]*ir.Value{}}
		p.region(f.Body)
	}
}

// prune drops the instructions that nothing needs, and adds to used each value that r does need.
func prune(r *ir.Region, effects ir.Effects, used map[*ir.Value]bool) {
	use := func(values []*ir.Value) {
		for _, v := range values {
			used[v] = true
		}
	}
	use(r.Results)
	var kept []*ir.Instr
	for _, in := range slices.Backward(r.Body) {
		if !slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return used[v] }) && effects.Of(in) != ir.Ordered {
			continue
		}
		kept = append(kept, in)
		use(in.Args)
		use(in.Sizes)
		for _, nested := range in.Regions {
			prune(nested, effects, used)
		}
	}
	slices.Reverse(kept)
	r.Body = kept
}

// isLiteral reports whether v is a constant or a splat of one, which the source may write as a single op.
// A weight is none: it must stay apart from its equals, so that it can be replaced alone.
func isLiteral(v *ir.Value) bool {
	if v.Def == nil || v.Def.Literal() == nil || v.Def.Weight != nil {
		return false
	}
	return v.Is(ir.OpConstant) || v.Def.Args[0].Def.Weight == nil
}

// placer defines each literal just before its first use, unless an equal one is in scope.
type placer struct {
	seed      maphash.Seed
	originals map[literalKey]*ir.Value
	canonical map[*ir.Value]*ir.Value // the first of the source's literals that equals each
	placed    map[*ir.Value]*ir.Value // the copy in scope of each canonical literal
}

type literalKey struct {
	typ  string
	hash uint64
}

// original returns the first literal seen that equals v.
func (p *placer) original(v *ir.Value) *ir.Value {
	if p.canonical[v] == nil {
		data := literalBytes(v)
		key := literalKey{v.String(), maphash.Bytes(p.seed, data)}
		if earlier := p.originals[key]; earlier == nil || !bytes.Equal(literalBytes(earlier), data) {
			p.originals[key] = v
		}
		p.canonical[v] = p.originals[key]
	}
	return p.canonical[v]
}

func literalBytes(v *ir.Value) []byte {
	if v.Is(ir.OpBroadcast) {
		v = v.Def.Args[0]
	}
	data, _ := v.Def.Attrs.(*ir.Constant).Data.Bytes() // an importer's blobs are in memory
	return data
}

func (p *placer) region(r *ir.Region) {
	var body []*ir.Instr
	var local []*ir.Value
	var place func(values []*ir.Value) []*ir.Value
	place = func(values []*ir.Value) []*ir.Value {
		values = slices.Clone(values) // lowerings share their lists
		for i, v := range values {
			if !isLiteral(v) {
				continue
			}
			original := p.original(v)
			if p.placed[original] == nil {
				in := &ir.Instr{Op: original.Def.Op, Attrs: original.Def.Attrs, Args: place(original.Def.Args), Loc: v.Def.Loc}
				in.SetResults([]ir.Type{v.Type})
				body, local, p.placed[original] = append(body, in), append(local, original), in.Results[0]
			}
			values[i] = p.placed[original]
		}
		return values
	}
	for _, in := range r.Body {
		if len(in.Results) == 1 && isLiteral(in.Results[0]) {
			continue
		}
		if in.Weight != nil && in.Op == ir.OpBroadcast { // its element, too, is its own
			body = append(body, in.Args[0].Def, in)
			continue
		}
		in.Args, in.Sizes = place(in.Args), place(in.Sizes)
		for _, nested := range in.Regions {
			p.region(nested)
		}
		body = append(body, in)
	}
	r.Results = place(r.Results)
	r.Body = body
	for _, original := range local {
		delete(p.placed, original)
	}
}
