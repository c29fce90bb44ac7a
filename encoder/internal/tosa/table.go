package tosa

import (
	"maps"
	"strings"
	"sync"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

// opTable maps names to ops. TOSA's go without their dialect.
type opTable map[string]*opDef

// allOps joins the tables of this package's files.
var allOps = sync.OnceValue(func() opTable {
	all := opTable{}
	for _, part := range []opTable{
		pointwiseOps, integerOps, convertOps, productOps, convOps, poolOps, reduceOps, layoutOps, shapeOps,
		indexOps, fftOps, blockOps, controlOps,
	} {
		maps.Copy(all, part)
	}
	return all
})

// opDef is a row of the table. The counts and the class are checked before lower
// runs, and what it returns is checked against the declared results.
type opDef struct {
	// operands are named as in the specification; "name..." stands for any number.
	operands string
	regions  int
	// takes is the class of the first operand's elements, or 0 for any.
	takes class
	// effect is MayTrap for an op whose pseudocode has a REQUIRE. What it lowers to is never more constrained.
	effect ir.Effect
	tags   ir.Tags
	lower  lowering
	doc    string // what the op becomes, for the generated list of ops
}

// A lowering appends an op's instructions and returns its results.
type lowering func(c *site) []*ir.Value

type array = lower.Array

// row returns the row of an op with one result.
func row(effect ir.Effect, operands string, takes class, doc string, result func(c *site) array) *opDef {
	return &opDef{
		operands: operands, takes: takes, effect: effect, doc: doc,
		lower: func(c *site) []*ir.Value { return []*ir.Value{result(c).Value} },
	}
}

func (d *opDef) tagged(tags ir.Tags) *opDef {
	d.tags = tags
	return d
}

// Ops lists the TOSA ops that Import takes.
func Ops() []ir.SourceOp {
	var ops []ir.SourceOp
	for name, def := range allOps() {
		if !strings.Contains(name, ".") {
			ops = append(ops, ir.SourceOp{Name: "tosa." + name, Lowering: def.doc + " (" + def.effect.String() + ")", Tags: def.tags})
		}
	}
	return ops
}
