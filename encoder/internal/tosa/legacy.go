package tosa

import (
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Before TOSA 1.0, in LLVM 20 and earlier, ops had as attributes much of what they now have as operands.
// An old op is rewritten as today's, with constants for its new operands, and then lowered like any other.

// renamedOps maps old names to today's.
var renamedOps = map[string]string{
	"div": "intdiv", "int_div": "intdiv", "reduce_prod": "reduce_product", "reluN": "clamp",
	"variable.read": "variable_read", "variable.write": "variable_write",
}

// An upgrade rewrites the old form of an op.
type upgrade struct {
	isOld   func(op *mlir.Op) bool
	rewrite func(c *site)
}

func fewerThan(operands int) func(*mlir.Op) bool {
	return func(op *mlir.Op) bool { return 0 < len(op.Operands) && len(op.Operands) < operands }
}

func having(attribute string) func(*mlir.Op) bool {
	return func(op *mlir.Op) bool { return op.Attrs.Get(attribute) != nil }
}

// upgrades is keyed by today's names.
var upgrades = map[string]upgrade{
	"const":       {having("value"), renaming("value", "values")},
	"const_shape": {having("value"), renaming("value", "values")},
	"custom":      {having("identifier"), renaming("identifier", "operator_name")},
	"clamp":       {having("max_int"), upgradeClamp},

	"conv2d":           {fewerThan(5), upgradeConv},
	"conv3d":           {fewerThan(5), upgradeConv},
	"depthwise_conv2d": {fewerThan(5), upgradeConv},
	"transpose_conv2d": {fewerThan(5), upgradeConv},
	"fully_connected":  {fewerThan(5), upgradeConv},
	"matmul": {fewerThan(4), func(c *site) {
		c.addZeroPoint("a_zp", 0)
		c.addZeroPoint("b_zp", 1)
	}},
	"avg_pool2d": {fewerThan(2), upgradeUnary},
	"negate":     {fewerThan(2), upgradeUnary},
	"mul":        {fewerThan(3), func(c *site) { c.addConstant(tensor.I8, c.oldInt("shift")) }},
	"rescale":    {fewerThan(5), upgradeRescale},

	"reshape":   {fewerThan(2), shapesFrom("new_shape")},
	"slice":     {fewerThan(2), shapesFrom("start", "size")},
	"tile":      {fewerThan(2), shapesFrom("multiples")},
	"resize":    {fewerThan(2), shapesFrom("scale", "offset", "border")},
	"pad":       {hasOldPadding, upgradePad},
	"transpose": {func(op *mlir.Op) bool { return len(op.Operands) == 2 }, upgradeTranspose},
}

// currentName returns the key of op in the table.
func currentName(op *mlir.Op) string {
	name := strings.TrimPrefix(op.Name, "tosa.")
	if renamed, ok := renamedOps[name]; ok {
		return renamed
	}
	return name
}

// isLegacy reports whether a module has an op in a form from before TOSA 1.0.
func isLegacy(module *mlir.Op) bool {
	for op := range module.Nested() {
		u, changed := upgrades[currentName(op)]
		if renamedOps[strings.TrimPrefix(op.Name, "tosa.")] != "" || changed && u.isOld(op) {
			return true
		}
	}
	return false
}

// upgrade replaces the site's op with a copy in today's form, if it is in an old one.
func (c *site) upgrade() {
	if u, changed := upgrades[currentName(c.op)]; changed && u.isOld(c.op) {
		op := *c.op
		op.Operands, op.Attrs = slices.Clone(op.Operands), slices.Clone(op.Attrs)
		c.op = &op
		u.rewrite(c)
	}
}

func renaming(old, current string) func(c *site) {
	return func(c *site) { c.op.Attrs.Set(current, c.op.Attrs.Get(old)) }
}

func (c *site) addOperand(t mlir.Type, v *ir.Value) {
	operand := &mlir.Value{Type: t}
	c.values.Define(operand, v)
	c.op.Operands = append(c.op.Operands, operand)
}

// addConstant appends a vector as an operand.
func (c *site) addConstant(dtype tensor.DType, values ...int64) {
	c.addOperand(&mlir.Tensor{Shape: []int64{int64(len(values))}, Elem: mlir.Scalar(dtype.String())}, c.Ints(dtype, values...))
}

func (c *site) addShape(vector array) {
	c.addOperand(&mlir.DialectType{Name: "tosa.shape", Params: []mlir.Attr{mlir.Int{Value: int64(vector.Len())}}}, vector.Value)
}

func shapesFrom(attributes ...string) func(c *site) {
	return func(c *site) {
		for _, name := range attributes {
			c.addShape(lower.SizeVector(c.Builder, ir.Statics(c.ints(name, anyCount)...)))
		}
	}
}

// oldInt returns the first of some integers that is an attribute or a field of quantization_info, or else 0.
func (c *site) oldInt(names ...string) int64 {
	fields, _ := c.op.Attrs.Get("quantization_info").(mlir.Dict)
	if info, ok := c.op.Attrs.Get("quantization_info").(*mlir.Struct); ok {
		fields = info.Fields
	}
	for _, name := range names {
		if found := slices.Concat(fields, c.op.Attrs).Get(name); found != nil {
			n, ok := found.(mlir.Int)
			c.Need(ok, "attribute %s: expected an integer", name)
			return n.Value
		}
	}
	return 0
}

// addZeroPoint appends the zero point of operand i.
func (c *site) addZeroPoint(name string, i int) {
	c.Need(i < len(c.op.Operands), "expected at least %d operands, found %d", i+1, len(c.op.Operands))
	c.addElement(c.op.Operands[i].Type, name)
}

// addElement appends, as a tensor of one element like those of t, the first of some old integers.
func (c *site) addElement(t mlir.Type, names ...string) {
	shaped, ok := t.(*mlir.Tensor)
	c.Need(ok, "expected a tensor, found %s", t)
	e, n := c.elementOf(t), c.oldInt(names...)
	fits := n == 0 || e.dtype.IsInteger() && e.limits().low <= n && n>>e.bits <= 0 // signless bits may be meant as unsigned
	c.Need(fits, "attribute %s: expected a value of %s, found %d", names[0], e, n)
	c.addOperand(&mlir.Tensor{Shape: []int64{1}, Elem: shaped.Elem}, c.Splat(c.Int(e.dtype, n), ir.Statics(1)))
}

// defaultAccType sets the attribute that LLVM 17 added to pooling, and LLVM 20 to convolutions.
func (c *site) defaultAccType() {
	if c.has("acc_type") {
		return
	}
	acc := mlir.Scalar("i32")
	if to := c.target(); to.dtype.IsFloat() {
		acc = "f32"
	} else if to.bits > 32 {
		acc = mlir.Scalar(to.String())
	}
	c.op.Attrs.Set("acc_type", acc)
}

func upgradeConv(c *site) {
	c.addZeroPoint("input_zp", 0)
	c.addZeroPoint("weight_zp", 1)
	c.defaultAccType()
}

func upgradeUnary(c *site) {
	c.addElement(c.op.Operands[0].Type, "input_zp", "input1_zp")
	c.addZeroPoint("output_zp", 0)
	c.defaultAccType()
}

// upgradeClamp picks the pair of bounds that suits the input. Integer bounds could exceed its type.
func upgradeClamp(c *site) {
	e := c.target()
	for _, side := range []string{"min", "max"} {
		var bound mlir.Attr = mlir.Float{}
		if e.dtype.IsInteger() {
			bound = mlir.Int{Value: point(c.oldInt(side + "_int")).clipped(e.limits()).low}
		} else if c.has(side + "_fp") {
			bound = c.op.Attrs.Get(side + "_fp")
		}
		c.op.Attrs.Set(side+"_val", bound)
	}
}

func upgradeRescale(c *site) {
	if len(c.op.Operands) == 1 {
		factor := tensor.I16
		if c.flag("scale32") {
			factor = tensor.I32
		}
		c.addList("multiplier", factor)
		c.addList("shift", tensor.I8)
	}
	c.addZeroPoint("input_zp", 0)
	c.target()
	c.addElement(c.op.Results[0].Type, "output_zp")
	if !c.has("rounding_mode") {
		mode := mlir.Enum("SINGLE_ROUND")
		if c.flag("double_round") && c.flag("scale32") {
			mode = "DOUBLE_ROUND"
		}
		c.op.Attrs.Set("rounding_mode", mode)
	}
}

// addList appends the integers of an attribute as an operand.
func (c *site) addList(name string, dtype tensor.DType) {
	list := c.list(name)
	for _, n := range list {
		c.Need(point(n).inside(exactly(dtype).limits()), "attribute %s: expected values of %s, found %d", name, dtype, n)
	}
	c.addConstant(dtype, list...)
}

func hasOldPadding(op *mlir.Op) bool {
	if len(op.Operands) < 2 {
		return false
	}
	_, isTensor := op.Operands[1].Type.(*mlir.Tensor)
	return isTensor || len(op.Operands) == 2
}

// upgradePad takes the padding as a tensor, with a pair for each axis. Without a value, it pads with the zero point.
func upgradePad(c *site) {
	padding, value := c.operands()[1], slices.Clone(c.op.Operands[2:])
	c.op.Operands = c.op.Operands[:1]
	c.addShape(lower.SizeVector(c.Builder, c.SizesOf(padding)))
	c.op.Operands = append(c.op.Operands, value...)
	if len(value) == 0 {
		c.addZeroPoint("input_zp", 0)
	}
}

func upgradeTranspose(c *site) {
	perms := mlir.DenseArray{}
	for _, axis := range c.SizesOf(c.operands()[1]) {
		c.Need(axis.Known() != ir.Dynamic, "expected a constant permutation")
		perms = append(perms, int64(axis.Known()))
	}
	c.op.Attrs.Set("perms", perms)
	c.op.Operands = c.op.Operands[:1]
}
