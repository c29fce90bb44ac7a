package stablehlo

import (
	"github.com/amber/amber/encoder/internal/mlir"
)

// windowAttrNames maps the keys of a convolution's window to its attributes.
var windowAttrNames = map[string]string{
	"stride": "window_strides", "pad": "padding", "lhs_dilate": "lhs_dilation", "rhs_dilate": "rhs_dilation", "reverse": "window_reversal",
}

func convolutionSyntax(p *mlir.Parser, op *mlir.Op) {
	p.List("(", ")", func() { p.Operand(op) })
	p.Expect("dim_numbers", "=")
	op.Attrs.Set("dimension_numbers", convLayouts(p))
	p.Expect(",", "window", "=")
	pos := p.Pos()
	for _, field := range p.Fields("{", "}") {
		name, ok := windowAttrNames[field.Name]
		if !ok {
			panic(mlir.Errorf(pos, "expected stride, pad, lhs_dilate, rhs_dilate or reverse in the window, found %q", field.Name))
		}
		op.Attrs.Set(name, field.Value)
	}
	tailSyntax(p, op)
}

// convAttrSyntax parses <[b, 0, f]x[0, i, o]->[b, 0, f]>, or <raw name = value, ...>.
func convAttrSyntax(p *mlir.Parser) mlir.Attr {
	p.Expect("<")
	if p.Peek() != '[' {
		return &mlir.Struct{Name: "stablehlo.conv", Fields: p.Fields("raw", ">")}
	}
	layouts := convLayouts(p)
	p.Expect(">")
	return layouts
}

func convLayouts(p *mlir.Parser) *mlir.Struct {
	s := &mlir.Struct{Name: "stablehlo.conv"}
	convLayout(p, &s.Fields, "input", [2]string{"b", "f"}, [2]string{"batch", "feature"})
	p.Expect("x")
	convLayout(p, &s.Fields, "kernel", [2]string{"i", "o"}, [2]string{"input_feature", "output_feature"})
	p.Expect("->")
	convLayout(p, &s.Fields, "output", [2]string{"b", "f"}, [2]string{"batch", "feature"})
	return s
}

// convLayout parses one tensor's list, in which two letters and the numbers of the spatial axes each stand once.
func convLayout(p *mlir.Parser, fields *mlir.Dict, tensor string, letters, roles [2]string) {
	pos, rank := p.Pos(), 0
	axes := map[mlir.Attr]int{}
	p.List("[", "]", func() {
		if c := p.Peek(); 'a' <= c && c <= 'z' {
			axes[mlir.Enum(p.Word())] = rank
		} else {
			axes[integer(p.Int())] = rank
		}
		rank++
	})
	axisOf := func(label mlir.Attr) int64 {
		axis, ok := axes[label]
		if !ok {
			panic(mlir.Errorf(pos, "expected %s, %s and the numbers from 0 once each in the %s's layout", letters[0], letters[1], tensor))
		}
		return int64(axis)
	}
	for i, letter := range letters {
		fields.Set(tensor+"_"+roles[i]+"_dimension", integer(axisOf(mlir.Enum(letter))))
	}
	spatial := make(mlir.DenseArray, rank-len(letters))
	for i := range spatial {
		spatial[i] = axisOf(integer(int64(i)))
	}
	fields.Set(tensor+"_spatial_dimensions", spatial)
}
