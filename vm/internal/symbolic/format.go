package symbolic

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/amber/amber/internal/format/ir"
)

// Format writes a size as in "past + 2*length".
func (z *Algebra) Format(size int) string {
	var terms []string
	for _, t := range z.terms(size) {
		var factors []string
		if t.factor != 1 || len(t.atoms) == 0 {
			factors = append(factors, fmt.Sprint(t.factor))
		}
		for _, a := range t.atoms {
			factors = append(factors, z.formatAtom(z.expressions[a-ir.FirstSymbolic].atom))
		}
		terms = append(terms, strings.Join(factors, "*"))
	}
	if len(terms) == 0 {
		return "0"
	}
	return strings.NewReplacer("+ -1*", "- ", "+ -", "- ", "-1*", "-").Replace(strings.Join(terms, " + "))
}

func (z *Algebra) formatAtom(a *atom) string {
	if len(a.args) == 0 {
		return a.name
	}
	args := make([]string, len(a.args))
	for i, arg := range a.args {
		args[i] = ir.SizeString(arg) // in full, nested atoms could double in length at each level
	}
	return a.name + "(" + strings.Join(args, ", ") + ")"
}

// Legend explains the symbolic sizes in some code, and then gives the guards, a line each.
func (z *Algebra) Legend(code *ir.Region) []string {
	used := map[int]bool{}
	var note func(size int) int
	note = func(size int) int {
		if ir.IsSymbolic(size) && !used[size] {
			used[size] = true
			for _, t := range z.terms(size) {
				for _, a := range t.atoms {
					for _, arg := range z.expressions[a-ir.FirstSymbolic].atom.args {
						note(arg)
					}
				}
			}
		}
		return size
	}
	values := slices.Clone(code.Params)
	for in := range code.All() {
		ir.MapSizes(in.Attrs, note)
		values = append(values, in.Results...)
	}
	for _, v := range values {
		for _, size := range v.Shape {
			note(size)
		}
	}
	var lines []string
	for _, size := range slices.Sorted(maps.Keys(used)) {
		lines = append(lines, ir.SizeString(size)+" is "+z.Format(size))
	}
	operators := map[ir.Direction]string{ir.GE: ">=", ir.EQ: "==", ir.NE: "!="}
	for _, g := range z.guards {
		// The limits on every tensor would only hide the rest.
		if terms := z.terms(g.size); terms[len(terms)-1].factor < ir.MaxElements/16 {
			lines = append(lines, "given "+z.Format(g.size)+" "+operators[g.relation]+" 0")
		}
	}
	return lines
}
