package onnx

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/onnx/proto"
	"github.com/amber/amber/internal/format/ir"
)

// An input is a parameter of the main function.
type input struct {
	name string
	typ  ir.Type
	// sizeNames has the name of each dynamic size, or "".
	sizeNames []string
	value     *ir.Value
	// unchecked holds what the input's names promise, and no code around the current place has asserted.
	unchecked []agreement
}

// An output is a result of the main function.
type output struct {
	array
	name     string
	declared []proto.Dim
}

// unnamed holds what exporters write for a size that has no name, and so need not equal another.
var unnamed = []string{"?", "*", "-1", "None", "dynamic", "unknown"}

// declareInputs lists the inputs that the caller supplies: all but those that have a value already.
func (im *importer) declareInputs() {
	graph, options := im.model.Graph, im.options
	stored, ports, sizeNames := initializerNames(graph), map[string]bool{}, map[string]bool{}
	for _, port := range graph.Inputs {
		im.At(&ir.Loc{File: im.File, Op: "input " + quoted(port.Name)})
		im.Need(!ports[port.Name], "two inputs have this name")
		ports[port.Name] = true
		for _, dim := range port.Shape {
			sizeNames[dim.Name] = true
		}
		if !stored[port.Name] && options.Constants[port.Name] == nil {
			im.inputs = append(im.inputs, im.declareInput(port))
		}
	}
	im.At(&ir.Loc{File: im.File})
	im.needAmong(ports, "input",
		slices.Concat(slices.Sorted(maps.Keys(options.Shapes)), slices.Sorted(maps.Keys(options.Constants))))
	delete(sizeNames, "")
	im.needAmong(sizeNames, "named size", slices.Sorted(maps.Keys(options.Sizes)))
}

func (im *importer) needAmong(known map[string]bool, what string, names []string) {
	for _, name := range names {
		if !known[name] {
			im.Failf("the model has no %s %s; it has [%.500s]", what, quoted(name),
				strings.Join(each(slices.Sorted(maps.Keys(known)), quoted), " "))
		}
	}
}

func (im *importer) declareInput(port proto.Port) input {
	im.Need(port.Container == "", "expected a tensor, found a %s", port.Container)
	if port.Optional {
		im.Warnf("the optional input %s must always be given", quoted(port.Name))
	}
	dims := port.Shape
	if shape, given := im.options.Shapes[port.Name]; given {
		im.Need(dims == nil || len(dims) == len(shape),
			"the model declares %d axes, but the given shape has %d", len(dims), len(shape))
		dims = make([]proto.Dim, len(shape))
		for axis, size := range shape {
			dims[axis] = proto.Dim{Size: int64(size)}
		}
	}
	im.Need(dims != nil, "the model does not say how many axes this input has; give its shape, as in --shape %s=?x3x224x224",
		frame.Printable(port.Name))
	in := input{name: port.Name, sizeNames: make([]string, len(dims))}
	sizes := make([]int64, len(dims))
	for axis, dim := range dims {
		if size, fixed := im.options.Sizes[dim.Name]; fixed && dim.Size < 0 {
			dim.Size = int64(size)
		}
		sizes[axis] = max(dim.Size, 0)
		if dim.Size < 0 && !slices.Contains(unnamed, dim.Name) {
			in.sizeNames[axis] = dim.Name
		}
		dims[axis] = dim
	}
	in.typ = im.staticType(im.dtype(port.Element), sizes)
	for axis, dim := range dims {
		if dim.Size < 0 {
			in.typ.Shape[axis] = ir.Dynamic
		}
	}
	return in
}

// defineInputs gives the inputs their values.
func (im *importer) defineInputs(s *scope, params []*ir.Value) {
	for i, param := range params {
		im.inputs[i].value = param
		s.values.Define(im.inputs[i].name, im.Array(param))
	}
	im.bindNamedSizes()
	for _, port := range im.model.Graph.Inputs {
		if given := im.options.Constants[port.Name]; given != nil {
			im.At(&ir.Loc{File: im.File, Op: "input " + quoted(port.Name)})
			dtype := im.dtype(port.Element)
			im.Need(given.DType() == dtype, "expected a constant of %s, found one of %s", dtype, given.DType())
			x := im.Array(im.Constant(ir.TensorOf(dtype, given.Shape()...), given.Bytes()))
			im.sources[x.Value] = fromConstants
			s.values.Define(port.Name, x)
		}
	}
}

// outputs returns the graph's outputs. A sequence of known length gives a result for each of its tensors.
func (im *importer) outputs(s *scope) []output {
	var outputs []output
	for _, port := range im.model.Graph.Outputs {
		im.At(&ir.Loc{File: im.File, Op: "output " + quoted(port.Name)})
		v := im.lookup(s, port.Name)
		if o, isOptional := v.(optional); isOptional {
			v = im.content(o)
		}
		switch v := v.(type) {
		case array:
			outputs = append(outputs, output{v, port.Name, port.Shape})
		case list:
			for i, x := range v {
				outputs = append(outputs, output{array: x, name: fmt.Sprintf("%s.%d", port.Name, i)})
			}
		default:
			im.Failf("expected a tensor, found %s", describe(v))
		}
	}
	return outputs
}

// describePorts names the parameters, the results and their sizes.
func (im *importer) describePorts(main *ir.Func, outputs []output) {
	taken := map[string]bool{}
	for _, in := range im.inputs {
		main.ParamNames = append(main.ParamNames, in.name)
		main.ParamDims = append(main.ParamDims, each(in.sizeNames, func(name string) ir.Dim {
			taken[name] = true
			return ir.Dim{Name: name}
		}))
	}
	for _, out := range outputs {
		dims := make([]ir.Dim, out.Rank())
		for axis, size := range im.dims(out.array) {
			if out.Shape[axis] != ir.Dynamic {
				continue
			}
			name := size.Spell(im.sizeNames)
			// Equal names must be equal sizes, so a declared one serves only if it is new.
			if declared := ir.At(out.declared, axis).Name; name == "" && !taken[declared] && !slices.Contains(unnamed, declared) {
				name = declared
				im.sizeNames[size] = name
			}
			taken[name] = true
			dims[axis].Name = name
		}
		main.ResultNames = append(main.ResultNames, out.name)
		main.ResultDims = append(main.ResultDims, dims)
	}
}
