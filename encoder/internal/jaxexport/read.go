package jaxexport

import (
	"slices"
	"strconv"

	"github.com/amber/amber/encoder/internal/flatbuffer"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// The fields of the tables Exported, PyTreeDef and AbstractValue.
const (
	exportedInTree        = 2
	exportedInAvals       = 3
	exportedOutAvals      = 5
	exportedPlatforms     = 9
	exportedModule        = 13
	exportedKeptInputs    = 15
	exportedVJP           = 17
	exportedUniqueAvals   = 19
	exportedInAvalsIndex  = 22
	exportedOutAvalsIndex = 23

	treeKind     = 0
	treeChildren = 1
	treeKeys     = 2

	avalShape = 1
	avalDType = 2
)

// maxOrder bounds the derivatives in an export. Each is several times the size of the one before.
const maxOrder = 16

// exported is what Amber needs of an Exported.
type exported struct {
	artifact        []byte
	offset          int64 // of the artifact in the file
	platforms       []string
	inputs, outputs []aval
	names           []string // one for each input
	kept            []int64  // the inputs that main takes, in order
}

// aval is an abstract value: a type, and its sizes as JAX writes them.
type aval struct {
	ir.Type
	sizes []string
}

// read returns the function in an export, then its VJP, then the VJP of that, and so on.
func read(name string, data []byte) (orders []exported, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *mlir.Error:
			err = r
		default:
			panic(r)
		}
	}()
	t := flatbuffer.Root(data, func(at int64, format string, args ...any) {
		panic(mlir.Errorf(mlir.Pos{File: name, Offset: at}, format, args...))
	})
	for {
		orders = append(orders, readExported(t))
		if _, hasVJP := t.Field(exportedVJP); !hasVJP {
			return orders, nil
		}
		if len(orders) > maxOrder {
			t.Failf(t.At, "expected a vjp_order of at most %d", maxOrder)
		}
		t = t.Table(exportedVJP, "a VJP")
	}
}

func readExported(t flatbuffer.Table) exported {
	start, size := t.Span(exportedModule, 1)
	e := exported{
		artifact:  t.Bytes(start, size),
		offset:    start,
		platforms: t.Strings(exportedPlatforms),
		kept:      flatbuffer.Vector(t, exportedKeptInputs, 2, t.U16),
		names:     inputNames(t.Table(exportedInTree, "a tree of inputs")),
		inputs:    readAvals(t, exportedInAvals, exportedInAvalsIndex),
		outputs:   readAvals(t, exportedOutAvals, exportedOutAvalsIndex),
	}
	if len(e.names) != len(e.inputs) {
		t.Failf(t.At, "expected a tree of %d inputs, found %d", len(e.inputs), len(e.names))
	}
	return e
}

// readAvals reads a list of types, which later versions store as numbers in one list of unique types.
func readAvals(t flatbuffer.Table, listField, indexField int64) (avals []aval) {
	tables := t.Tables(listField)
	if unique := t.Tables(exportedUniqueAvals); len(tables) == 0 {
		tables = flatbuffer.Vector(t, indexField, 4, func(at int64) flatbuffer.Table {
			if t.U32(at) >= int64(len(unique)) {
				t.Failf(at, "expected one of %d types, found number %d", len(unique), t.U32(at))
			}
			return unique[t.U32(at)]
		})
	}
	for _, table := range tables {
		avals = append(avals, readAval(table))
	}
	return avals
}

// inputNames names the leaves of the tree (args, kwargs) as JAX's messages do.
func inputNames(tree flatbuffer.Table) (names []string) {
	const leaf = 0
	var walk func(node flatbuffer.Table, path string, depth int)
	walk = func(node flatbuffer.Table, path string, depth int) {
		if node.Spend(node.At, int64(len(path))); depth > mlir.MaxDepth {
			node.Failf(node.At, "the inputs nest more than %d deep", mlir.MaxDepth)
		}
		if node.Byte(treeKind) == leaf {
			names = append(names, path)
		}
		keys := node.Strings(treeKeys)
		for i, child := range node.Tables(treeChildren) {
			switch {
			case depth == 0:
				walk(child, "args", 1)
			case i >= len(keys):
				walk(child, path+"["+strconv.Itoa(i)+"]", depth+1)
			case depth == 1:
				walk(child, keys[i], 2)
			default:
				walk(child, path+"['"+keys[i]+"']", depth+1)
			}
		}
	}
	walk(tree, "", 0)
	return names
}

// dtypes gives the element type for each of JAX's numbers, and the words in a random key.
var dtypes = [...]struct {
	tensor.DType
	words []int
}{
	{DType: tensor.Bool}, {DType: tensor.I8}, {DType: tensor.I16}, {DType: tensor.I32}, {DType: tensor.I64},
	{DType: tensor.U8}, {DType: tensor.U16}, {DType: tensor.U32}, {DType: tensor.U64},
	{DType: tensor.F16}, {DType: tensor.F32}, {DType: tensor.F64}, {DType: tensor.C64}, {DType: tensor.C128},
	{DType: tensor.BF16}, {DType: tensor.I4}, {DType: tensor.U4},
	{DType: tensor.F8E4M3B11FNUZ}, {DType: tensor.F8E4M3FN}, {DType: tensor.F8E4M3FNUZ}, {DType: tensor.F8E5M2}, {DType: tensor.F8E5M2FNUZ},
	{DType: tensor.Bool}, // float0, the tangent of an integer
	{DType: tensor.F8E4M3}, {DType: tensor.F8E3M4}, {DType: tensor.F8E8M0FNU}, {DType: tensor.F4E2M1FN},
	{tensor.U32, []int{2}}, {tensor.U32, []int{4}}, {tensor.U32, []int{4}},
}

// readAval returns a type, which is opaque if its elements are unknown.
func readAval(t flatbuffer.Table) aval {
	code, sizes := int(t.Byte(avalDType)), t.Strings(avalShape)
	if code >= len(dtypes) {
		return aval{}
	}
	shape := make([]int, len(sizes))
	for axis, size := range sizes {
		n, err := strconv.Atoi(size)
		if err != nil || n < 0 { // a symbolic size
			n = ir.Dynamic
		}
		shape[axis] = n
	}
	return aval{ir.TensorOf(dtypes[code].DType, slices.Concat(shape, dtypes[code].words)...), sizes}
}
