package standard

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A reading gives an operand the type that an op takes its bits to have. Arith's integers have no sign of their own.
type reading func(x array) array

func asIs(x array) array { return x }

func signed(x array) array {
	if x.DType == tensor.Bool {
		return x.To(tensor.I8).Neg()
	}
	return x
}

var unsignedOf = map[tensor.DType]tensor.DType{
	tensor.Bool: tensor.U8, tensor.I2: tensor.U2, tensor.I4: tensor.U4,
	tensor.I8: tensor.U8, tensor.I16: tensor.U16, tensor.I32: tensor.U32, tensor.I64: tensor.U64,
}

// Unsigned reads the bits of integers as unsigned.
func Unsigned(x array) array {
	if dtype, ok := unsignedOf[x.DType]; ok {
		return x.To(dtype)
	}
	return x
}

// truncated converts x, and keeps the lowest bit of an integer that becomes an i1.
func truncated(x array, to tensor.DType) array {
	if to == tensor.Bool && x.DType.IsInteger() {
		x = x.And(1)
	}
	return x.To(to)
}

func arithOps() opTable {
	t := opTable{
		"arith.constant": row("", "constant", constant),
		"arith.cmpi":     row("lhs rhs", "compare", compareIntegers),
		"arith.cmpf":     row("lhs rhs", "compare", compareFloats),
		"arith.negf":     row("operand", "neg", func(c *site) array { return c.args[0].Neg() }),
		"arith.bitcast":  row("in", "bitcast", bitcast),
		"arith.select": row("condition true_value false_value", "select", func(c *site) array {
			return c.args[0].Where(c.args[1], c.args[2])
		}),

		"arith.floordivsi": binary(signed, "div, and a correction", func(x, y array) array { return x.FloorDiv(y) }),
		"arith.ceildivsi":  binary(signed, "div, and a correction", ceilDiv),
		"arith.ceildivui":  binary(Unsigned, "div, and a correction", ceilDiv),
		"arith.maxnumf":    binary(asIs, "select and max", ignoringNaN(ir.OpMax)),
		"arith.minnumf":    binary(asIs, "select and min", ignoringNaN(ir.OpMin)),
	}
	for name, def := range map[string]struct {
		read reading
		op   ir.Op
	}{
		"addi": {signed, ir.OpAdd}, "subi": {signed, ir.OpSub}, "muli": {signed, ir.OpMul},
		"divsi": {signed, ir.OpDiv}, "remsi": {signed, ir.OpRem}, "maxsi": {signed, ir.OpMax}, "minsi": {signed, ir.OpMin},
		"divui": {Unsigned, ir.OpDiv}, "remui": {Unsigned, ir.OpRem}, "maxui": {Unsigned, ir.OpMax}, "minui": {Unsigned, ir.OpMin},
		"andi": {asIs, ir.OpAnd}, "ori": {asIs, ir.OpOr}, "xori": {asIs, ir.OpXor},
		"shli": {signed, ir.OpShiftLeft}, "shrsi": {signed, ir.OpShiftRightArithmetic}, "shrui": {Unsigned, ir.OpShiftRightLogical},
		"addf": {asIs, ir.OpAdd}, "subf": {asIs, ir.OpSub}, "mulf": {asIs, ir.OpMul}, "divf": {asIs, ir.OpDiv}, "remf": {asIs, ir.OpRem},
		"maximumf": {asIs, ir.OpMax}, "minimumf": {asIs, ir.OpMin},
	} {
		t["arith."+name] = binary(def.read, def.op.String(), func(x, y array) array { return x.Binary(def.op, y) })
	}
	for name, read := range map[string]reading{
		"index_cast": signed, "extsi": signed, "sitofp": signed, "index_castui": Unsigned, "extui": Unsigned, "uitofp": Unsigned,
		"trunci": asIs, "extf": asIs, "truncf": asIs, "fptosi": asIs,
	} {
		t["arith."+name] = row("in", "convert", func(c *site) array {
			c.Need(c.op.Attrs.Get("roundingmode") == nil, "expected the default rounding, to nearest even")
			return truncated(read(c.args[0]), c.result().DType)
		})
	}
	t["arith.fptoui"] = row("in", "convert", func(c *site) array { return truncated(c.args[0].To(tensor.U64), c.result().DType) })
	return t
}

func binary(read reading, doc string, combine func(x, y array) array) *opDef {
	return row("lhs rhs", doc, func(c *site) array {
		x, y := c.pair()
		return truncated(combine(read(x), read(y)), x.DType)
	})
}

func (c *site) pair() (x, y array) {
	x, y = c.args[0], c.args[1]
	c.Need(x.Compatible(y.Type), "expected operands of one type, found %s and %s", x.Type, y.Type)
	return x, y
}

func ceilDiv(x, y array) array { return x.FloorDiv(y).Add(x.Rem(y).Ne(0).To(x.DType)) }

func ignoringNaN(op ir.Op) func(x, y array) array {
	return func(x, y array) array { return x.IsNaN().Where(y, x).Binary(op, y.IsNaN().Where(x, y)) }
}

func bitcast(c *site) array { return c.args[0].Bitcast(c.result().DType) }

func constant(c *site) array {
	t := c.result()
	switch value := c.op.Attrs.Get("value").(type) {
	case mlir.Int:
		return lower.Scalar(c.Builder, t.DType, value.Value)
	case mlir.Float:
		return lower.Scalar(c.Builder, t.DType, value.Value)
	case mlir.Bool:
		return c.truth(bool(value))
	}
	dense := attrAs[*mlir.Dense](c, "value", "a number or a dense tensor")
	return c.Array(c.Dense(c.op, c.outer.Type(dense.Type), dense))
}

func (c *site) truth(holds bool) array {
	if holds {
		return lower.Scalar(c.Builder, tensor.Bool, 1)
	}
	return lower.Scalar(c.Builder, tensor.Bool, 0)
}

// The predicates, in the order of their numbers.
var (
	integerPredicates = []string{"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"}
	floatPredicates   = []string{
		"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true",
	}
	directions = map[string]ir.Direction{"eq": ir.EQ, "ne": ir.NE, "lt": ir.LT, "le": ir.LE, "gt": ir.GT, "ge": ir.GE}
)

func (c *site) predicate(names []string) string {
	number := attrAs[mlir.Int](c, "predicate", "an integer").Value
	c.Need(0 <= number && number < int64(len(names)), "expected a predicate below %d, found %d", len(names), number)
	return names[number]
}

func compareIntegers(c *site) array {
	name, read := c.predicate(integerPredicates), signed
	if name[0] == 'u' {
		read = Unsigned
	}
	x, y := c.pair()
	return read(x).Compare(directions[name[len(name)-2:]], read(y))
}

// compareFloats takes a predicate whose first letter says whether a NaN fails it (o) or passes it (u).
func compareFloats(c *site) array {
	x, y := c.pair()
	unordered := x.IsNaN().Or(y.IsNaN())
	switch name := c.predicate(floatPredicates); {
	case name == "true" || name == "false":
		return unordered.Filled(c.truth(name == "true"))
	case name == "uno":
		return unordered
	case name == "ord":
		return unordered.Not()
	case name[0] == 'u':
		return x.Compare(directions[name[1:]], y).Or(unordered)
	default:
		return x.Compare(directions[name[1:]], y).And(unordered.Not())
	}
}
