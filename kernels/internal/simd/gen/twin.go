package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/kernels/internal/vasm"
)

const loopParams = "dst, a, b, c unsafe.Pointer, n int"

func portable(n *node) *node { return n }

func goType(t vasm.Type) string {
	switch {
	case t == vasm.F32 || t == vasm.F64:
		return fmt.Sprint("float", t.Bits())
	case t.IsSigned():
		return fmt.Sprint("int", t.Bits())
	}
	return fmt.Sprint("uint", t.Bits())
}

// literal spells a constant in Go.
func literal(t vasm.Type, bits uint64) string {
	x := math.Float64frombits(bits)
	if t == vasm.F32 {
		x = float64(math.Float32frombits(uint32(bits)))
	}
	switch {
	case !t.IsFloat():
		return fmt.Sprintf("%#x", bits)
	case math.IsInf(x, 0) || math.IsNaN(x):
		return fmt.Sprintf("math.Float%dfrombits(%#x)", t.Bits(), bits)
	}
	return strconv.FormatFloat(x, 'g', -1, t.Bits())
}

// statements spells the steps of the loop in Go, given the names of its
// operands. It returns all but the last, and the last as an expression.
func (l *loop) statements(nameOf func(param *node) string) (steps, result string) {
	names := map[*node]string{}
	count := 0
	for _, n := range schedule(l.result, portable) {
		var operands []any
		for _, operand := range n.operands {
			operands = append(operands, names[operand])
		}
		names[n] = fmt.Sprintf(n.format, operands...)
		switch {
		case n.param != 0:
			names[n] = nameOf(n)
		case !n.isConstant() && n != l.result:
			steps += fmt.Sprintf("v%d := %s\n", count, names[n])
			names[n] = fmt.Sprint("v", count)
			count++
		}
	}
	return steps, names[l.result]
}

// twinBody returns the body of the portable loop.
func (l *loop) twinBody() string {
	var head string
	var elements []string
	for _, p := range l.params {
		element := fmt.Sprintf("*at[%s](%s, i)", goType(p.t), p.format)
		if p.scalar {
			head += fmt.Sprintf("%s0 := *(*%s)(%[1]s)\n", p.format, goType(p.t))
			element = p.format + "0"
		}
		elements = append(elements, element)
	}
	steps, result := "", l.function+"("+strings.Join(elements, ", ")+")"
	if l.function == "" {
		steps, result = l.statements(func(p *node) string { return elements[slices.Index(l.params, p)] })
	}
	return fmt.Sprintf("%sfor i := range n {\n%s*at[%s](dst, i) = %s\n}\n", head, steps, goType(l.result.t), result)
}

func (l *loop) writeFunction(b *strings.Builder) {
	var names []string
	for _, p := range l.params {
		names = append(names, p.format)
	}
	steps, result := l.statements(func(p *node) string { return p.format })
	fmt.Fprintf(b, "\n// %s gives the bits that %s gives for one element.\n", l.function, l.name)
	fmt.Fprintf(b, "func %s(%s %s) %[3]s {\n%sreturn %s\n}\n", l.function, strings.Join(names, ", "), goType(l.result.t), steps, result)
}

// writeTwins writes the portable loops and the functions they call.
func (c *catalog) writeTwins(b *strings.Builder) {
	written := map[string]bool{"": true}
	for _, l := range c.loops {
		if !written[l.function] {
			written[l.function] = true
			l.writeFunction(b)
		}
		fmt.Fprintf(b, "\nfunc %s(%s) {\n%s}\n", l.name, loopParams, l.twin)
	}
}
