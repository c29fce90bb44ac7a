// Package standard lowers the ops of MLIR's own dialects that producers leave among those of
// StableHLO and TOSA: arith, tensor, shape, quant and ml_program. Both importers hand them here.
//
// A number outside a tensor is a tensor of rank 0, and index is i64. A shape is a vector of i64.
// A constraint traps where it is made, so its witness is a boolean that says nothing more.
package standard

import (
	"maps"
	"math"
	"sync"

	"github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Outer is what the importer of the surrounding dialect supplies.
type Outer struct {
	// Type returns what a source type says of its values.
	Type func(mlir.Type) ir.Type
	// Inline appends the ops of a region, given its arguments, and returns what it yields.
	Inline func(r *mlir.Region, args []*ir.Value) []*ir.Value
}

// Lowerer lowers the standard ops of one module.
type Lowerer struct {
	*importer.Frame
	outer       Outer
	table       opTable
	globals     map[string]*global
	weightNames map[*mlir.Value]string
}

// New returns the Lowerer of a module.
func New(f *importer.Frame, module *mlir.Op, outer Outer) *Lowerer {
	return &Lowerer{Frame: f, outer: outer, table: allOps(), globals: map[string]*global{}, weightNames: weightNames(module)}
}

type array = lower.Array

// opDef is a row of the table.
type opDef struct {
	// operands are named; "name..." stands for any number.
	operands string
	doc      string // what the op becomes, for the generated list of ops
	lower    func(c *site) []array
}

type opTable map[string]*opDef

var allOps = sync.OnceValue(func() opTable {
	all := opTable{}
	for _, part := range []opTable{arithOps(), tensorOps, shapeOps(), quantOps(), globalOps} {
		maps.Copy(all, part)
	}
	return all
})

// row returns the row of an op with one result.
func row(operands, doc string, result func(c *site) array) *opDef {
	return &opDef{operands, doc, func(c *site) []array { return []array{result(c)} }}
}

// unchanged is the row of an op that changes at most how its operand is typed.
var unchanged = row("source", "nothing", func(c *site) array { return c.args[0] })

// Ops maps the name of each op to what it becomes.
func Ops() map[string]string {
	docs := map[string]string{}
	for name, def := range allOps() {
		docs[name] = def.doc
	}
	return docs
}

// Knows reports whether Lower takes an op.
func Knows(op *mlir.Op) bool { return allOps()[op.Name] != nil }

// IsYield reports whether op ends the region of a standard op.
func IsYield(op *mlir.Op) bool { return op.Name == "shape.assuming_yield" || op.Name == "tensor.yield" }

// Type returns the IR's type for a type of the shape dialect.
func Type(t mlir.Type) (lowered ir.Type, ok bool) {
	if named, isNamed := t.(*mlir.DialectType); isNamed {
		switch named.Name {
		case "shape.shape":
			return ir.TensorOf(tensor.I64, ir.Dynamic), true
		case "shape.size":
			return ir.TensorOf(tensor.I64), true
		case "shape.witness":
			return ir.TensorOf(tensor.Bool), true
		}
	}
	return ir.Type{}, false
}

// Lower appends the instructions of an op that Knows accepts. The caller checks the results against their declared types.
func (l *Lowerer) Lower(op *mlir.Op, args []*ir.Value) []*ir.Value {
	def := l.table[op.Name]
	least, variadic := ir.Arity(def.operands)
	countFits := len(args) == least || variadic && len(args) > least
	l.Need(countFits && len(args) == len(op.Operands), "expected operands (%s), found (%s)", def.operands, mlir.TypeList(mlir.TypesOf(op.Operands)))
	return lower.Values(def.lower(&site{l, op, l.Arrays(args)}))
}

// site is one source op on its way into the IR.
type site struct {
	*Lowerer
	op   *mlir.Op
	args []array
}

// result returns the declared type of the only result.
func (c *site) result() ir.Type {
	c.Need(len(c.op.Results) == 1, "expected 1 result, found %d", len(c.op.Results))
	return c.outer.Type(c.op.Results[0].Type)
}

func (c *site) onlyRegion() *mlir.Region {
	c.Need(len(c.op.Regions) == 1, "expected 1 region, found %d", len(c.op.Regions))
	return c.op.Regions[0]
}

// attrAs returns an attribute that must be present and of type T, which what describes.
func attrAs[T mlir.Attr](c *site, name, what string) T {
	found := c.op.Attrs.Get(name)
	c.Need(found != nil, "attribute %s is missing", name)
	value, ok := found.(T)
	c.Need(ok, "attribute %s: expected %s", name, what)
	return value
}

// fromOperand stands, in a list of sizes, for one that an operand gives.
const fromOperand = math.MinInt64

func (c *site) static(n int64) ir.Size {
	c.Need(-ir.MaxElements <= n && n <= ir.MaxElements, "%d is beyond the limit of %d", n, ir.MaxElements)
	return ir.Static(int(n))
}

// size returns the size that a scalar holds.
func (c *site) size(x array) ir.Size {
	c.Need(x.Rank() == 0, "expected an index, found %s", x.Type)
	size := c.SizeOf(x.Value)
	if size.Known() != ir.Dynamic {
		return c.static(int64(size.Known()))
	}
	return size
}

// nextSize takes the last operands that are left, one at a time and in order, as sizes.
func (c *site) nextSize(rest *[]array) ir.Size {
	c.Need(len(*rest) > 0, "expected an operand for each size that is not static, found %d operands in all", len(c.args))
	next := (*rest)[0]
	*rest = (*rest)[1:]
	return c.size(next)
}

// mixed returns a list of count sizes, of which an attribute holds the static ones and the next operands the others.
func (c *site) mixed(name string, count int, rest *[]array) []ir.Size {
	list := attrAs[mlir.DenseArray](c, name, "an array of integers")
	c.Need(len(list) == count, "attribute %s: expected %d entries, found %d", name, count, len(list))
	sizes := make([]ir.Size, count)
	for i, n := range list {
		if n == fromOperand {
			sizes[i] = c.nextSize(rest)
		} else {
			sizes[i] = c.static(n)
		}
	}
	return sizes
}

// index returns a size as a value of type index.
func (c *site) index(size ir.Size) array { return lower.Scalar(c.Builder, tensor.I64, size) }

// checkPosition traps unless 0 <= position < size.
func (c *site) checkPosition(position array, size ir.Size) {
	c.Need(position.DType.IsInteger(), "expected an index, found %s", position.Type)
	if at := c.size(position).Known(); at != ir.Dynamic && 0 <= at && at < size.Known() {
		return
	}
	c.Assert(position.Ge(0).And(position.Lt(size)).Value, "index {0} is out of range for size {1}", position.Value, c.SizeValue(size))
}

// sizeAt returns one of the sizes, by a number that may not be known yet.
func (c *site) sizeAt(sizes []ir.Size, position array) array {
	c.checkPosition(position, ir.Static(len(sizes)))
	if at := c.size(position).Known(); 0 <= at && at < len(sizes) {
		return c.index(sizes[at])
	}
	return lower.SizeVector(c.Builder, sizes).Block(0, position, ir.Static(1)).Squeeze(0)
}
