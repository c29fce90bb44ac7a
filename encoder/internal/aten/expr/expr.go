// Package expr parses the Python expressions in an exported program: sizes in SymPy's
// srepr form, the infix keys of range constraints, and guards.
//
// All three become one tree, in which an operator is a call of the function that
// Python's operator module has for it: "2*s + 1" and "Add(Mul(Integer(2), Symbol('s')),
// Integer(1))" both parse as add(mul(2, s), 1). Nothing is evaluated here.
package expr

import (
	"fmt"
	"strconv"
	"strings"
)

// Kind says which fields of an Expr are set.
type Kind uint8

// The kinds of expression.
const (
	Int    Kind = iota
	Float       // Float
	String      // Text
	Symbol      // Text
	Call        // Text names the function, and Args are its arguments
)

// Expr is a node of a parsed expression. x[i] is getitem(x, i), and x.f(a) is f(x, a).
type Expr struct {
	Kind  Kind
	Text  string
	Int   int64
	Float float64
	Args  []*Expr
}

// String prints e as nested calls. Equal trees, and only they, print alike.
func (e *Expr) String() string {
	var out strings.Builder
	e.print(&out)
	return out.String()
}

func (e *Expr) print(out *strings.Builder) {
	switch e.Kind {
	case Int:
		fmt.Fprint(out, e.Int)
	case Float:
		out.WriteString(strconv.FormatFloat(e.Float, 'e', -1, 64))
	case String:
		out.WriteString(strconv.Quote(e.Text))
	case Symbol:
		out.WriteString(e.Text)
	case Call:
		out.WriteString(e.Text + "(")
		for i, arg := range e.Args {
			if i > 0 {
				out.WriteString(", ")
			}
			arg.print(out)
		}
		out.WriteString(")")
	}
}

// pythonNames gives the Python function for each of SymPy's classes, and PyTorch's additions to them.
var pythonNames = map[string]string{
	"Add": "add", "Mul": "mul", "Pow": "pow", "PowByNatural": "pow", "FloatPow": "pow",
	"FloorDiv": "floordiv", "CleanDiv": "floordiv", "Mod": "mod", "PythonMod": "mod",
	"Rational": "truediv", "IntTrueDiv": "truediv", "FloatTrueDiv": "truediv",
	"Max": "max", "Min": "min", "Abs": "abs", "ToFloat": "float",
	"TruncToInt": "trunc", "FloorToInt": "floor", "CeilToInt": "ceil", "ceiling": "ceil", "RoundToInt": "round",
	"Equality": "eq", "Eq": "eq", "Unequality": "ne", "Ne": "ne",
	"StrictLessThan": "lt", "LessThan": "le", "StrictGreaterThan": "gt", "GreaterThan": "ge",
	"And": "and", "Or": "or", "Not": "not", "OpaqueUnaryFn_sqrt": "sqrt",
}

// call applies a function, turning SymPy's constructors of atoms into the atoms.
func call(name string, args ...*Expr) *Expr {
	if len(args) == 1 {
		switch arg := args[0]; {
		case name == "Integer" && arg.Kind == Int:
			return arg
		case name == "Symbol" && arg.Kind == String:
			return &Expr{Kind: Symbol, Text: arg.Text}
		case name == "Float" && arg.Kind == String:
			if x, err := strconv.ParseFloat(arg.Text, 64); err == nil {
				return &Expr{Kind: Float, Float: x}
			}
		case name == "neg" && arg.Kind == Int:
			return &Expr{Kind: Int, Int: -arg.Int}
		}
	}
	if python, ok := pythonNames[name]; ok {
		name = python
	}
	return &Expr{Kind: Call, Text: name, Args: args}
}

var infixSigns = map[string]string{"add": " + ", "mul": "*", "floordiv": "//", "mod": " % ", "pow": "**"}

// Infix prints e for people, and a linear expression as SymPy does: "2*s33 - 1".
func (e *Expr) Infix() string {
	if e.Kind != Call {
		return e.String()
	}
	sign, isOperator := infixSigns[e.Text]
	terms := make([]string, len(e.Args))
	for i, arg := range e.Args {
		terms[i] = arg.Infix()
		nested := arg.Kind == Call && infixSigns[arg.Text] != ""
		if isOperator && nested && e.Text != "add" {
			terms[i] = "(" + terms[i] + ")"
		}
	}
	if !isOperator {
		return e.Text + "(" + strings.Join(terms, ", ") + ")"
	}
	return strings.ReplaceAll(strings.Join(terms, sign), " + -", " - ")
}
