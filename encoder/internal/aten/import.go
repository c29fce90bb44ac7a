// Package aten imports the programs that torch.export saves.
//
// A graph calls operators by name. schemas.tsv gives each overload's arguments,
// defaults and tags, and the op_*.go files give one lowering for all the overloads
// of a name. In-place, out= and _copy forms are derived from the plain one (graph.go).
//
// PyTorch's tensors alias and mutate, and Amber's values do neither: alias.go
// keeps the difference. Export records the type of every tensor. A lowering computes
// in whatever type suits it, and its results are converted to the recorded element
// type, and take the recorded static sizes.
package aten

import (
	"fmt"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	"github.com/amber/amber/encoder/internal/edit"
	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

type array = lower.Array

// Import translates a .pt2 file, called name in messages, to a module for each of its programs. Constants may alias data.
func Import(name string, data []byte) (programs []edit.Part, warnings []string, err error) {
	archives, err := pt2.Read(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, archive := range archives {
		m, more, err := importArchive(name, archive)
		switch {
		case err != nil && len(archives) > 1:
			return nil, nil, fmt.Errorf("program %.80q: %w", archive.Name, err)
		case err != nil:
			return nil, nil, err
		}
		programs = append(programs, edit.Part{Name: archive.Name, Module: m})
		warnings = append(warnings, more...)
	}
	return programs, warnings, nil
}

// importArchive starts again when it learns more about how the weights are used, which is known only
// once every alias has been followed. That happens at most twice.
func importArchive(name string, archive *pt2.Archive) (*ir.Module, []string, error) {
	var assumed weightUse
	for {
		im := &importer{Frame: frame.New(name, "aten"), archive: archive, symbols: map[string]array{}}
		im.weights = newWeights(archive, assumed)
		m, warnings, err := im.Run(im.build)
		learned := im.found.addressed && !assumed.addressed || len(im.found.written) > len(assumed.written)
		if !learned {
			return m, warnings, err
		}
		assumed = im.found
	}
}

type importer struct {
	*frame.Frame
	archive *pt2.Archive
	symbols map[string]array // the sizes that the inputs bind
	// waived holds parts of the messages of assertions that export adds and the model does not need.
	waived []string
	weights
}

func (im *importer) build() {
	archive := im.archive
	im.Refuse(unsupportedIn(&archive.Program.Module.Graph))
	im.Module.Producer = "PyTorch " + archive.Program.TorchVersion
	graph, signature := &archive.Program.Module.Graph, archive.Program.Module.Signature
	if len(signature.Inputs) != len(graph.Inputs) || len(signature.Outputs) != len(graph.Outputs) {
		im.Failf("the signature has %d inputs and %d outputs, but the graph has %d and %d",
			len(signature.Inputs), len(signature.Outputs), len(graph.Inputs), len(graph.Outputs))
	}
	var types []ir.Type
	var names []string
	var dims [][]ir.Dim
	for i, input := range graph.Inputs {
		if isParameter(signature.Inputs[i], input) {
			types = append(types, im.typeOf(graph, input))
			names = append(names, input.Text)
			dims = append(dims, im.dims(input, types[len(types)-1]))
		}
	}
	main := im.Func("main", types, func(params []*ir.Value) []*ir.Value {
		inputs := im.inputs(lower.Arrays(im.Builder, params))
		im.At(&ir.Loc{File: im.File})
		outputs := im.run(graph, inputs)
		return im.outputs(inputs, outputs)
	})
	main.Public = true
	main.ParamNames, main.ParamDims = names, dims
	im.describeResults(main)
}

// isParameter reports whether the caller supplies an input. Export has fixed those that are plain Python values.
func isParameter(spec pt2.Spec, input pt2.Argument) bool {
	role, _ := spec.Role()
	return role == "user_input" && (input.Kind == pt2.Tensor || input.Kind == pt2.Symbolic)
}

// typeOf returns the type that export recorded for a tensor or a number.
func (im *importer) typeOf(graph *pt2.Graph, arg pt2.Argument) ir.Type {
	_, isInt := graph.SymInts[arg.Text]
	_, isBool := graph.SymBools[arg.Text]
	switch {
	case arg.Kind == pt2.Tensor:
		return im.recordedType(im.metaOf(graph, arg.Text))
	case isInt:
		return ir.TensorOf(tensor.I64)
	case isBool:
		return ir.TensorOf(tensor.Bool)
	}
	return ir.TensorOf(tensor.F64)
}

// inputs returns the graph's inputs, and checks the sizes of those that come from the caller.
func (im *importer) inputs(params []array) []value {
	graph := &im.archive.Program.Module.Graph
	inputs := make([]value, len(graph.Inputs))
	var user []userInput
	for i, spec := range im.archive.Program.Module.Signature.Inputs {
		input := graph.Inputs[i]
		switch role, weight := spec.Role(); {
		case role == "parameter" || role == "buffer" || role == "tensor_constant":
			inputs[i] = im.weight(weight, im.metaOf(graph, input.Text), role != "tensor_constant")
			continue
		case role == "token":
			inputs[i] = im.token()
			continue
		case isParameter(spec, input) && input.Kind == pt2.Tensor:
			inputs[i], params = own(params[0], graph.Tensors[input.Text]), params[1:]
		case isParameter(spec, input):
			inputs[i], params = symbol{params[0]}, params[1:]
		case role == "user_input" || role == "constant_input":
			inputs[i] = (&scope{importer: im}).value(input)
		default:
			im.Failf("input %d: expected a tensor, a number or a weight, found the role %.40q", i, role)
		}
		user = append(user, userInput{input.Text, inputs[i]})
	}
	im.checkInputs(user)
	return inputs
}

// outputs returns the user's results, and stores the weights that have changed.
func (im *importer) outputs(inputs, outputs []value) []*ir.Value {
	module := &im.archive.Program.Module
	var results []*ir.Value
	var updates []func()
	inputWritten := false
	for i, spec := range module.Signature.Outputs {
		switch role, weight := spec.Role(); role {
		case "user_output", "loss_output":
			if outputs[i] != nil {
				results = append(results, im.array(outputs[i]).Value)
			}
		case "buffer_mutation", "parameter_mutation":
			x := im.array(outputs[i]) // read now: it may alias a weight that another update writes
			updates = append(updates, func() { im.updateWeight(weight, x) })
		case "token":
		case "user_input_mutation":
			inputWritten = true
		default:
			im.Failf("output %d: expected a result or a mutation, found the role %.40q", i, role)
		}
	}
	for _, update := range updates {
		update()
	}
	im.storeWeights()
	for i, input := range inputs {
		if t, ok := input.(*alias); ok && isParameter(module.Signature.Inputs[i], module.Graph.Inputs[i]) {
			inputWritten = inputWritten || t.writes == surely
		}
	}
	if inputWritten {
		im.Warnf("the program writes to an input; its results see the change, but the caller's tensor stays as it was")
	}
	return results
}

func (im *importer) metaOf(graph *pt2.Graph, name string) *pt2.TensorMeta {
	meta := graph.Tensors[name]
	if meta == nil {
		im.Failf("the graph records no type for the tensor %.80q", name)
	}
	return meta
}

// recordedType returns the type that export recorded, with its symbolic sizes dynamic.
func (im *importer) recordedType(meta *pt2.TensorMeta) ir.Type {
	dtype, err := meta.Element()
	if err != nil {
		im.Failf("%v", err)
	}
	return im.recordedShape(dtype, meta)
}

func (im *importer) recordedShape(dtype tensor.DType, meta *pt2.TensorMeta) ir.Type {
	if len(meta.Sizes) > ir.MaxRank || len(meta.Strides) != len(meta.Sizes) {
		im.Failf("expected up to %d sizes and as many strides, found %d and %d", ir.MaxRank, len(meta.Sizes), len(meta.Strides))
	}
	shape, count := make([]int, len(meta.Sizes)), int64(1)
	for axis, size := range meta.Sizes {
		switch {
		case size.Expr != nil:
			shape[axis] = ir.Dynamic
		case size.Int < 0 || size.Int > ir.MaxElements/count:
			im.Failf("expected a shape of 0 to %d elements, found %v", ir.MaxElements, meta.Sizes)
		default:
			shape[axis], count = int(size.Int), count*max(size.Int, 1)
		}
	}
	return ir.Type{DType: dtype, Shape: shape}
}
