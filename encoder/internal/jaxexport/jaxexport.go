// Package jaxexport imports what jax.export.Exported.serialize writes: a
// FlatBuffer around a portable artifact, which says how Python calls its main.
//
// The imported main takes the Python function's flattened arguments, including
// those that JAX dropped as unused, and no platform index.
//
// The file is untrusted. Every offset is checked, and the work done is bounded by its size.
package jaxexport

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/vhlo"
	"github.com/amber/amber/encoder/internal/stablehlo"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// maxExpansion bounds the tables and name bytes that are read, per byte of the file.
const maxExpansion = 16

// The fields of the tables Exported, PyTreeDef and AbstractValue.
const (
	exportedInTree       = 2
	exportedInAvals      = 3
	exportedPlatforms    = 9
	exportedModule       = 13
	exportedKeptInputs   = 15
	exportedUniqueAvals  = 19
	exportedInAvalsIndex = 22

	treeKind     = 0
	treeChildren = 1
	treeKeys     = 2

	avalShape = 1
	avalDType = 2
)

// exported is what Amber needs of an Exported.
type exported struct {
	artifact  []byte
	offset    int64 // of the artifact in the file
	platforms []string
	inputs    []ir.Type
	names     []string // one for each input
	kept      []int64  // the inputs that main takes, in order
}

// Import reads an export and the program in it.
func Import(name string, data []byte) (*ir.Module, []string, error) {
	e, err := read(name, data)
	if err != nil {
		return nil, nil, err
	}
	tree, err := e.module(name)
	if err != nil {
		return nil, nil, err
	}
	m, warnings, err := stablehlo.Import(tree)
	if err != nil {
		return nil, nil, err
	}
	if len(warnings) > 0 && !slices.Contains(e.platforms, "cpu") {
		warnings = append(warnings, fmt.Sprintf(`%s: it was exported for %q; export it with platforms=["cpu"] to avoid their custom calls`, name, e.platforms))
	}
	if err := e.adapt(m); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	return m, warnings, nil
}

// module reads the portable artifact, with positions that count from the start of the whole file.
func (e *exported) module(name string) (*mlir.Op, error) {
	tree, err := vhlo.Read(name, e.artifact)
	if err != nil {
		if located, ok := errors.AsType[*mlir.Error](err); ok {
			located.Pos.Offset += e.offset
		}
		return nil, err
	}
	tree.Pos.Offset += e.offset
	for op := range tree.Nested() {
		op.Pos.Offset += e.offset
	}
	return tree, nil
}

func read(name string, data []byte) (e exported, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *mlir.Error:
			err = r
		default:
			panic(r)
		}
	}()
	b := &buffer{name, data, maxExpansion * int64(len(data))}
	root := b.tableAt(0)
	start, size := root.span(exportedModule, 1)
	e = exported{
		artifact: b.bytes(start, size), offset: start,
		platforms: root.strings(exportedPlatforms),
		kept:      vector(root, exportedKeptInputs, 2, b.u16),
		names:     inputNames(root.table(exportedInTree, "a tree of inputs")),
	}
	avals := root.tables(exportedInAvals)
	if unique := root.tables(exportedUniqueAvals); len(avals) == 0 {
		avals = vector(root, exportedInAvalsIndex, 4, func(at int64) table {
			if b.u32(at) >= int64(len(unique)) {
				b.failf(at, "expected one of %d types, found number %d", len(unique), b.u32(at))
			}
			return unique[b.u32(at)]
		})
	}
	for _, aval := range avals {
		e.inputs = append(e.inputs, typeOf(aval))
	}
	if len(e.names) != len(e.inputs) {
		b.failf(root.at, "expected a tree of %d inputs, found %d", len(e.inputs), len(e.names))
	}
	return e, nil
}

// inputNames names the leaves of the tree (args, kwargs) as JAX's messages do.
func inputNames(tree table) (names []string) {
	const leaf = 0
	var walk func(node table, path string, depth int)
	walk = func(node table, path string, depth int) {
		if node.spend(node.at, int64(len(path))); depth > mlir.MaxDepth {
			node.failf(node.at, "the inputs nest more than %d deep", mlir.MaxDepth)
		}
		if node.byte(treeKind) == leaf {
			names = append(names, path)
		}
		keys := node.strings(treeKeys)
		for i, child := range node.tables(treeChildren) {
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

// typeOf returns an input's type, which is opaque if its elements are unknown.
func typeOf(aval table) (t ir.Type) {
	for _, size := range aval.strings(avalShape) {
		n, err := strconv.Atoi(size)
		if err != nil || n < 0 { // a symbolic size
			n = ir.Dynamic
		}
		t.Shape = append(t.Shape, n)
	}
	if code := int(aval.byte(avalDType)); code < len(dtypes) {
		return ir.TensorOf(dtypes[code].DType, slices.Concat(t.Shape, dtypes[code].words)...)
	}
	return ir.Type{}
}

// adapt gives main the Python function's signature.
func (e exported) adapt(m *ir.Module) (err error) {
	defer ir.Catch(&err)
	b, main := &ir.Builder{Module: m}, m.Func("main")
	if main == nil {
		b.Failf("expected a function named main in the export")
	}
	first := min(max(len(e.platforms)-1, 0), 1) // several platforms add an index
	params := main.Body.Params
	if len(params) != first+len(e.kept) {
		b.Failf("expected main to take %d arguments, found %d", first+len(e.kept), len(params))
	}
	body, names := ir.NewRegion(e.inputs...), slices.Clone(e.names)
	for i, input := range e.kept {
		if input >= int64(len(names)) || i > 0 && input <= e.kept[i-1] {
			b.Failf("expected rising numbers below %d for the inputs in use, found %d", len(names), input)
		}
		body.Params[input] = params[first+i]
		body.Params[input].Index = int(input)
		if main.ParamNames != nil && main.ParamNames[first+i] != "" {
			names[input] = main.ParamNames[first+i]
		}
	}
	main.Donated = slices.DeleteFunc(main.Donated, func(param int) bool { return param < first })
	for i, param := range main.Donated {
		main.Donated[i] = int(e.kept[param-first])
	}
	if first == 1 {
		// Without a branch for the CPU, any is as good: what it cannot run has a warning.
		cpu := max(slices.Index(e.platforms, "cpu"), 0)
		b.Fill(body, func([]*ir.Value) []*ir.Value {
			index := b.Int(params[0].DType, int64(cpu))
			*params[0] = *index // every use of the parameter becomes one of the constant
			index.Def.Results[0] = params[0]
			return nil
		})
	}
	body.Body, body.Results = append(body.Body, main.Body.Body...), main.Body.Results
	main.Body, main.ParamNames = body, names
	return nil
}
