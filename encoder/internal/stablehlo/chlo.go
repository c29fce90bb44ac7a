package stablehlo

import (
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

type (
	unaryFormula  func(b *ir.Builder, x *ir.Value) *ir.Value
	binaryFormula func(b *ir.Builder, x, y *ir.Value) *ir.Value
)

var chloOps = func() opTable {
	const pointwiseFormula = "a formula of pointwise ops"
	t := opTable{
		"chlo.erf":               {operands: 1, types: computedTensors, lower: single(func(c *site) *ir.Value { return c.Op(ir.OpErf, c.args...) }), doc: "erf"},
		"chlo.tan":               {operands: 1, types: computedTensors, lower: single(func(c *site) *ir.Value { return c.Op(ir.OpTan, c.args...) }), doc: "tan"},
		"chlo.constant":          {types: storedTensors, lower: single(constant), doc: "constant"},
		"chlo.constant_like":     {operands: 1, lower: single(constantLike), doc: "constant, broadcast"},
		"chlo.top_k":             {operands: 1, lower: func(c *site) []*ir.Value { return c.topK(ir.Static(c.int("k"))) }, doc: "top_k"},
		"chlo.broadcast_compare": {operands: 2, lower: single(broadcastCompare), doc: "broadcast, compare"},
		"chlo.broadcast_select":  {operands: 3, lower: single(func(c *site) *ir.Value { return c.Op(ir.OpSelect, c.broadcastOperands()...) }), doc: "broadcast, select"},
		"chlo.ragged_dot":        {operands: 3, lower: single(raggedDot), doc: "select, dot"},
		"chlo.scan":              {operands: variadic, regions: 1, lower: scan, doc: "while"},
	}
	for name, f := range map[string]unaryFormula{
		"acos": lower.Acos, "acosh": lower.Acosh, "asin": lower.Asin, "asinh": lower.Asinh, "atan": lower.Atan, "atanh": lower.Atanh,
		"cosh": hyperbolic(lower.Cosh, ir.OpAdd), "sinh": hyperbolic(lower.Sinh, ir.OpSub),
		"bessel_i1e": lower.BesselI1e, "digamma": lower.Digamma, "lgamma": lower.Lgamma,
		"erf_inv": lower.ErfInv, "erfc": lower.Erfc, "conj": lower.Conj, "square": lower.Square,
		"is_inf": lower.IsInf, "is_pos_inf": isInfinity(1), "is_neg_inf": isInfinity(-1),
	} {
		formula := func(c *site) *ir.Value { return f(c.Builder, c.args[0]) }
		t["chlo."+name] = &opDef{operands: 1, types: computedTensors, doc: pointwiseFormula, lower: single(formula)}
	}
	broadcasting := func(name, doc string, f binaryFormula) {
		t["chlo.broadcast_"+name] = &opDef{operands: 2, types: computedTensors, doc: "broadcast, " + doc, lower: single(func(c *site) *ir.Value {
			args := c.broadcastOperands()
			return f(c.Builder, args[0], args[1])
		})}
	}
	for name, f := range map[string]binaryFormula{"next_after": lower.NextAfter, "polygamma": lower.Polygamma, "zeta": lower.Zeta, "mulhi": lower.MulHigh} {
		t["chlo."+name] = &opDef{operands: 2, doc: pointwiseFormula, lower: single(func(c *site) *ir.Value { return f(c.Builder, c.args[0], c.args[1]) })}
		if name != "mulhi" {
			broadcasting(name, pointwiseFormula, f)
		}
	}
	for name, op := range map[string]ir.Op{
		"add": ir.OpAdd, "subtract": ir.OpSub, "multiply": ir.OpMul, "divide": ir.OpDiv, "remainder": ir.OpRem, "power": ir.OpPow,
		"maximum": ir.OpMax, "minimum": ir.OpMin, "atan2": ir.OpAtan2, "and": ir.OpAnd, "or": ir.OpOr, "xor": ir.OpXor, "complex": ir.OpComplex,
		"shift_left": ir.OpShiftLeft, "shift_right_arithmetic": ir.OpShiftRightArithmetic, "shift_right_logical": ir.OpShiftRightLogical,
	} {
		broadcasting(name, op.String(), func(b *ir.Builder, x, y *ir.Value) *ir.Value { return b.Op(op, x, y) })
	}
	return t
}()

// asCHLO lowers a composite or custom call that stands for a CHLO op with the given attributes.
func (c *site) asCHLO(name string, a attrs) (results []*ir.Value, ok bool) {
	def := c.table[name]
	if dialectOf(name) != "chlo" || def == nil || def.operands != len(c.op.Operands) || def.regions != 0 {
		return nil, false
	}
	standIn := *c
	standIn.attrs = a
	return standIn.apply(def), true
}

// hyperbolic rounds as CHLO's own decomposition does, and so as XLA does: the result is
// exp(x - log 2) plus or minus exp(-x - log 2), except where the difference would cancel.
func hyperbolic(accurate unaryFormula, combine ir.Op) unaryFormula {
	return func(b *ir.Builder, x *ir.Value) *ir.Value {
		if x.DType != tensor.F32 && x.DType != tensor.F64 {
			return accurate(b, x)
		}
		logHalf := b.Float(x.DType, -math.Ln2)
		halves := b.Op(combine, b.Op(ir.OpExp, b.Op(ir.OpAdd, x, logHalf)), b.Op(ir.OpExp, b.Op(ir.OpSub, logHalf, x)))
		if combine == ir.OpAdd {
			return halves
		}
		return b.Select(b.Compare(ir.LT, b.Op(ir.OpAbs, x), b.Float(x.DType, 1)), accurate(b, x), halves)
	}
}

func isInfinity(sign int) unaryFormula {
	return func(b *ir.Builder, x *ir.Value) *ir.Value {
		return b.Op(ir.OpAnd, lower.IsInf(b, x), b.Compare(ir.EQ, b.Convert(x, tensor.F32), b.Float(tensor.F32, math.Inf(sign))))
	}
}

func constantLike(c *site) *ir.Value {
	dtype := c.result().DType
	var value *ir.Value
	switch n := c.dict.Get("value").(type) {
	case mlir.Int:
		value = c.Int(dtype, n.Value)
	case mlir.Bool:
		value = c.Int(dtype, int64(count(bool(n))))
	default:
		value = c.Float(dtype, c.float("value"))
	}
	return c.Splat(value, c.Shape(c.args[0]))
}

// topK finds the greatest elements of the first operand, or the least if largest is false.
func (c *site) topK(k ir.Size) []*ir.Value {
	order := func(x *ir.Value) *ir.Value { return x }
	if c.has("largest") && !c.bool("largest") {
		reverse := ir.OpNot
		if c.args[0].DType.IsFloat() {
			reverse = ir.OpNeg
		}
		order = func(x *ir.Value) *ir.Value { return c.Op(reverse, x) }
	}
	values, indices := c.TopK(order(c.args[0]), k)
	return []*ir.Value{order(values), indices}
}

func broadcastCompare(c *site) *ir.Value {
	args := c.broadcastOperands()
	return c.compare(args[0], args[1])
}

// broadcastOperands gives the operands one shape: as NumPy does, unless broadcast_dimensions places those of lower rank.
func (c *site) broadcastOperands() []*ir.Value {
	rank := slices.MaxFunc(c.args, func(x, y *ir.Value) int { return x.Rank() - y.Rank() }).Rank()
	one := ir.Static(1)
	shape, axes := slices.Repeat([]ir.Size{one}, rank), make([][]int, len(c.args))
	for i, x := range c.args {
		axes[i] = ir.Axes(rank)[rank-x.Rank():]
		if x.Rank() < rank {
			axes[i] = c.intsOr("broadcast_dimensions", axes[i])
		}
		c.Need(len(axes[i]) == x.Rank(), "expected %d broadcast_dimensions, found %d", x.Rank(), len(axes[i]))
		for from, to := range axes[i] {
			c.Need(0 <= to && to < rank, "broadcast dimension %d is out of range for rank %d", to, rank)
			switch size := c.Dim(x, from); {
			case size == one:
			case shape[to] == one || size.Known() != ir.Dynamic:
				shape[to] = size
			case shape[to].Known() == ir.Dynamic:
				sofar := c.SizeValue(shape[to])
				shape[to] = c.SizeOf(c.Select(c.Compare(ir.EQ, sofar, c.SizeValue(one)), c.SizeValue(size), sofar))
			}
		}
	}
	args := make([]*ir.Value, len(c.args))
	for i, x := range c.args {
		args[i] = c.Broadcast(x, shape, axes[i])
	}
	return args
}

// raggedDot gives lhs an axis over the groups, along which each element is zero except in its own.
func raggedDot(c *site) *ir.Value {
	lhs, rhs, sizes := c.args[0], c.args[1], c.args[2]
	numbers := c.raggedNumbers()
	list := func(name string) []int { return numbers.intsOr(name+"_dimensions", nil) }
	dot := ir.Dot{
		LhsBatch: list("lhs_batching"), RhsBatch: list("rhs_batching"),
		LhsContract: list("lhs_contracting"), RhsContract: list("rhs_contracting"), Result: c.result().DType,
	}
	ragged, groups := list("lhs_ragged"), list("rhs_group")
	c.Need(len(ragged) == 1 && 0 <= ragged[0] && ragged[0] < lhs.Rank(), "expected one ragged axis of %s, found %v", lhs.Type, ragged)
	c.Need(sizes.DType.IsInteger() && sizes.Rank() > 0, "expected a list of group sizes, found %s", sizes.Type)
	if lhs.DType != rhs.DType {
		lhs, rhs = c.Convert(lhs, dot.Result), c.Convert(rhs, dot.Result)
	}
	if slices.Contains(dot.LhsBatch, ragged[0]) {
		return c.Dot(lhs, rhs, dot)
	}

	// The sizes may vary along the batch, and along the axes of the ragged one's kind that precede it.
	kin, group := ir.Axes(lhs.Rank(), dot.LhsBatch, dot.LhsContract), lhs.Rank()
	contracted := slices.Contains(dot.LhsContract, ragged[0])
	if contracted {
		kin = dot.LhsContract
	}
	axes := []int{group}
	if sizes.Rank() > 1 {
		axes = slices.Concat(dot.LhsBatch, kin[:slices.Index(kin, ragged[0])], axes)
	}
	sizes = c.Convert(sizes, tensor.I64)
	shape := append(c.Shape(lhs), c.Dim(sizes, sizes.Rank()-1))
	past := c.Op(ir.OpSub, c.Broadcast(c.Array(sizes).Cumulative(ir.OpAdd, -1).Value, shape, axes), c.Iota(tensor.I64, shape, ragged[0]))
	inside := c.Op(ir.OpAnd, c.Compare(ir.GT, past, c.Int(tensor.I64, 0)), c.Compare(ir.LE, past, c.Broadcast(sizes, shape, axes)))
	spread := c.Select(inside, c.Broadcast(lhs, shape, ir.Axes(group)), c.Int(lhs.DType, 0))

	if !contracted {
		c.Need(len(groups) == 1, "expected one group axis of rhs, found %v", groups)
		dot.LhsContract, dot.RhsContract = append(dot.LhsContract, group), append(dot.RhsContract, groups[0])
		return c.Dot(spread, rhs, dot)
	}
	product, at := c.Dot(spread, rhs, dot), group-len(dot.LhsContract)
	return c.Transpose(product, append([]int{at}, ir.Axes(product.Rank(), []int{at})...)...)
}

// raggedNumbers reads the dimension numbers, which a composite lists without their names.
func (c *site) raggedNumbers() attrs {
	const name = "ragged_dot_dimension_numbers"
	lists, unnamed := c.dict.Get(name).(mlir.Array)
	if !unnamed {
		return c.group(name)
	}
	fields := []string{"lhs_batching", "rhs_batching", "lhs_contracting", "rhs_contracting", "lhs_ragged", "rhs_group"}
	c.Need(len(lists) == len(fields), "attribute %s: expected %d lists, found %d", name, len(fields), len(lists))
	numbers := attrs{im: c.translator}
	for i, field := range fields {
		numbers.dict.Set(field+"_dimensions", lists[i])
	}
	return numbers
}

// scan loops over an axis of the inputs, whose state is a count, the outputs so far, and the carried values.
func scan(c *site) []*ir.Value {
	block, axis := c.block(0), c.int("dimension")
	params, steps := c.leafTypes(mlir.TypesOf(block.Args)...), c.leafTypes(returnedTypes(block)...)
	c.Need(len(params) == len(c.args), "expected %d region arguments, found %d", len(c.args), len(params))
	n := 0 // inputs lose an axis on their way into the region, and carried values do not
	for n < len(params) && params[n].Rank() < c.args[n].Rank() {
		c.axisOf("dimension", c.args[n])
		n++
	}
	inputs, carried := c.args[:n], c.args[n:]
	outputs := len(steps) - len(carried)
	c.Need(outputs >= 0, "expected at least %d region results, found %d", len(carried), len(steps))
	var length ir.Size
	if n > 0 {
		length = c.Dim(inputs[0], axis)
	} else {
		length = ir.Static(c.int("scan_dim_size"))
	}
	zero, one := c.Int(tensor.I64, 0), c.Int(tensor.I64, 1)
	state := []*ir.Value{zero}
	for _, t := range steps[:outputs] {
		c.Need(0 <= axis && axis <= t.Rank(), "dimension %d is out of range for a step of %s", axis, t)
		shape := slices.Insert(ir.Statics(t.Shape...), axis, length)
		for i, size := range shape {
			if size == ir.Static(ir.Dynamic) { // only an input can say how large
				c.Need(n > 0 && inputs[0].Rank() == len(shape), "the size of a step of %s cannot be told", t)
				shape[i] = c.Dim(inputs[0], i)
			}
		}
		state = append(state, c.Splat(c.Int(t.DType, 0), shape))
	}
	return c.While(append(state, carried...), func(state []*ir.Value) *ir.Value {
		return c.Compare(ir.LT, state[0], c.SizeValue(length))
	}, func(state []*ir.Value) []*ir.Value {
		index, next := state[0], c.Op(ir.OpAdd, state[0], one)
		if c.bool("is_reverse") {
			index = c.Op(ir.OpSub, c.SizeValue(length), next)
		}
		var args []*ir.Value
		for _, x := range inputs {
			args = append(args, c.layer(x, axis, index))
		}
		results := c.inline(0, append(args, state[1+outputs:]...))
		for i, step := range results[:outputs] {
			starts := slices.Insert(slices.Repeat([]*ir.Value{zero}, step.Rank()), axis, index)
			results[i] = c.DynamicUpdateSlice(state[1+i], c.Reshape(step, slices.Insert(c.Shape(step), axis, ir.Static(1))), starts)
		}
		return append([]*ir.Value{next}, results...)
	})[1:]
}
