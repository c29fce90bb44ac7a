package ir

import "slices"

// batchShape checks the scheme against the operand and the indices, and returns
// the shape of the indices without their vector axis.
func (a *Indexing) batchShape(in check, operand, indices Type) []int {
	needClass("indices", indices, integers)
	need(0 <= a.IndexAxis && a.IndexAxis <= indices.Rank(), "index axis %d is out of range for %s", a.IndexAxis, indices)
	vector := 1
	if a.IndexAxis < indices.Rank() {
		vector = indices.Shape[a.IndexAxis]
	}
	need(in.agree(vector, len(a.IndexMap)), "index vectors have %d components, but the index map has %d", vector, len(a.IndexMap))
	needAxes("index map and operand batch", operand.Rank(), a.IndexMap, a.OperandBatch)
	needAxes("collapsed axes and operand batch", operand.Rank(), a.CollapsedAxes, a.OperandBatch)
	needAxes("index batch", indices.Rank(), a.IndexBatch)
	need(!slices.Contains(a.IndexBatch, a.IndexAxis), "the index axis %d is also a batch axis", a.IndexAxis)
	needLen("index batch", a.IndexBatch, len(a.OperandBatch))
	need(slices.EqualFunc(Pick(operand.Shape, a.OperandBatch), Pick(indices.Shape, a.IndexBatch), in.agree),
		"the batch sizes of %s and %s differ", operand, indices)
	for _, axes := range [][]int{a.WindowAxes, a.CollapsedAxes, a.OperandBatch} {
		need(slices.IsSorted(axes), "expected axes in ascending order, found %v", axes)
	}
	needLen("window axes", a.WindowAxes, operand.Rank()-len(a.CollapsedAxes)-len(a.OperandBatch))
	batch := Pick(indices.Shape, Axes(indices.Rank(), []int{a.IndexAxis}))
	needAxes("window axes", len(batch)+len(a.WindowAxes), a.WindowAxes)
	return batch
}

// OperandWindowAxes returns the operand axis that each of WindowAxes runs over.
func (a *Indexing) OperandWindowAxes(operandRank int) []int {
	return Axes(operandRank, a.CollapsedAxes, a.OperandBatch)
}

func gatherRule(in check) []Type {
	a, x := in.Attrs.(*Gather), in.Args[0]
	batch := a.batchShape(in, x.Type, in.Args[1].Type)
	in.needFits("the window's size", a.WindowShape, x.Shape)
	for _, axis := range slices.Concat(a.CollapsedAxes, a.OperandBatch) {
		need(in.atMost(a.WindowShape[axis], 1), "expected a window size of at most 1 on axis %d, found %d", axis, a.WindowShape[axis])
	}
	shape := make([]int, len(batch)+len(a.WindowAxes))
	for i, axis := range a.OperandWindowAxes(x.Rank()) {
		shape[a.WindowAxes[i]] = a.WindowShape[axis]
	}
	for i, axis := range Axes(len(shape), a.WindowAxes) {
		shape[axis] = batch[i]
	}
	return one(x.DType, shape)
}

func scatterRule(in check) []Type {
	a, n := in.Attrs.(*Indexing), len(in.Args)/2
	need(n > 0 && len(in.Args) == 2*n+1, "expected inputs, indices and as many updates, found %d operands", len(in.Args))
	inputs, indices, updates := in.Args[:n], in.Args[n], in.Args[n+1:]
	shape, updateShape := in.sharedShape("inputs", inputs), in.sharedShape("updates", updates)
	in.needTypes("updates", Types(updates), shaped(inputs, updateShape))
	batch := a.batchShape(in, Type{inputs[0].DType, shape}, indices.Type)
	needLen("the updates' shape", updateShape, len(batch)+len(a.WindowAxes))
	need(slices.EqualFunc(Pick(updateShape, Axes(len(updateShape), a.WindowAxes)), batch, in.agree),
		"updates %s do not have one window for each index of %s", updates[0].Type, indices.Type)
	in.needFits("the window's size", Pick(updateShape, a.WindowAxes), Pick(shape, a.OperandWindowAxes(len(shape))))
	in.needCombiner(in.Regions[0], inputs)
	return shaped(inputs, shape)
}
