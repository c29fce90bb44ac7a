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
	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

type array = lower.Array

// Import translates a .pt2 archive, called name in messages. The module's constants may alias data.
func Import(name string, data []byte) (m *ir.Module, warnings []string, err error) {
	archive, err := pt2.Read(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	return importArchive(name, archive)
}

func importArchive(name string, archive *pt2.Archive) (m *ir.Module, warnings []string, err error) {
	im := newImporter(name, archive, nil)
	m, warnings, err = im.Run(im.build)
	// Which weights are written is known only once every alias has been followed.
	if err == nil && len(im.written) > 0 {
		im = newImporter(name, archive, im.written)
		return im.Run(im.build)
	}
	return m, warnings, err
}

type importer struct {
	*frame.Frame
	archive *pt2.Archive
	symbols map[string]array // the sizes that the inputs bind
	weights
}

// newImporter starts a module that has variables for the weights in the given storages.
func newImporter(file string, archive *pt2.Archive, variable map[*pt2.Storage]bool) *importer {
	return &importer{Frame: frame.New(file, "aten"), archive: archive, symbols: map[string]array{}, weights: newWeights(archive, variable)}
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
	for i, input := range graph.Inputs {
		if isParameter(signature.Inputs[i], input) {
			types, names = append(types, im.parameterType(graph, input)), append(names, input.Text)
		}
	}
	main := im.Func("main", types, func(params []*ir.Value) []*ir.Value {
		inputs := im.inputs(lower.Arrays(im.Builder, params))
		im.At(&ir.Loc{File: im.File})
		outputs := im.run(graph, inputs)
		return im.outputs(inputs, outputs)
	})
	main.Public, main.ParamNames = true, names
}

// isParameter reports whether the caller supplies an input. Export has fixed those that are plain Python values.
func isParameter(spec pt2.Spec, input pt2.Argument) bool {
	role, _ := spec.Role()
	return role == "user_input" && (input.Kind == pt2.Tensor || input.Kind == pt2.Symbolic)
}

func (im *importer) parameterType(graph *pt2.Graph, input pt2.Argument) ir.Type {
	if input.Kind == pt2.Symbolic {
		return ir.TensorOf(tensor.I64)
	}
	return im.recordedType(im.metaOf(graph, input.Text))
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
			inputs[i] = im.weight(weight, im.metaOf(graph, input.Text))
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
			inputWritten = inputWritten || t.written()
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
