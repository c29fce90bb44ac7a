package standard

import (
	"regexp"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
)

// fromJAX matches the names of JAX's modules, whose locations name the op that first used a constant.
var fromJAX = regexp.MustCompile(`^(jit|pjit|pmap)_`)

// weightNames finds the constants that have a name: that of their resource, or else that of their location if no other has it.
func weightNames(module *mlir.Op) map[*mlir.Value]string {
	moduleName, _ := module.Attrs.Get("sym_name").(mlir.String)
	locationsName := !fromJAX.MatchString(string(moduleName))
	names, located := map[*mlir.Value]string{}, map[string][]*mlir.Op{}
	for op := range module.Nested() {
		hasLocationName := locationsName && op.Loc != nil && op.Loc.Name != ""
		switch dense := contents(op); {
		case dense == nil:
		case dense.Name != "":
			names[op.Results[0]] = dense.Name
		case hasLocationName && dense.Type.Len() > 1:
			located[op.Loc.Name] = append(located[op.Loc.Name], op)
		}
	}
	for name, ops := range located {
		if len(ops) == 1 {
			names[ops[0].Results[0]] = name
		}
	}
	return names
}

// contents returns the tensor that a constant op of any dialect gives, or nil.
func contents(op *mlir.Op) *mlir.Dense {
	if len(op.Operands) > 0 || len(op.Results) != 1 {
		return nil
	}
	if _, isTensor := op.Results[0].Type.(*mlir.Tensor); !isTensor {
		return nil
	}
	for _, name := range [...]string{"value", "values"} {
		if dense, ok := op.Attrs.Get(name).(*mlir.Dense); ok {
			return dense
		}
	}
	return nil
}

// Dense appends the tensor that a constant op of any dialect holds. It is a weight if the source gives it a name.
func (l *Lowerer) Dense(op *mlir.Op, t ir.Type, dense *mlir.Dense) *ir.Value {
	return l.weight(l.weightNames[ir.At(op.Results, 0)], t, dense)
}

func (l *Lowerer) weight(name string, t ir.Type, dense *mlir.Dense) *ir.Value {
	l.Need(t.IsStatic() && t.DType != ir.Opaque, "expected a constant of static shape and known elements, found %s", dense.Type)
	if t.Len() == 0 {
		return l.Constant(t, nil)
	}
	v := l.Constant(t, dense.Data)
	if name != "" {
		v.Def.Weight = &ir.Weight{Names: []string{name}}
	}
	return v
}

// A global of the ml_program dialect is a weight, or if it is mutable a variable.
type global struct {
	name     string
	typ      ir.Type
	value    *mlir.Dense
	variable *ir.Variable
}

var globalOps = opTable{
	"ml_program.global":            {"", "a weight, or if it is mutable a variable of the module", declareGlobal},
	"ml_program.global_load":       row("", "constant or load", loadGlobal),
	"ml_program.global_load_const": row("", "constant", loadGlobal),
	"ml_program.global_store":      {"value", "store", storeGlobal},
}

// IsGlobal reports whether op declares a global, which must be lowered before the functions are.
func IsGlobal(op *mlir.Op) bool { return op.Name == "ml_program.global" }

func declareGlobal(c *site) []array {
	g := &global{name: string(attrAs[mlir.String](c, "sym_name", "a name")), typ: c.outer.Type(attrAs[mlir.Type](c, "type", "a type"))}
	c.Need(c.globals[g.name] == nil, "@%s is defined twice", g.name)
	c.globals[g.name] = g
	switch value := c.op.Attrs.Get("value").(type) {
	case *mlir.Dense:
		found := c.outer.Type(value.Type)
		c.Need(found.Compatible(g.typ), "expected a value of type %s, found %s", g.typ, found)
		g.typ, g.value = found, value
	case mlir.Int, mlir.Float, mlir.Bool:
		c.Failf("expected a global that is a tensor, found %s", c.op.Attrs.Get("type"))
	}
	if c.op.Attrs.Get("is_mutable") == nil {
		return nil
	}
	c.Need(g.typ.IsStatic() && g.typ.DType != ir.Opaque, "expected a variable of static shape, found %s", g.typ)
	g.variable = &ir.Variable{Name: g.name, Type: g.typ}
	if g.value != nil {
		g.variable.Initial = ir.NewBlob(raw.Aligned(g.value.Data, g.typ.DType.Size()))
	}
	c.Module.Variables = append(c.Module.Variables, g.variable)
	return nil
}

func (c *site) global() *global {
	name := attrAs[mlir.Symbol](c, "global", "a symbol")
	g := c.globals[string(name)]
	c.Need(g != nil, "there is no global @%s", name)
	return g
}

func loadGlobal(c *site) array {
	g := c.global()
	if g.variable != nil {
		return c.Array(c.Emit(ir.OpLoad, &ir.Access{Variable: g.variable}))
	}
	c.Need(g.value != nil, "the value of @%s is not in the file; export it with its value, or as an argument", g.name)
	return c.Array(c.weight(g.name, g.typ, g.value))
}

func storeGlobal(c *site) []array {
	g := c.global()
	c.Need(g.variable != nil, "@%s is not mutable", g.name)
	c.Add(&ir.Instr{Op: ir.OpStore, Attrs: &ir.Access{Variable: g.variable}, Args: []*ir.Value{c.args[0].Value}})
	return nil
}
