package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/onnx/proto"
)

// A Python list that a loop appends to is exported as a carried sequence. Carrying it would change the
// state's shape, and copy it, in every iteration. Its tensors are stacked instead, as a scan's outputs are.

// collectedSequences returns the places of the carried sequences whose only use in the body is to gain a last tensor.
func collectedSequences(body *proto.Graph, initial []value) (places []int) {
	names := each(body.Outputs, func(port proto.Port) string { return port.Name })
	appendsTo := map[string]string{}
	for _, node := range body.Nodes {
		names = reads(node, names)
		if node.Domain == "" && node.Op == "SequenceInsert" && len(node.Inputs) == 2 && len(node.Outputs) == 1 {
			appendsTo[node.Outputs[0]] = node.Inputs[0]
		}
	}
	uses := map[string]int{}
	for _, name := range names {
		uses[name]++
	}
	for k, v := range initial {
		before, after := body.Inputs[2+k].Name, body.Outputs[1+k].Name
		_, isList := v.(list)
		_, isPadded := v.(padded)
		gainsOne := before != "" && appendsTo[after] == before
		if (isList || isPadded) && gainsOne && uses[before] == 1 && uses[after] == 1 {
			places = append(places, k)
		}
	}
	return places
}

// extended returns a sequence followed by the tensors that a loop has stacked. Dims are their sizes inside the loop.
func (im *importer) extended(first value, data, shapes array, dims []term) padded {
	common := slices.Clone(dims)
	for axis, size := range im.dims(data)[1:] {
		if size != dims[axis] {
			common[axis] = nil
		}
	}
	collected := padded{data, shapes, common}
	if items, isList := first.(list); isList && len(items) == 0 {
		return collected
	}
	l := im.sequenceLayout(first, collected)
	return im.chain(l, im.pad(l, first), im.pad(l, collected))
}
