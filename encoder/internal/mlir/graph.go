package mlir

// Graph links the values within an op to the ops that define and use them.
type Graph struct {
	// Def has no entry for a block's argument.
	Def  map[*Value]*Op
	Uses map[*Value][]*Op
}

// GraphOf returns the graph of all that is nested in root.
func GraphOf(root *Op) *Graph {
	g := &Graph{Def: map[*Value]*Op{}, Uses: map[*Value][]*Op{}}
	for op := range root.Nested() {
		for _, v := range op.Results {
			g.Def[v] = op
		}
		for _, v := range op.Operands {
			g.Uses[v] = append(g.Uses[v], op)
		}
	}
	return g
}
