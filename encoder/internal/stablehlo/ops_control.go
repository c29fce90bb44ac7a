package stablehlo

import (
	"regexp"
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var controlOps = opTable{
	"func.call": {operands: variadic, types: anyValues, lower: funcCall, doc: "call"},
	"composite": {operands: variadic, regions: variadic, types: anyValues, lower: composite, doc: "composite, with its attributes as JSON"},
	"while":     {operands: variadic, regions: 2, types: anyValues, lower: while, doc: "while"},
	"if":        {operands: 1, regions: 2, types: anyValues, lower: ifOp, doc: "case"},
	"case":      {operands: 1, regions: variadic, types: anyValues, lower: caseOp, doc: "case"},

	"tuple":                {operands: variadic, types: anyValues, lower: tuple, doc: "nothing: a tuple is its tensors"},
	"get_tuple_element":    {operands: 1, types: anyValues, lower: getTupleElement, doc: "nothing"},
	"after_all":            {operands: variadic, types: anyValues, lower: afterAll, doc: "nothing: effects keep their order without tokens"},
	"create_token":         {types: anyValues, lower: afterAll, doc: "nothing"},
	"optimization_barrier": {operands: variadic, types: anyValues, lower: barrier, doc: "nothing"},
	"trace":                {operands: 1, types: storedTensors, lower: trace, doc: "nothing"},
}

func (c *site) operandTypes() []mlir.Type { return mlir.TypesOf(c.op.Operands) }
func (c *site) resultTypes() []mlir.Type  { return mlir.TypesOf(c.op.Results) }

// callee returns the function that an attribute names, which must have the op's own types.
func (c *site) callee(attribute string) *ir.Func {
	f, signature := c.function(c.string(attribute))
	c.needTypes("operands", c.operandTypes(), signature.Inputs)
	c.needTypes("results", c.resultTypes(), signature.Results)
	return f
}

func funcCall(c *site) []*ir.Value { return c.Call(c.callee("callee"), c.args...) }

var compositeName = regexp.MustCompile(`^[a-zA-Z]\w*(\.[\w$]+)+$`)

func composite(c *site) []*ir.Value {
	a := &ir.Composite{Name: c.string("name"), Version: c.intOr("version", 0), Attributes: c.json("composite_attributes")}
	c.Need(compositeName.MatchString(a.Name), "expected a name with a namespace, such as \"library.op\", found %q", a.Name)
	a.Callee = c.callee("decomposition")
	if results, ok := c.asCHLO(a.Name, c.group("composite_attributes")); ok {
		return results
	}
	return c.Add(&ir.Instr{Op: ir.OpComposite, Attrs: a, Args: c.args})
}

func while(c *site) []*ir.Value {
	state, condition, body := c.operandTypes(), c.block(0), c.block(1)
	c.needTypes("condition parameters", mlir.TypesOf(condition.Args), state)
	c.Need(len(returnedTypes(condition)) == 1, "expected a condition with 1 result, found %d", len(returnedTypes(condition)))
	c.needTypes("body parameters", mlir.TypesOf(body.Args), state)
	c.needTypes("body results", returnedTypes(body), state)
	c.needTypes("results", c.resultTypes(), state)
	return c.Add(&ir.Instr{Op: ir.OpWhile, Args: c.args, Regions: []*ir.Region{c.region(0), c.region(1)}})
}

// branches lowers the regions of if or case, once the selector is known to be a scalar of that type.
func (c *site) branches(selector tensor.DType) []*ir.Region {
	c.needLeaves("a selector", c.args, []ir.Type{ir.TensorOf(selector)})
	regions := make([]*ir.Region, len(c.op.Regions))
	for i := range regions {
		c.Need(len(c.block(i).Args) == 0, "expected branches without parameters, found %d", len(c.block(i).Args))
		c.needTypes("branch results", returnedTypes(c.block(i)), c.resultTypes())
		regions[i] = c.region(i)
	}
	return regions
}

func ifOp(c *site) []*ir.Value {
	regions := c.branches(tensor.Bool)
	slices.Reverse(regions) // false selects the first
	return c.Add(&ir.Instr{Op: ir.OpCase, Args: c.args, Regions: regions})
}

func caseOp(c *site) []*ir.Value {
	return c.Add(&ir.Instr{Op: ir.OpCase, Args: c.args, Regions: c.branches(tensor.I32)})
}

func tuple(c *site) []*ir.Value {
	c.needTypes("a result", c.resultTypes(), []mlir.Type{&mlir.Tuple{Elems: c.operandTypes()}})
	return c.args
}

func getTupleElement(c *site) []*ir.Value {
	element, first := c.element(c.op.Operands[0].Type, []int{c.int("index")})
	c.needTypes("a result", c.resultTypes(), []mlir.Type{element})
	return c.args[first : first+len(c.results)]
}

func afterAll(c *site) []*ir.Value {
	c.Need(len(c.op.Results) == 1, "expected 1 result, found %d", len(c.op.Results))
	for _, t := range slices.Concat(c.operandTypes(), c.resultTypes()) {
		c.Need(isToken(t), "expected a token, found %s", t)
	}
	return nil
}

func identity(c *site) []*ir.Value {
	c.needTypes("results", c.resultTypes(), c.operandTypes())
	return c.args
}

func barrier(c *site) []*ir.Value {
	c.needQuantizedPerTensor()
	return identity(c)
}

func trace(c *site) []*ir.Value {
	c.string("tag")
	return nil
}
