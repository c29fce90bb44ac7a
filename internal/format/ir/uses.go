package ir

import (
	"iter"
	"slices"
)

// Uses yields every value that in reads, its regions' own values included, perhaps more than once.
func (in *Instr) Uses() iter.Seq[*Value] {
	return func(yield func(*Value) bool) { in.eachUse(yield) }
}

func (in *Instr) eachUse(yield func(*Value) bool) bool {
	each := func(values []*Value) bool {
		return !slices.ContainsFunc(values, func(v *Value) bool { return !yield(v) })
	}
	if !each(in.Args) || !each(in.Sizes) {
		return false
	}
	for _, r := range in.Regions {
		for _, nested := range r.Body {
			if !nested.eachUse(yield) {
				return false
			}
		}
		if !each(r.Results) {
			return false
		}
	}
	return true
}

// Captures returns the values from outside that r uses, in order of first use.
func (r *Region) Captures() []*Value {
	seen := map[*Value]bool{}
	var define func(r *Region)
	define = func(r *Region) {
		for _, p := range r.Params {
			seen[p] = true
		}
		for _, in := range r.Body {
			for _, result := range in.Results {
				seen[result] = true
			}
			for _, nested := range in.Regions {
				define(nested)
			}
		}
	}
	define(r)
	var captures []*Value
	for v := range (&Instr{Regions: []*Region{r}}).Uses() {
		if !seen[v] {
			seen[v], captures = true, append(captures, v)
		}
	}
	return captures
}

// PlainCombiner returns the commutative and associative op that r applies to its two parameters, if that is all it does.
func (r *Region) PlainCombiner() (Op, bool) {
	if len(r.Params) != 2 || len(r.Results) != 1 || len(r.Body) != 1 || r.Results[0].Def != r.Body[0] {
		return 0, false
	}
	switch in := r.Body[0]; in.Op {
	case OpAdd, OpMul, OpMax, OpMin, OpAnd, OpOr, OpXor:
		return in.Op, slices.Contains(in.Args, r.Params[0]) && slices.Contains(in.Args, r.Params[1])
	}
	return 0, false
}

// LastUses gives, for each value in r or its nested regions that is used, the position in its own region
// of the last instruction to use it. For a result of that region, it is the position after them all.
func (r *Region) LastUses() map[*Value]int {
	last := map[*Value]int{}
	// Each value points at the position that the walk has reached in its region.
	cursors := map[*Value]*int{}
	var walk func(r *Region)
	walk = func(r *Region) {
		position := new(int)
		define := func(values []*Value) {
			for _, v := range values {
				cursors[v] = position
			}
		}
		use := func(values []*Value) {
			for _, v := range values {
				last[v] = *cursors[v]
			}
		}
		define(r.Params)
		for _, in := range r.Body {
			use(in.Args)
			use(in.Sizes)
			for _, nested := range in.Regions {
				walk(nested)
			}
			define(in.Results)
			*position++
		}
		use(r.Results)
	}
	walk(r)
	return last
}
