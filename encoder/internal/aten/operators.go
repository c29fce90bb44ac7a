package aten

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/internal/format/ir"
)

// scripts/schemas.py writes both files, from PyTorch's registry and the names in the tables of lowerings.
var (
	//go:embed schemas.tsv
	schemaTable string
	//go:embed decomposable.txt
	decomposableNames string
)

// A lowering emits a call of any overload of its operators, and returns nothing, one
// result or a slice of them. A result is an array, an *alias or a Python number.
type lowering func(c *call) any

// A table's keys hold the names of one or more operators, separated by spaces.
type table map[string]lowering

func tables() []table {
	return []table{
		arithmeticOps, functionOps, besselOps, polynomialOps, activationOps, reductionOps, statisticOps, orderOps,
		viewOps, sliceOps, memoryOps, splitOps, shapeOps, creationOps, randomOps, indexOps, searchOps, embeddingOps,
		productOps, attentionOps, convolutionOps, poolOps, resizeOps, sampleOps, visionOps, normOps, lossOps,
		recurrentOps, fftOps, linalgOps, factorOps, quantizationOps, quantizedProductOps, sizeOps, backwardOps, lossBackwardOps,
	}
}

func lowerings() map[string]lowering {
	byName := map[string]lowering{}
	for _, t := range tables() {
		for names, l := range t {
			for name := range strings.FieldsSeq(names) {
				byName[name] = l
			}
		}
	}
	return byName
}

// An operator is an overload that can be imported.
type operator struct {
	name   string // as in "aten.add.Tensor"
	tags   ir.Tags
	base   string // the name that its lowering has: "add" for add_.Tensor too
	params []param
	// destinations are the positions of the arguments that receive the results: self, or out.
	destinations []int
	lowering     lowering
}

// Ops lists every overload that can be imported.
func Ops() []ir.SourceOp {
	var ops []ir.SourceOp
	for _, op := range operators() {
		ops = append(ops, ir.SourceOp{Name: op.name, Lowering: op.derivation(), Tags: op.tags})
	}
	return ops
}

func (op *operator) derivation() string {
	switch {
	case op.tags&ir.InplaceView != 0:
		return op.base + ", renaming its operand"
	case op.tags&ir.ViewCopy != 0:
		return op.base + ", without aliasing"
	case len(op.destinations) > 0:
		return op.base + ", written to " + op.params[op.destinations[0]].name
	}
	return op.base
}

const targetPrefix = "torch.ops."

// operators finds the overloads by the targets that graphs give.
var operators = sync.OnceValue(func() map[string]*operator {
	byName, byTarget, tagBits := lowerings(), map[string]*operator{}, map[string]ir.Tags{}
	for bit, name := range (^ir.Tags(0)).Names() {
		tagBits[name] = 1 << bit
	}
	for line := range strings.Lines(schemaTable) {
		schema, tags, _ := strings.Cut(strings.TrimSpace(line), "\t")
		op := parseSchema(schema)
		for tag := range strings.SplitSeq(tags, ",") {
			op.tags |= tagBits[tag]
		}
		if byName[op.base] == nil {
			op.base = plainName(op.base, op.tags)
		}
		op.lowering, byTarget[targetPrefix+op.name] = byName[op.base], op
	}
	return byTarget
})

// plainName returns the operator from which an in-place or a copying form is derived.
func plainName(name string, tags ir.Tags) string {
	if tags&ir.ViewCopy != 0 {
		return strings.TrimSuffix(name, "_copy")
	}
	if operation, ok := strings.CutPrefix(name, "__i"); ok {
		return "__" + operation
	}
	return strings.TrimSuffix(name, "_")
}

// parseSchema parses "aten::add.out(Tensor self, ..., Tensor(a!) out) -> Tensor(a!)".
func parseSchema(schema string) *operator {
	qualified, signature, _ := strings.Cut(schema, "(")
	namespace, name, _ := strings.Cut(qualified, "::")
	name, overload, _ := strings.Cut(name, ".")
	arrow := strings.LastIndex(signature, ") -> ")
	op := &operator{name: namespace + "." + name + "." + cmp.Or(overload, "default"), base: name, params: parseParams(signature[:arrow])}
	results := signature[arrow+len(") -> "):]
	if results[0] == '(' {
		results = results[1 : len(results)-1]
	}
	for _, result := range parseParams(results) {
		if result.written {
			op.destinations = append(op.destinations, slices.IndexFunc(op.params, func(p param) bool { return p.aliasSet == result.aliasSet }))
		}
	}
	return op
}

// unsupportedIn lists every operator without a lowering.
func unsupportedIn(graph *pt2.Graph) *frame.Unsupported {
	list := &frame.Unsupported{}
	findUnsupported(graph, list)
	return list
}

func findUnsupported(graph *pt2.Graph, list *frame.Unsupported) {
	for i := range graph.Nodes {
		node := &graph.Nodes[i]
		check := func(target string) {
			if !isSupported(target) {
				list.Add(displayName(target), cmp.Or(layerName(node), "the top module"), advise(list, target))
			}
		}
		check(node.Target)
		for _, input := range node.Inputs {
			switch input.Arg.Kind {
			case pt2.Subgraph:
				findUnsupported(input.Arg.Graph, list)
			case pt2.Operator:
				check(input.Arg.Text)
			}
		}
	}
}

func isSupported(target string) bool {
	_, python := pythonFunctions[pythonName(target)]
	return python || operators()[target] != nil || controlFlow(target) != nil || isCustom(target)
}

const decompose = "save torch.export.export(model, args).run_decompositions()"

// advise sets the list's advice if there is some for the target, and returns a note on it.
func advise(list *frame.Unsupported, target string) string {
	switch {
	case strings.Contains(target, "_functorch.") || strings.Contains(target, "_batch_dim"):
		list.Advice = "the model uses torch.vmap or torch.func, which export leaves unexpanded: " + decompose
		return "torch.vmap"
	case decomposes(target):
		list.Advice = cmp.Or(list.Advice, "to replace those that decompose with simpler ones, "+decompose)
		return "decomposes"
	}
	return ""
}

var decomposable = sync.OnceValue(func() []string { return strings.Fields(decomposableNames) })

// decomposes reports whether PyTorch can replace an operator with simpler ones.
func decomposes(target string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(target, targetPrefix+"aten."), ".")
	return slices.Contains(decomposable(), name)
}

func displayName(target string) string {
	return frame.Printable(strings.TrimPrefix(target, targetPrefix))
}

// layerName returns the innermost module that made a call, as in "Linear encoder.0.fc", or "" for the top one.
func layerName(node *pt2.Node) string {
	path, class := node.Layer()
	if path == "" {
		return ""
	}
	return frame.Printable(class + " " + path)
}
