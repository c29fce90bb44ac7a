package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/kernels/internal/vasm"
	"github.com/amber/amber/tensor"
)

// lanes gives the lane type that holds each element type.
var lanes = map[tensor.DType]vasm.Type{
	tensor.Bool: vasm.U8, tensor.BF16: vasm.U16, tensor.F16: vasm.F16, tensor.F32: vasm.F32, tensor.F64: vasm.F64,
	tensor.I8: vasm.I8, tensor.I16: vasm.I16, tensor.I32: vasm.I32, tensor.I64: vasm.I64,
	tensor.U8: vasm.U8, tensor.U16: vasm.U16, tensor.U32: vasm.U32, tensor.U64: vasm.U64,
}

// A key is a simd.Key whose op is spelled as in Go.
type key struct {
	op        string
	dtype     tensor.DType
	scalars   int
	direction ir.Direction
	to        tensor.DType
}

const (
	scalarA = 1 << iota
	scalarB
	scalarC
)

// name returns a function name such as subF32VS, for a vector less a scalar.
func (k key) name(operands int) string {
	_, op, _ := strings.Cut(k.op, "Op")
	name := strings.ToLower(op[:1]) + op[1:]
	if op == "Compare" {
		name += strings.ToUpper(k.direction.Names()[k.direction])
	}
	name += dtypeName(k.dtype)
	if k.to != 0 {
		name += "To" + dtypeName(k.to)
	}
	for i := range operands {
		if operands > 1 {
			name += "VS"[k.scalars>>i&1:][:1]
		}
	}
	return name
}

func dtypeName(d tensor.DType) string {
	if d == tensor.Bool {
		return "Bool"
	}
	return strings.ToUpper(d.String())
}

// params returns the three operands that a loop for k may have.
func (k key) params(t vasm.Type) (a, b, c *node) {
	return param(0, t, k.scalars&scalarA != 0), param(1, t, k.scalars&scalarB != 0), param(2, t, k.scalars&scalarC != 0)
}

// A loop is one generated function per instruction set.
type loop struct {
	name   string
	result *node
	params []*node
	twin   string // the body of the portable function
	// function names the Go function of one element, if the loop has one.
	function string
	// servesCells is set if it has handlers in package threaded.
	servesCells bool
	// commutes is set if a and b may change places, and takesNearAngle if a must be at most nearAngle.
	commutes, takesNearAngle bool
}

// An entry says which loop serves a key, and whether a and b change places first.
type entry struct {
	key
	loop    int
	swapped bool
}

type catalog struct {
	loops   []*loop
	entries []entry
}

// add enters a loop for k. Descriptions that come to the same code share one.
func (c *catalog) add(k key, result *node) { c.addFunction(k, result, "") }

// addFunction is like add, and also generates a Go function of one element.
func (c *catalog) addFunction(k key, result *node, function string) {
	l := &loop{result: result, function: function}
	l.params = slices.DeleteFunc(schedule(result, portable), func(n *node) bool { return n.param == 0 })
	slices.SortFunc(l.params, func(a, b *node) int { return a.param - b.param })
	l.name, l.twin = k.name(len(l.params)), l.twinBody()
	i := slices.IndexFunc(c.loops, func(old *loop) bool { return old.twin == l.twin })
	if i < 0 {
		i, c.loops = len(c.loops), append(c.loops, l)
	}
	c.entries = append(c.entries, entry{key: k, loop: i})
	c.last().servesCells = k.scalars == 0 || k.op == "OpClamp"
}

// last returns the loop of the latest entry.
func (c *catalog) last() *loop { return c.loops[c.entries[len(c.entries)-1].loop] }

// addMirror serves k by the loop for mirror, with a and b exchanged.
func (c *catalog) addMirror(k, mirror key) {
	i := slices.IndexFunc(c.entries, func(e entry) bool { return e.key == mirror })
	c.entries = append(c.entries, entry{key: k, loop: c.entries[i].loop, swapped: true})
}

func (c *catalog) writeIndex(b *strings.Builder) {
	b.WriteString("\nvar index = [...]entry{\n")
	for _, e := range c.entries {
		to := "0"
		if e.to != 0 {
			to = "tensor." + dtypeName(e.to)
		}
		fmt.Fprintf(b, "{Key{%s, tensor.%s, %d, %d, %s}, %d, %t},\n", e.op, dtypeName(e.dtype), e.scalars, e.direction, to, e.loop, e.swapped)
	}
	b.WriteString("}\n")
}
