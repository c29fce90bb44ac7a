package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/onnx/proto"
)

// inOrder returns the nodes with each after those that it reads from. The specification asks
// for that order, but graph editors do not keep it, and ONNX Runtime does not insist.
// Nodes in a cycle stay as they are, and fail on their inputs.
func inOrder(nodes []*proto.Node) []*proto.Node {
	producers := make(map[string]*proto.Node, len(nodes))
	for _, node := range nodes {
		for _, name := range node.Outputs {
			producers[name] = node
		}
	}
	delete(producers, "")

	type visit struct {
		node   *proto.Node
		unread []string
	}
	ordered := make([]*proto.Node, 0, len(nodes))
	started := make(map[*proto.Node]bool, len(nodes))
	var stack []visit
	start := func(node *proto.Node) {
		if node != nil && !started[node] {
			started[node] = true
			stack = append(stack, visit{node, reads(node, nil)})
		}
	}
	for _, node := range nodes {
		for start(node); len(stack) > 0; {
			top := &stack[len(stack)-1]
			if len(top.unread) == 0 {
				ordered = append(ordered, top.node)
				stack = stack[:len(stack)-1]
				continue
			}
			name := top.unread[0]
			top.unread = top.unread[1:]
			start(producers[name])
		}
	}
	return ordered
}

// reads appends the names that a node takes from around it, for itself or for its subgraphs.
func reads(node *proto.Node, names []string) []string {
	names = append(names, node.Inputs...)
	for _, a := range node.Attributes {
		if a.Graph == nil {
			continue
		}
		local := initializerNames(a.Graph)
		for _, port := range a.Graph.Inputs {
			local[port.Name] = true
		}
		inner := each(a.Graph.Outputs, func(port proto.Port) string { return port.Name })
		for _, nested := range a.Graph.Nodes {
			inner = reads(nested, inner)
			for _, name := range nested.Outputs {
				local[name] = true
			}
		}
		names = append(names, slices.DeleteFunc(inner, func(name string) bool { return local[name] })...)
	}
	return names
}
