package expr

import (
	"fmt"
	"regexp"
	"strconv"
)

// maxTokens bounds an expression, and so the depth of every walk over it.
// The guards of a deep convolutional network have a few hundred.
const maxTokens = 1 << 14

var token = regexp.MustCompile(`[A-Za-z_]\w*|\d+\.?\d*(?:[eE][-+]?\d+)?|'[^']*'|"[^"]*"|\*\*|//|[=!<>]=|<<|>>|\S`)

// Precedences, as in Python.
const (
	lowest = iota
	disjunction
	conjunction
	negation
	comparison
	bitOr
	bitAnd
	shift
	sum
	product
	sign
	power
)

var infix = map[string]struct {
	function   string
	precedence int
}{
	"or": {"or", disjunction}, "and": {"and", conjunction},
	"==": {"eq", comparison}, "!=": {"ne", comparison}, "<": {"lt", comparison},
	"<=": {"le", comparison}, ">": {"gt", comparison}, ">=": {"ge", comparison},
	"|": {"or", bitOr}, "&": {"and", bitAnd}, "<<": {"lshift", shift}, ">>": {"rshift", shift},
	"+": {"add", sum}, "-": {"sub", sum},
	"*": {"mul", product}, "/": {"truediv", product}, "//": {"floordiv", product}, "%": {"mod", product},
	"**": {"pow", power},
}

// Parse parses one expression.
func Parse(text string) (*Expr, error) {
	p := parser{tokens: token.FindAllString(text, maxTokens+1)}
	if len(p.tokens) > maxTokens {
		return nil, fmt.Errorf("expression %.60q has more than %d tokens", text, maxTokens)
	}
	e := p.expression()
	if p.peek(0) != "" {
		p.fail("the end")
	}
	if p.err != nil {
		return nil, fmt.Errorf("expression %.60q: %w", text, p.err)
	}
	return e, nil
}

// parser climbs precedences. After an error it has no tokens left, so every loop ends.
type parser struct {
	tokens []string
	err    error
}

func (p *parser) peek(ahead int) string {
	if ahead < len(p.tokens) {
		return p.tokens[ahead]
	}
	return ""
}

func (p *parser) next() string {
	t := p.peek(0)
	p.accept(t)
	return t
}

func (p *parser) accept(t string) bool {
	if len(p.tokens) == 0 || p.tokens[0] != t {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) expect(t string) {
	if !p.accept(t) {
		p.fail(strconv.Quote(t))
	}
}

func (p *parser) fail(expected string) {
	if p.err == nil {
		p.err = fmt.Errorf("expected %s, found %.20q", expected, p.peek(0))
	}
	p.tokens = nil
}

func (p *parser) expression() *Expr {
	e := p.binary(lowest)
	if p.accept("if") {
		condition := p.binary(lowest)
		p.expect("else")
		return call("ite", condition, e, p.expression())
	}
	return e
}

// binary parses operands joined by operators that bind tighter than floor.
func (p *parser) binary(floor int) *Expr {
	left := p.unary()
	var compared *Expr // the right side of a comparison just made: a < b < c is a < b and b < c
	for {
		op, ok := infix[p.peek(0)]
		if !ok || op.precedence <= floor {
			return left
		}
		p.next()
		right := p.binary(min(op.precedence, sign)) // ** alone groups to the right
		if op.precedence == comparison && compared != nil {
			left = call("and", left, call(op.function, compared, right))
		} else {
			left = call(op.function, left, right)
		}
		if compared = nil; op.precedence == comparison {
			compared = right
		}
	}
}

func (p *parser) unary() *Expr {
	switch {
	case p.accept("not"):
		return call("not", p.binary(negation))
	case p.accept("-"):
		return call("neg", p.binary(sign))
	}
	e := p.atom()
	for {
		switch {
		case p.accept("["):
			e = call("getitem", e, p.expression())
			p.expect("]")
		case p.accept("."):
			e = p.member(e, p.next())
		case e.Kind == Symbol && p.accept("("):
			e = call(e.Text, p.arguments()...)
		default:
			return e
		}
	}
}

// member parses what follows "e.name". The modules that hold functions are dropped.
func (p *parser) member(e *Expr, name string) *Expr {
	switch {
	case e.Kind == Symbol && (e.Text == "math" || e.Text == "torch"):
		return &Expr{Kind: Symbol, Text: name}
	case p.accept("("):
		return call(name, append([]*Expr{e}, p.arguments()...)...)
	}
	return call("getitem", e, &Expr{Kind: String, Text: name})
}

// arguments parses up to the closing parenthesis. Keyword arguments are SymPy's
// assumptions about a symbol, and are dropped.
func (p *parser) arguments() []*Expr {
	var args []*Expr
	for p.err == nil && !p.accept(")") {
		if p.peek(1) == "=" {
			p.tokens = p.tokens[2:]
			p.expression()
		} else {
			args = append(args, p.expression())
		}
		if p.peek(0) != ")" {
			p.expect(",")
		}
	}
	return args
}

func (p *parser) atom() *Expr {
	t := p.peek(0)
	switch {
	case t == "":
	case p.accept("("):
		e := p.expression()
		p.expect(")")
		return e
	case len(t) > 1 && (t[0] == '\'' || t[0] == '"'):
		return &Expr{Kind: String, Text: p.next()[1 : len(t)-1]}
	case t[0] == '_' || 'a' <= t[0]|0x20 && t[0]|0x20 <= 'z':
		return &Expr{Kind: Symbol, Text: p.next()}
	default:
		if n, err := strconv.ParseInt(t, 10, 64); err == nil {
			p.next()
			return &Expr{Kind: Int, Int: n}
		}
		if x, err := strconv.ParseFloat(t, 64); err == nil {
			p.next()
			return &Expr{Kind: Float, Float: x}
		}
	}
	p.fail("a value")
	return &Expr{}
}
