package stablehlo

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
)

//go:generate go test -run TestOpsPageIsCurrent -update

// opTable maps names to ops. StableHLO's go without their dialect, and serve MHLO too.
type opTable map[string]*opDef

// allOps joins the tables of this package's files.
var allOps = sync.OnceValue(func() opTable {
	all := opTable{}
	for _, part := range []opTable{
		pointwiseOps, shapeOps, indexOps, reduceOps, dotOps, convOps, numericOps, randomOps, controlOps,
		customCallOps, checkOps, mhloOps, chloOps, collectiveOps, transferOps, shardingOps,
	} {
		maps.Copy(all, part)
	}
	for name, doc := range standard.Ops() {
		all[name] = &opDef{operands: variadic, regions: variadic, types: anyValues, lower: standardOp, doc: doc}
	}
	return all
})

func standardOp(c *site) []*ir.Value {
	isOpaque := func(t ir.Type) bool { return t.DType == ir.Opaque }
	if slices.ContainsFunc(slices.Concat(ir.Types(c.args), c.results), isOpaque) {
		return c.Unreachable("Amber cannot compute with a tensor of unknown rank or elements", c.results)
	}
	return c.standard.Lower(c.op, c.args)
}

// Ops lists the ops of a dialect, "stablehlo", "mhlo" or "chlo", with what each becomes.
func Ops(dialect string) []ir.SourceOp {
	var ops []ir.SourceOp
	for name, def := range allOps() {
		if !strings.Contains(name, ".") && dialect != "chlo" {
			name = dialect + "." + name
		}
		if dialectOf(name) == dialect {
			ops = append(ops, ir.SourceOp{Name: name, Lowering: def.doc})
		}
	}
	return ops
}

func dialectOf(name string) string {
	dialect, _, _ := strings.Cut(name, ".")
	return dialect
}

func (t opTable) find(name string) *opDef {
	dialect, short, ok := strings.Cut(name, ".")
	if ok && (dialect == "stablehlo" || dialect == "mhlo") && t[short] != nil {
		return t[short]
	}
	if !ok {
		return nil
	}
	if dialect == "mhlo" && t[name] == nil {
		return t["chlo."+short] // MHLO has its own erf, acos and so on
	}
	return t[name]
}

// opDef is a row of the table. The counts and the type rule are checked before
// lower runs, and what it returns is checked against the declared results.
type opDef struct {
	operands, regions int // or variadic
	types             typeRule
	lower             lowering
	doc               string // what the op becomes, for the generated list of ops
}

const variadic = -1

// A lowering appends an op's instructions and returns the leaves of its results.
type lowering func(c *site) []*ir.Value

// single adapts the lowering of an op with one result.
func single(lower func(c *site) *ir.Value) lowering {
	return func(c *site) []*ir.Value { return []*ir.Value{lower(c)} }
}

// typeRule says which source types an op takes, and what its lowering sees of quantized ones.
type typeRule uint8

const (
	// plainTensors are not quantized.
	plainTensors typeRule = iota
	// computedTensors may be quantized per tensor. The lowering sees floats, and its results are quantized.
	computedTensors
	// movedTensors may be quantized per tensor, for ops that compute nothing from
	// elements. The lowering sees the stored integers, unless their scales differ.
	movedTensors
	// reducedTensors may be quantized per tensor. The lowering sees the stored integers.
	reducedTensors
	// storedTensors may be quantized in any way. The lowering sees the stored integers.
	storedTensors
	// anyValues also include tuples, tokens, futures and buffers.
	anyValues
)
