package prepare

import "github.com/amber/amber/internal/format/ir"

// removeInvariants takes out of each loop's state what its body returns unchanged.
// JAX passes weights to a loop in that way.
func removeInvariants(r *ir.Region) {
	same := aliases{}
	same.find(r)
	if len(same) == 0 {
		return
	}
	same.replace(r.Results)
	for in := range r.All() {
		same.replace(in.Args)
		same.replace(in.Sizes)
		for _, nested := range in.Regions {
			same.replace(nested.Results)
		}
	}
}

// aliases maps a value to an earlier one that it always equals.
type aliases map[*ir.Value]*ir.Value

func (a aliases) first(v *ir.Value) *ir.Value {
	for a[v] != nil {
		v = a[v]
	}
	return v
}

func (a aliases) replace(values []*ir.Value) {
	for i, v := range values {
		values[i] = a.first(v)
	}
}

// find does inner loops first, since an outer loop may pass its state through them.
func (a aliases) find(r *ir.Region) {
	for _, in := range r.Body {
		for _, nested := range in.Regions {
			a.find(nested)
		}
		if in.Op == ir.OpWhile {
			a.shrink(in)
		}
	}
}

func (a aliases) shrink(loop *ir.Instr) {
	condition, body := loop.Regions[0], loop.Regions[1]
	var changing []int
	for i, initial := range loop.Args {
		isFit := hasSizesOf(initial, body.Params[i].Type) && hasSizesOf(initial, condition.Params[i].Type) && hasSizesOf(initial, loop.Results[i].Type)
		if !isFit || a.first(body.Results[i]) != body.Params[i] {
			changing = append(changing, i)
			continue
		}
		for _, v := range []*ir.Value{condition.Params[i], body.Params[i], loop.Results[i]} {
			a[v] = a.first(initial)
		}
	}
	loop.Args = ir.Pick(loop.Args, changing)
	body.Results = ir.Pick(body.Results, changing)
	for _, defined := range []*[]*ir.Value{&condition.Params, &body.Params, &loop.Results} {
		*defined = ir.Pick(*defined, changing)
		for i, v := range *defined {
			v.Index = i
		}
	}
}
