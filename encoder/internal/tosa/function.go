package tosa

import (
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
)

func (c *site) signature() *mlir.Function {
	return attrAs[*mlir.Function](c, "function_type", "a function type")
}

// declare adds a function without its body, so that calls can be typed in any order.
func (c *site) declare() *ir.Func {
	name, visibility := c.word("sym_name"), c.wordOr("sym_visibility", "public")
	c.Need(c.funcs[name] == nil, "@%s is defined twice", name)
	c.Need(len(c.op.Regions) == 1, "expected 1 region, found %d", len(c.op.Regions))
	signature := c.signature()
	f := &ir.Func{Name: name, Public: visibility == "public", Body: ir.NewRegion(c.rankedTypes(signature.Inputs)...), Loc: c.Loc}
	c.Module.Funcs = append(c.Module.Funcs, f)
	c.funcs[name] = f
	if slices.ContainsFunc(signature.Results, isUnranked) {
		c.funcs[name] = &ir.Func{} // it cannot be called, since only its body tells its results
	} else {
		f.Results = c.rankedTypes(signature.Results)
	}
	return f
}

// define lowers a declared function's body.
func (c *site) define(f *ir.Func) {
	signature, body := c.signature(), c.op.Regions[0]
	c.Need(len(body.Blocks) > 0, "function @%s has no body", f.Name)
	c.Fill(f.Body, func(params []*ir.Value) []*ir.Value {
		args := slices.Clone(params)
		for i, t := range signature.Inputs {
			if element := c.elementOf(t); f.Public && element.bits < element.dtype.Bits() {
				x := c.Array(params[i])
				args[i] = c.within(x, named{"argument", x}, element.limits()).Value
			}
		}
		return c.inline(body, args)
	})
	found := ir.Types(f.Body.Results)
	c.Need(len(found) == len(signature.Results), "expected %d results, found %d", len(signature.Results), len(found))
	f.Results = make([]ir.Type, len(found))
	for i, t := range signature.Results {
		f.Results[i] = c.declaredType(t, found[i])
		c.Need(found[i].Compatible(f.Results[i]), "expected result %d of type %s, found %s", i, t, found[i])
	}
	if f.Public {
		f.ParamNames = namesOrNone(mlir.Arguments.Names(c.op, len(f.Body.Params)), body.Blocks[0].Args)
		f.ResultNames = namesOrNone(mlir.Results.Names(c.op, len(found)), nil)
	}
}

// namesOrNone completes names from the locations of the values, and returns nil if there is still none.
func namesOrNone(names []string, values []*mlir.Value) []string {
	for i, v := range values {
		if names[i] == "" && v.Loc != nil {
			names[i] = v.Loc.Name
		}
	}
	if strings.Join(names, "") == "" {
		return nil
	}
	return names
}

func call(c *site) []*ir.Value {
	name := c.word("callee")
	callee := c.funcs[name]
	c.Need(callee != nil, "there is no function @%s", name)
	c.Need(callee.Body != nil, "@%s has an unranked result; infer its shapes first, with mlir-opt --tosa-infer-shapes", name)
	return c.Call(callee, lower.Values(c.args)...)
}
