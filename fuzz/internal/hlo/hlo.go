// Package hlo prints generated programs as StableHLO, in MLIR's generic syntax.
package hlo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Print returns the text of a module that was generated with the option StableHLO.
func Print(m *ir.Module) string {
	p := &printer{names: map[*ir.Value]string{}}
	for _, f := range m.Live() {
		visibility := "private"
		if f.Public {
			visibility = "public"
		}
		fmt.Fprintf(p, "func.func %s @%s(%s) -> (%s) {\n", visibility, f.Name, p.parameters(f.Body), join(f.Results, typeName))
		p.body(f.Body, "func.return")
	}
	return p.String()
}

type printer struct {
	strings.Builder
	names map[*ir.Value]string
}

func join[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

func typeName(t ir.Type) string {
	name := t.String()
	if t.DType.IsUnsigned() {
		name = strings.Replace(name, "u", "ui", 1)
	}
	return "tensor<" + name + ">"
}

func (p *printer) name(v *ir.Value) string {
	if p.names[v] == "" {
		p.names[v] = fmt.Sprintf("%%v%d", len(p.names))
	}
	return p.names[v]
}

func (p *printer) parameters(r *ir.Region) string {
	return join(r.Params, func(v *ir.Value) string { return p.name(v) + ": " + typeName(v.Type) })
}

func (p *printer) body(r *ir.Region, terminator string) {
	for _, in := range r.Body {
		p.instruction(in)
	}
	p.op(terminator, "", r.Results, nil)
	p.WriteString("}\n")
}

func (p *printer) op(name, attributes string, args, results []*ir.Value, regions ...*ir.Region) {
	if !strings.Contains(name, ".") {
		name = "stablehlo." + name
	}
	if len(results) > 0 {
		p.WriteString(join(results, p.name) + " = ")
	}
	fmt.Fprintf(p, "%q(%s)", name, join(args, p.name))
	separator := " ("
	for _, r := range regions {
		fmt.Fprintf(p, "%s{\n^bb0(%s):\n", separator, p.parameters(r))
		p.body(r, "return")
		separator = ", "
	}
	if len(regions) > 0 {
		p.WriteString(")")
	}
	if attributes != "" {
		fmt.Fprintf(p, " {%s}", attributes)
	}
	fmt.Fprintf(p, " : (%s) -> (%s)\n", join(ir.Types(args), typeName), join(ir.Types(results), typeName))
}

// adapted prints an op that gives x the type that StableHLO wants of it.
func (p *printer) adapted(name, attributes string, x *ir.Value, t ir.Type) *ir.Value {
	if x.Equal(t) {
		return x
	}
	result := &ir.Value{Type: t}
	p.op(name, attributes, []*ir.Value{x}, []*ir.Value{result})
	return result
}

func (p *printer) instruction(in *ir.Instr) {
	args := slices.Clone(in.Args)
	for i, arg := range args {
		switch {
		case in.Op.Has(ir.Pointwise):
			args[i] = p.adapted("broadcast_in_dim", array("broadcast_dimensions", nil), arg, in.Results[0].With(arg.DType))
		case in.Op == ir.OpCase:
			args[i] = p.adapted("convert", "", arg, arg.With(tensor.I32))
		}
	}
	name := renamed[in.Op]
	if name == "" {
		name = in.Op.String()
	}
	p.op(name, strings.Join(attributes(in), ", "), args, in.Results, in.Regions...)
}

var renamed = map[ir.Op]string{
	ir.OpSub: "subtract", ir.OpMul: "multiply", ir.OpDiv: "divide", ir.OpRem: "remainder", ir.OpPow: "power",
	ir.OpMax: "maximum", ir.OpMin: "minimum", ir.OpNeg: "negate", ir.OpPopcount: "popcnt", ir.OpLeadingZeros: "count_leading_zeros",
	ir.OpRoundAway: "round_nearest_afz", ir.OpRoundEven: "round_nearest_even", ir.OpExp: "exponential",
	ir.OpExpm1: "exponential_minus_one", ir.OpLog1p: "log_plus_one", ir.OpSin: "sine", ir.OpCos: "cosine", ir.OpErf: "chlo.erf",
	ir.OpBitcast: "bitcast_convert", ir.OpRepack: "bitcast_convert", ir.OpBroadcast: "broadcast_in_dim", ir.OpConcat: "concatenate",
	ir.OpTopK: "chlo.top_k", ir.OpDot: "dot_general", ir.OpConv: "convolution", ir.OpCall: "func.call",
}
