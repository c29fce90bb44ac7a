// Package entry finds the functions of a module that can be called from outside.
package entry

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// Public returns the public functions, in order.
func Public(m *ir.Module) []*ir.Func {
	return slices.DeleteFunc(slices.Clone(m.Funcs), func(f *ir.Func) bool { return !f.Public })
}

// Find returns the public function with that name. The empty name means main, or else the only one.
func Find(m *ir.Module, name string) (*ir.Func, error) {
	public := Public(m)
	if name == "" && len(public) == 1 {
		return public[0], nil
	}
	name = cmp.Or(name, "main")
	var names []string
	for _, f := range public {
		if f.Name == name {
			return f, nil
		}
		names = append(names, f.Name)
	}
	return nil, fmt.Errorf("no function %q: the program has %q", name, names)
}
