package stablehlo

import (
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
)

// sdyDialect is Shardy's text. Only what places a manual computation on its mesh is read in full.
var sdyDialect = &mlir.Dialect{
	Default: annotationSyntax,
	Ops: map[string]mlir.Syntax{
		"mesh":                meshOpSyntax,
		"manual_computation":  manualSyntax,
		"named_computation":   namedSyntax,
		"propagation_barrier": typed("% allowed_direction = $allowed_direction"),
		"sharding_group":      shardingGroupSyntax,
		"constant":            mlir.Constant,
		"return":              mlir.Return,
	},
	Attrs: map[string]func(*mlir.Parser) mlir.Attr{
		"mesh": meshSyntax,
		"sharding_per_value": func(p *mlir.Parser) mlir.Attr {
			p.Expect("<")
			list := shardingsSyntax(p)
			p.Expect(">")
			return list
		},
		"": func(p *mlir.Parser) mlir.Attr {
			p.Expect("<")
			p.Word()
			var value mlir.Attr = mlir.Unit{}
			if p.Peek() == '{' {
				value = listOf(p, "{", "}", (*mlir.Parser).Field)
			} else if p.Peek() != '>' {
				p.SkipBrackets()
			}
			p.Expect(">")
			return value
		},
	},
	OpaqueAttrs: true,
}

func listOf(p *mlir.Parser, opening, closing string, item func(*mlir.Parser) mlir.Attr) mlir.Array {
	list := mlir.Array{}
	p.List(opening, closing, func() { list = append(list, item(p)) })
	return list
}

func meshOpSyntax(p *mlir.Parser, op *mlir.Op) {
	op.Attrs.Set("sym_name", p.Field())
	p.Expect("=")
	op.Attrs.Set("mesh", meshSyntax(p))
	p.AttrDict(op)
}

// meshSyntax parses <["x"=2, "y"=4], device_ids=[...]>.
func meshSyntax(p *mlir.Parser) mlir.Attr {
	mesh := &mlir.Struct{Name: "sdy.mesh"}
	p.Expect("<")
	mesh.Fields.Set("axes", listOf(p, "[", "]", func(p *mlir.Parser) mlir.Attr {
		name := p.Field()
		p.Expect("=")
		return mlir.Dict{{Name: "name", Value: name}, {Name: "size", Value: p.Field()}}
	}))
	if p.Accept(",") {
		p.Expect("device_ids", "=")
		mesh.Fields.Set("device_ids", p.Field())
	}
	p.Expect(">")
	return mesh
}

func shardingsSyntax(p *mlir.Parser) mlir.Array { return listOf(p, "[", "]", shardingSyntax) }

// shardingSyntax parses <@mesh, [{"x", "y":(1)2}p0, {?}], replicated={"z"}>.
func shardingSyntax(p *mlir.Parser) mlir.Attr {
	sharding := &mlir.Struct{Name: "sdy.sharding"}
	if p.Expect("<"); p.Accept("mesh") {
		sharding.Fields.Set("mesh", meshSyntax(p))
	} else {
		sharding.Fields.Set("mesh", p.Field())
	}
	p.Expect(",")
	sharding.Fields.Set("dimensions", listOf(p, "[", "]", dimensionSyntax))
	for p.Accept(",") {
		name := p.Word() // replicated or unreduced
		if p.Expect("="); p.Peek() != '{' {
			sharding.Fields.Set("reduction", integer(int64(slices.Index(shardyReductions, p.Word()))))
		}
		sharding.Fields.Set(name, dimensionSyntax(p))
	}
	p.Expect(">")
	return sharding
}

func dimensionSyntax(p *mlir.Parser) mlir.Attr {
	axes := mlir.Array{}
	p.List("{", "}", func() {
		if p.Accept("?") {
			return
		}
		ref := mlir.Dict{{Name: "name", Value: p.Field()}}
		if p.Accept(":") {
			ref.Set("sub_axis_info", subAxisSyntax(p))
		}
		axes = append(axes, ref)
	})
	if p.Peek() == 'p' {
		p.Word() // a priority
	}
	return axes
}

// annotationSyntax passes over the axes before the operand of one of the shardyMoves, and the sharding after it.
func annotationSyntax(p *mlir.Parser, op *mlir.Op) {
	if !slices.Contains(shardyMoves, shortName(op)) {
		panic(mlir.Errorf(op.Pos, "unknown op %s", op.Name))
	}
	if slices.ContainsFunc(shardyReductions, p.Accept) || p.Peek() != '%' {
		p.SkipBrackets()
	}
	p.Operand(op)
	if p.Accept("out_sharding") || p.Accept("sharding") {
		p.Expect("=")
	}
	if p.Peek() == '<' {
		p.SkipBrackets()
	}
	p.AttrDict(op)
	p.Signature(op)
}

func shardingGroupSyntax(p *mlir.Parser, op *mlir.Op) {
	mlir.Format("% group_id = $group_id attr-dict :")(p, op)
	p.SetTypes(op, p.Types(), nil)
}

func namedSyntax(p *mlir.Parser, op *mlir.Op) {
	p.SkipBrackets()
	manualSyntax(p, op)
}

func manualSyntax(p *mlir.Parser, op *mlir.Op) {
	p.List("(", ")", func() { p.Operand(op) })
	for _, name := range []string{"in_shardings", "out_shardings"} {
		if p.Accept(name) {
			p.Expect("=")
			op.Attrs.Set(name, shardingsSyntax(p))
		}
	}
	if p.Accept("manual_axes") {
		p.Expect("=")
		op.Attrs.Set("manual_axes", listOf(p, "{", "}", (*mlir.Parser).Field))
	}
	var args []mlir.Argument
	p.List("(", ")", func() { args = append(args, p.Argument()) })
	p.Region(op, args)
	p.AttrDict(op)
	p.Signature(op)
}
