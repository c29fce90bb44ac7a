package onnx

import (
	"cmp"
	"fmt"
	"strings"

	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/onnx/proto"
	"github.com/amber/amber/internal/format/ir"
)

// newestOpset is the last version of the default domain whose operators are in the tables.
const newestOpset = 29

// The domains besides the default one.
const (
	microsoft = "com.microsoft"
	ml        = "ai.onnx.ml"
	preview   = "ai.onnx.preview"
)

// A lowering emits a node, and returns a value or a slice of arrays or values. Outputs that nothing names may be left out.
type lowering func(c *call) any

// A table's keys hold the names of one or more operators, separated by spaces.
type table map[string]lowering

type operatorKey struct{ domain, name string }

func (k operatorKey) String() string {
	return frame.Printable(either(k.domain == "", k.name, k.domain+"."+k.name))
}

func tables() map[string][]table {
	return map[string][]table{
		"": {
			arithmeticOps, activationOps, castOps, creationOps, shapeOps, sliceOps, indexOps, searchOps, reductionOps, productOps,
			convolutionOps, poolOps, normOps, lossOps, resizeOps, samplingOps, detectionOps, recurrentOps, attentionOps, stateOps,
			signalOps, quantizationOps, packingOps, ggufOps, controlOps, sequenceOps, textOps,
		},
		microsoft: {fusedOps, transformerOps, fusedQuantizationOps, blockOps},
		ml:        {featureOps, linearOps, treeOps},
		preview:   {previewOps},
	}
}

func allOperators() map[operatorKey]lowering {
	operators := map[operatorKey]lowering{}
	for domain, list := range tables() {
		for _, t := range list {
			for names, l := range t {
				for name := range strings.FieldsSeq(names) {
					operators[operatorKey{domain, name}] = l
				}
			}
		}
	}
	return operators
}

// Ops lists every operator that can be imported. Those outside the default domain have theirs before their name.
func Ops() []ir.SourceOp {
	var ops []ir.SourceOp
	for key := range allOperators() {
		ops = append(ops, ir.SourceOp{Name: key.String()})
	}
	return ops
}

type functionKey struct{ domain, name, overload string }

// reasons says why some operators are left out.
var reasons = map[string]string{
	"StringConcat": noStrings, "StringNormalizer": noStrings, "StringSplit": noStrings, "RegexFullMatch": noStrings,
	"CategoryMapper": noStrings, "Tokenizer": noStrings,
	"CastMap": noMaps, "DictVectorizer": noMaps,
	"ImageDecoder": "decode the image before the call",
	"BeamSearch":   noGeneration, "GreedySearch": noGeneration, "Sampling": noGeneration, "WhisperBeamSearch": noGeneration,
}

const (
	noStrings    = "strings are not supported"
	noMaps       = "maps are not supported"
	noGeneration = "export the decoder alone, and call it in a loop"
)

// unsupported lists every operator without a lowering, in the graph and in the functions that it reaches.
func (im *importer) unsupported() *frame.Unsupported {
	type body struct {
		nodes  []*proto.Node
		opsets proto.Opsets
	}
	list, seen := &frame.Unsupported{}, map[*proto.Function]bool{}
	for queue := []body{{im.model.Graph.Nodes, im.model.Opsets}}; len(queue) > 0; queue = queue[1:] {
		opsets := queue[0].opsets
		for _, node := range queue[0].nodes {
			for _, a := range node.Attributes {
				if a.Graph != nil {
					queue = append(queue, body{a.Graph.Nodes, opsets})
				}
			}
			key := operatorKey{node.Domain, node.Op}
			switch f := im.functions[functionKey{node.Domain, node.Op, node.Overload}]; {
			case im.operators[key] != nil:
			case f == nil:
				list.Add(fmt.Sprintf("%s (opset %d)", key, im.version(opsets, node.Domain)),
					"node "+quoted(nodeName(node)), reasons[node.Op])
			case !seen[f]:
				seen[f] = true
				queue = append(queue, body{f.Nodes, f.Opsets})
			}
		}
	}
	return list
}

// version returns the opset of a domain in a graph or function.
func (im *importer) version(opsets proto.Opsets, domain string) int {
	return cmp.Or(opsets[domain], im.model.Opsets[domain], 1)
}

// nodeName falls back on a node's first output, since many have no name.
func nodeName(node *proto.Node) string { return cmp.Or(node.Name, ir.At(node.Outputs, 0)) }
