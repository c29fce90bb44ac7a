package onnx

import (
	"fmt"
	"slices"
	"strings"

	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/onnx/proto"
	"github.com/amber/amber/internal/format/ir"
)

// An agreement says that a size of an input equals the first size of its name.
type agreement struct {
	found, expected array
	message         string
}

// bindNamedSizes binds each named size where it first appears, and asserts that the others of its name equal it.
//
// An input that only branches read is checked in those. A merged decoder takes any placeholder for its cache on
// the first step, whose branch has no use for it. Such inputs come last, so that no other is compared with them.
func (im *importer) bindNamedSizes() {
	always := unconditionalReads(im.model.Graph)
	sizes, places := map[string]term{}, map[string]string{}
	bind := func(in *input) {
		dims := im.sym.Dims(in.value)
		for axis, name := range in.sizeNames {
			place := fmt.Sprintf("axis %d of %s", axis, literal(in.name))
			switch first := sizes[name]; {
			case name == "":
			case first == nil:
				sizes[name] = dims[axis]
				places[name] = place
				im.sizeNames[dims[axis]] = name
			default:
				message := fmt.Sprintf("%s is {0}, but %s is {1}, and both are %s; if they may differ, compile with --shape '%s=%s'",
					place, places[name], literal(name), literal(in.name), strings.TrimSuffix(in.example(in.typ.Rank()), "x"))
				in.unchecked = append(in.unchecked, agreement{dims[axis].Scalar(), first.Scalar(), message})
				dims[axis] = first
			}
		}
		im.sym.Assume(in.value, dims)
	}
	im.At(im.inputCheck())
	for i, in := range im.inputs {
		if always[in.name] {
			bind(&im.inputs[i])
			im.checkInput(&im.inputs[i])
		}
	}
	for i, in := range im.inputs {
		if !always[in.name] {
			bind(&im.inputs[i])
		}
	}
}

func (im *importer) inputCheck() *ir.Loc { return &ir.Loc{File: im.File, Op: "input check"} }

func (im *importer) checkInput(in *input) {
	im.At(im.inputCheck())
	for _, a := range in.unchecked {
		im.Assert(a.found.Eq(a.expected).Value, a.message, a.found.Value, a.expected.Value)
	}
	in.unchecked = nil
}

// unconditionalReads returns the names that a graph reads outside its branches.
func unconditionalReads(graph *proto.Graph) map[string]bool {
	names := each(graph.Outputs, func(port proto.Port) string { return port.Name })
	for _, node := range graph.Nodes {
		if node.Op == "If" && node.Domain == "" {
			names = append(names, node.Inputs...)
		} else {
			names = reads(node, names)
		}
	}
	read := map[string]bool{}
	for _, name := range names {
		read[name] = true
	}
	return read
}

// arm lowers a branch of an If, after the checks of the inputs that it reads.
func (c *call) arm(graph *proto.Graph) []value {
	read, inputs := unconditionalReads(graph), c.importer.inputs
	before := slices.Clone(inputs)
	defer copy(inputs, before) // the checks hold only inside the branch
	c.Nested(func() {
		for i, in := range inputs {
			if read[in.name] {
				c.checkInput(&inputs[i])
			}
		}
	})
	return c.subgraph(graph, nil)
}

// literal makes a name safe in a trap's message, where braces have a meaning.
func literal(name string) string {
	return strings.NewReplacer("{", "(", "}", ")").Replace(frame.Printable(name))
}
