// Package jaxexport imports what jax.export.Exported.serialize writes: a
// FlatBuffer around a portable artifact, which says how Python calls its main.
//
// The imported main takes the Python function's flattened arguments, including
// those that JAX dropped as unused, and no platform index. Each order of VJP that
// was saved with it is a public function too.
//
// The file is untrusted. Every offset is checked, and the work done is bounded by its size.
package jaxexport

import (
	"errors"
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/vhlo"
	"github.com/amber/amber/encoder/internal/stablehlo"
	"github.com/amber/amber/internal/format/ir"
)

// Import reads an export and the programs in it.
func Import(name string, data []byte) (*ir.Module, []string, error) {
	orders, err := read(name, data)
	if err != nil {
		return nil, nil, err
	}
	m, warnings, err := orders[0].lower(name)
	if err != nil {
		return nil, nil, err
	}
	primal := m.Func("main")
	for order := 1; order < len(orders); order++ {
		derivative, more, err := orders[order].lower(name)
		if err != nil { // the function itself is still of use
			return m, append(warnings, fmt.Sprintf("%v; so the function %s is left out", err, vjpName(order))), nil
		}
		primal = asVJP(derivative, primal, order)
		m.Funcs = append(m.Funcs, derivative.Funcs...)
		m.Variables = append(m.Variables, derivative.Variables...)
		warnings = append(warnings, more...)
	}
	return m, warnings, nil
}

func (e exported) lower(name string) (*ir.Module, []string, error) {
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
	main, sizes := m.Func("main"), stablehlo.SymbolicSizesOf(tree)
	main.ParamDims = dims(sizes, ir.Types(main.Body.Params), e.inputs)
	main.ResultDims = dims(sizes, main.Results, e.outputs)
	return m, warnings, nil
}

// dims names the dynamic sizes of some types, or returns nil if they have none.
func dims(sizes stablehlo.SymbolicSizes, types []ir.Type, avals []aval) [][]ir.Dim {
	if len(types) != len(avals) || !slices.ContainsFunc(types, func(t ir.Type) bool { return !t.IsStatic() }) {
		return nil
	}
	lists := make([][]ir.Dim, len(types))
	for i, t := range types {
		lists[i] = sizes.Dims(t, avals[i].sizes)
	}
	return lists
}

// module reads the portable artifact, with positions that count from the start of the whole file.
func (e exported) module(name string) (*mlir.Op, error) {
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
	types := make([]ir.Type, len(e.inputs))
	for i, input := range e.inputs {
		types[i] = input.Type
	}
	body, names := ir.NewRegion(types...), slices.Clone(e.names)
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
