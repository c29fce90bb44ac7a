package tosa

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// controlOps have the effects of what they run or touch.
var controlOps = opTable{
	"cond_if":        {operands: "condition input_list...", regions: 2, takes: booleans, doc: "case", lower: condIf},
	"while_loop":     {operands: "input_list...", regions: 2, doc: "while", lower: whileLoop},
	"custom":         {operands: "input_list...", doc: "custom_call of the host function domain_name.operator_name", lower: custom},
	"variable":       {doc: "a variable of the module", lower: declareVariable},
	"variable_read":  {doc: "load", lower: readVariable},
	"variable_write": {operands: "input1", doc: "store", lower: writeVariable},
	"func.call":      {operands: "operands...", lower: call},
}

// branch returns the body of region i of a cond_if, which takes the inputs or else captures what it needs.
func (c *site) branch(i int) ir.Body {
	return func([]*ir.Value) []*ir.Value {
		r := c.op.Regions[i]
		switch {
		case len(r.Blocks) == 0:
			return nil
		case len(r.Blocks[0].Args) == 0:
			return c.inline(r, nil)
		}
		return c.inline(r, lower.Values(c.args[1:]))
	}
}

func condIf(c *site) []*ir.Value {
	results := c.If(c.scalar(0).Value, c.branch(0), c.branch(1))
	// A case forgets the sizes on which its branches differ, where TOSA holds each to the declared ones.
	if len(results) > 0 && len(results) == len(c.op.Results) {
		for _, r := range results[0].Def.Regions {
			for i, v := range r.Results {
				declared := c.op.Results[i].Type
				c.Need(v.Compatible(c.declaredType(declared, v.Type)), "expected each branch to yield %s, found %s", declared, v.Type)
			}
		}
	}
	return results
}

func whileLoop(c *site) []*ir.Value {
	body := c.onlyBlock(c.op.Regions[1])
	c.Need(len(body.Args) == len(c.args), "expected %d region arguments, found %d", len(c.args), len(body.Args))
	state := make([]ir.Type, len(c.args))
	for i, arg := range body.Args {
		state[i] = c.declaredType(arg.Type, c.args[i].Type)
	}
	test := c.Region(state, func(params []*ir.Value) []*ir.Value {
		yielded := c.inline(c.op.Regions[0], params)
		c.Need(len(yielded) == 1 && yielded[0].DType == tensor.Bool && (!yielded[0].IsStatic() || yielded[0].Len() == 1),
			"expected the condition to yield one boolean, found %v", ir.Types(yielded))
		return []*ir.Value{c.Reshape(yielded[0], nil)}
	})
	step := c.Region(state, func(params []*ir.Value) []*ir.Value { return c.inline(c.op.Regions[1], params) })
	return c.Add(&ir.Instr{Op: ir.OpWhile, Args: lower.Values(c.args), Regions: []*ir.Region{test, step}})
}

func custom(c *site) []*ir.Value {
	name := c.word("operator_name")
	if domain := c.wordOr("domain_name", ""); domain != "" {
		name = domain + "." + name
	}
	attrs := &ir.CustomCall{Name: name, Config: c.wordOr("implementation_attrs", ""), Results: c.rankedTypes(mlir.TypesOf(c.op.Results))}
	return c.HostCall(attrs, lower.Values(c.args))
}

func declareVariable(c *site) []*ir.Value {
	v := &ir.Variable{Name: c.wordOr("sym_name", c.wordOr("name", ""))}
	c.Need(v.Name != "", "attribute sym_name is missing")
	c.Need(c.variables[v.Name] == nil, "variable @%s is declared twice", v.Name)
	if c.has("type") || !c.has("initial_value") {
		v.Type = c.variableType()
	}
	if c.has("initial_value") {
		initial := attrAs[*mlir.Dense](c, "initial_value", "a dense tensor")
		t := c.rankedType(initial.Type)
		c.Need(!c.has("type") || t.Equal(v.Type), "expected an initial value of type %s, found %s", v.Type, t)
		v.Type, v.Initial = t, ir.NewBlob(raw.Aligned(initial.Data, t.DType.Size()))
	}
	c.Need(v.Type.IsStatic(), "expected a variable of static shape, found %s", v.Type)
	c.variables[v.Name] = v
	c.Module.Variables = append(c.Module.Variables, v)
	return nil
}

// variableType reads a type that is written whole, or as its elements and var_shape.
func (c *site) variableType() ir.Type {
	t := attrAs[mlir.Type](c, "type", "a type")
	if !c.has("var_shape") {
		return c.rankedType(t)
	}
	shape := attrAs[*mlir.Dense](c, "var_shape", "a dense tensor")
	rank := shape.Type.Len()
	c.Need(mlir.Storage(shape.Type.Elem) == tensor.I64 && rank <= ir.MaxRank, "attribute var_shape: expected a list of sizes, found %s", shape.Type)
	whole := &mlir.Tensor{Elem: t}
	for i := range int(rank) {
		size := int64(scalar.Get(tensor.I64, shape.Data, i%(len(shape.Data)/8)))
		c.Need(size >= 0, "expected a variable of static shape, found a size of %d", size)
		whole.Shape = append(whole.Shape, size)
	}
	return c.rankedType(whole)
}

func (c *site) variable() *ir.Access {
	name := c.word("name")
	c.Need(c.variables[name] != nil, "there is no variable @%s", name)
	return &ir.Access{Variable: c.variables[name]}
}

func readVariable(c *site) []*ir.Value { return []*ir.Value{c.Emit(ir.OpLoad, c.variable())} }

func writeVariable(c *site) []*ir.Value {
	return c.Add(&ir.Instr{Op: ir.OpStore, Attrs: c.variable(), Args: lower.Values(c.args)})
}
