package aten

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/encoder/internal/aten/expr"
	"github.com/amber/amber/encoder/internal/aten/pt2"
	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// A pythonFunction works on numbers. Its operands are promoted to one type, and at least to least.
type pythonFunction struct {
	least  tensor.DType
	unary  func(x array) array
	binary func(x array, y lower.Operand) array // folded over two or more operands
}

func rounding(round func(array) array) pythonFunction {
	return pythonFunction{least: tensor.I64, unary: func(x array) array {
		if x.DType.IsFloat() {
			x.B.Assert(x.Abs().Lt(0x1p63).Value, "cannot convert {0} to an integer of 64 bits", x.Value)
			x = round(x)
		}
		return x.To(tensor.I64)
	}}
}

func primitive(op ir.Op) func(array, lower.Operand) array {
	return func(x array, y lower.Operand) array { return x.Binary(op, y) }
}

// checking returns a function that traps, as Python raises, unless its second operand is allowed.
func checking(f func(array, lower.Operand) array, allowed ir.Direction, message string) func(array, lower.Operand) array {
	return func(x array, y lower.Operand) array {
		bits, fixed := ir.SplatBits(x.Like(y).Value)
		if !fixed || !(scalar.Float(x.DType, bits) > 0) {
			x.B.Assert(x.Like(y).Compare(allowed, 0).Value, message)
		}
		return f(x, y)
	}
}

func dividing(f func(array, lower.Operand) array) func(array, lower.Operand) array {
	return checking(f, ir.NE, "division by zero")
}

func shifting(op ir.Op) func(array, lower.Operand) array {
	return checking(primitive(op), ir.GE, "negative shift count")
}

func pythonPower(x array, y lower.Operand) array {
	x.B.Assert(x.Ne(0).Or(x.Like(y).Lt(0).Not()).Value, "zero cannot be raised to a negative power")
	return x.Pow(y)
}

func pythonRoot(x array) array {
	x.B.Assert(x.Lt(0).Not().Value, "the square root of {0} is not real", x.Value)
	return x.Sqrt()
}

func itself(x array) array { return x }

var pythonFunctions = map[string]pythonFunction{
	"add": {tensor.I64, nil, array.Add}, "sub": {tensor.I64, nil, array.Sub}, "mul": {tensor.I64, nil, array.Mul},
	"floordiv": {tensor.I64, nil, dividing(array.FloorDiv)}, "mod": {tensor.I64, nil, dividing(array.Mod)},
	"truediv": {tensor.F64, nil, dividing(array.Div)}, "pow": {tensor.I64, nil, pythonPower},
	"max": {tensor.I64, nil, array.Max}, "min": {tensor.I64, nil, array.Min},
	"eq": {tensor.Bool, nil, array.Eq}, "ne": {tensor.Bool, nil, array.Ne}, "lt": {tensor.I64, nil, array.Lt},
	"le": {tensor.I64, nil, array.Le}, "gt": {tensor.I64, nil, array.Gt}, "ge": {tensor.I64, nil, array.Ge},
	"and": {tensor.Bool, nil, array.And}, "or": {tensor.Bool, nil, array.Or}, "xor": {tensor.Bool, nil, array.Xor},
	"lshift": {tensor.I64, nil, shifting(ir.OpShiftLeft)}, "rshift": {tensor.I64, nil, shifting(ir.OpShiftRightArithmetic)},
	"neg": {tensor.I64, array.Neg, nil}, "pos": {tensor.I64, itself, nil}, "abs": {tensor.I64, array.Abs, nil},
	"float": {tensor.F64, itself, nil}, "sqrt": {tensor.F64, pythonRoot, nil},
	"not":   {tensor.Bool, func(x array) array { return x.Eq(0) }, nil},
	"trunc": rounding(itself), "int": rounding(itself), "floor": rounding(array.Floor), "ceil": rounding(array.Ceil), "round": rounding(array.Round),
	"ite": {},
}

// pythonName returns the function in a target such as "_operator.and_", "math.ceil" or "torch.sym_min".
func pythonName(target string) string {
	module, name, _ := strings.Cut(target, ".")
	if !slices.Contains([]string{"_operator", "math", "builtins", "torch"}, module) {
		return ""
	}
	return strings.TrimPrefix(strings.Trim(name, "_"), "sym_")
}

func (im *importer) python(f pythonFunction, args []array) array {
	common := f.least
	for _, x := range args {
		common = promote(common, x.DType)
	}
	switch {
	case f.unary != nil && len(args) == 1:
		return f.unary(args[0].To(common))
	case f.binary != nil && len(args) > 1:
		x := args[0]
		for _, y := range args[1:] {
			x = f.binary(x.To(common), y.To(common))
		}
		return x
	case f.least == ir.Opaque && len(args) == 3:
		return args[0].To(tensor.Bool).Where(args[1].To(common), args[2].To(common))
	}
	im.Failf("a function of numbers cannot take %d arguments", len(args))
	return array{}
}

// compute emits an expression. Guards find the inputs in L, by paths that inputs has joined.
func (im *importer) compute(e *expr.Expr, inputs map[string]value) array {
	switch e.Kind {
	case expr.Int:
		return im.array(e.Int)
	case expr.Float:
		return im.array(e.Float)
	case expr.Symbol:
		if x, ok := im.symbols[e.Text]; ok {
			return x
		}
	case expr.Call:
		if f, ok := pythonFunctions[strings.TrimPrefix(e.Text, "sym_")]; ok {
			return im.python(f, each(e.Args, func(arg *expr.Expr) array { return im.compute(arg, inputs) }))
		}
		if v := inputs[pathOf(e)]; v != nil {
			return im.array(v)
		}
	}
	im.Failf("cannot evaluate %.80s", e)
	return array{}
}

// pathOf spells L['x'][0].size()[1] as "L/x/0/size()/1".
func pathOf(e *expr.Expr) string {
	switch {
	case e.Kind == expr.Int:
		return strconv.FormatInt(e.Int, 10)
	case e.Kind != expr.Call:
		return e.Text
	case e.Text == "getitem" && len(e.Args) == 2:
		return pathOf(e.Args[0]) + "/" + pathOf(e.Args[1])
	case len(e.Args) == 1:
		return pathOf(e.Args[0]) + "/" + e.Text + "()"
	}
	return ""
}

func (im *importer) parse(text string) *expr.Expr {
	e, err := expr.Parse(text)
	if err != nil {
		im.Failf("%v", err)
	}
	return e
}

// unbound lists the symbols of e that have no value yet.
func (im *importer) unbound(e *expr.Expr) []string {
	if _, bound := im.symbols[e.Text]; e.Kind == expr.Symbol && !bound {
		return []string{e.Text}
	}
	var names []string
	for _, arg := range e.Args {
		names = append(names, im.unbound(arg)...)
	}
	return names
}

type userInput struct {
	name  string
	value value
}

// A symbolicSize is a size of an input, and the expression that export gave it.
type symbolicSize struct {
	place string
	size  array
	expr  *expr.Expr
}

// checkInputs binds the symbols, and asserts what export assumed about them: the
// relations between sizes, their ranges and the guards.
func (im *importer) checkInputs(inputs []userInput) {
	im.At(&ir.Loc{File: im.File, Op: "input check"})
	sizes := im.symbolicSizes(inputs)
	if len(sizes) == 0 {
		return
	}
	derived := func(s symbolicSize) int { return min(len(s.expr.Args), 1) }
	slices.SortStableFunc(sizes, func(a, b symbolicSize) int { return derived(a) - derived(b) })
	places := map[string]string{}
	for _, s := range sizes {
		if names := im.unbound(s.expr); len(names) > 0 {
			im.solve(names[0], s)
		}
		if expected := im.compute(s.expr, nil); expected != s.size {
			im.require(s.size.Eq(expected), s.place+" is {0}, but the other sizes make it {1}", s.size, expected)
		}
		if key := s.expr.String(); places[key] == "" {
			places[key] = s.place
		}
	}
	for _, text := range slices.Sorted(maps.Keys(im.archive.Program.Ranges)) {
		if e := im.parse(text); len(im.unbound(e)) == 0 { // sizes that depend on data are checked by the graph
			place := places[e.String()]
			if place == "" {
				place = "the size " + frame.Printable(text)
			}
			im.checkRange(place, im.compute(e, nil), im.archive.Program.Ranges[text])
		}
	}
	im.checkGuards(inputs)
}

func (im *importer) symbolicSizes(inputs []userInput) []symbolicSize {
	var sizes []symbolicSize
	for _, input := range inputs {
		switch v := input.value.(type) {
		case symbol:
			if e := im.archive.Program.Module.Graph.SymInts[input.name].Expr; e != nil {
				sizes = append(sizes, symbolicSize{frame.Printable(input.name), v.array, im.parse(e.Text)})
			}
		case *alias:
			for axis, size := range v.meta.Sizes {
				if size.Expr != nil {
					place := fmt.Sprintf("axis %d of %s", axis, frame.Printable(input.name))
					sizes = append(sizes, symbolicSize{place, integer(im.Builder, v.read().Dim(axis)), im.parse(size.Expr.Text)})
				}
			}
		}
	}
	return sizes
}

// solve binds a symbol from a size that is linear in it, as all derived dimensions are.
func (im *importer) solve(name string, s symbolicSize) {
	at := func(n int64) array {
		im.symbols[name] = im.array(n)
		return im.compute(s.expr, nil)
	}
	if s.expr.Kind == expr.Symbol {
		im.symbols[name] = s.size
		return
	}
	intercept, next := at(0), at(1)
	im.symbols[name] = s.size.Sub(intercept).Div(next.Sub(intercept))
}

// Export assumes that a size is at least 2, but PyTorch runs the program on 0 and 1 all the same.
const assumedMinimum = 2

func (im *importer) checkRange(place string, size array, r pt2.Range) {
	if r.Min != nil && *r.Min > assumedMinimum {
		im.require(size.Ge(int64(*r.Min)), fmt.Sprintf("%s is {0}, but the program was exported for at least %d", place, *r.Min), size)
	}
	if r.Max != nil {
		im.require(size.Le(int64(*r.Max)), fmt.Sprintf("%s is {0}, but the program was exported for at most %d", place, *r.Max), size)
	}
}

func (im *importer) checkGuards(inputs []userInput) {
	byPath, spellings := map[string]value{}, im.archive.Program.InputPaths()
	for i, input := range inputs[:min(len(inputs), len(spellings))] {
		parts := map[string]value{"": input.value}
		if t, isTensor := input.value.(*alias); isTensor {
			parts = map[string]value{}
			for axis, size := range t.read().Sizes() {
				parts[fmt.Sprint("/size()/", axis)] = integer(im.Builder, size)
			}
		}
		for _, path := range spellings[i] {
			for suffix, v := range parts {
				byPath["L/"+path+suffix] = v
			}
		}
	}
	for _, guard := range im.archive.Program.Guards {
		if err := im.checkGuard(guard, byPath); err != nil {
			im.Warnf("the guard %.200q is not checked", guard)
		}
	}
}

func (im *importer) checkGuard(guard string, inputs map[string]value) (err error) {
	defer ir.Catch(&err)
	im.require(im.compute(im.parse(guard), inputs).To(tensor.Bool), "the inputs break a guard of the export: "+frame.Printable(guard))
	return nil
}

// require traps with the message, in which {0}, {1}, ... stand for the scalars, unless every element of the condition holds.
func (im *importer) require(condition array, message string, scalars ...array) {
	im.Assert(condition.ReduceAll(ir.OpAnd).Value, message, lower.Values(scalars)...)
}
