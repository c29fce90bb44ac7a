package prepare

import (
	"math/bits"
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/fingerprint"
)

// unroll returns the elements of each result of an instruction, computed so many at a time.
func (u *unroller) unroll(in *ir.Instr, width int) [][]element {
	operands := make([][]element, len(in.Args))
	for i, arg := range in.Args {
		operands[i] = u.elements(arg)
	}
	switch {
	case in.Op == ir.OpReshape:
		return operands
	case in.Op == ir.OpReduce:
		return u.reduce(in, operands, width)
	case in.Op == ir.OpDot:
		return [][]element{u.dot(in, operands[0], operands[1], width)}
	case in.Op.Has(ir.Pointwise):
		return [][]element{u.pointwise(in.Op, in.Attrs, width, operands...)}
	}
	return [][]element{u.move(in, operands)}
}

// each applies a function of cells to lists of elements. A list of one stands for any number.
func (u *unroller) each(width int, operands [][]element, apply func(cells []*ir.Value) []*ir.Value) (results [][]element) {
	n := len(slices.MaxFunc(operands, func(a, b []element) int { return len(a) - len(b) }))
	for first := 0; first < n; first += width {
		count, cells := min(width, n-first), make([]*ir.Value, len(operands))
		for i, list := range operands {
			if len(list) > 1 {
				list = list[first:][:count]
			}
			cells[i] = u.cell(list)
		}
		for i, v := range apply(cells) {
			if first == 0 {
				results = append(results, nil)
			}
			results[i] = append(results[i], lanesOf(v, count)...)
		}
	}
	return results
}

func (u *unroller) pointwise(op ir.Op, attrs any, width int, operands ...[]element) []element {
	return u.each(width, operands, func(cells []*ir.Value) []*ir.Value { return []*ir.Value{u.emit(op, attrs, cells...)} })[0]
}

// move follows an op that only moves elements.
func (u *unroller) move(in *ir.Instr, operands [][]element) []element {
	moved, _ := movedOperands(in)
	sources := slices.Concat(ir.Pick(operands, moved)...)
	var result []element
	for _, source := range u.route(in, moved) {
		result = append(result, sources[source])
	}
	return result
}

// route runs such an op on tensors that number their elements, to see where each goes.
func (u *unroller) route(in *ir.Instr, moved []int) []int32 {
	var key fingerprint.Key
	key.Op(in.Op, in.Attrs)
	recipe, numbered := &ir.Region{}, &ir.Instr{Op: in.Op, Attrs: in.Attrs, Loc: in.Loc}
	count := int32(0)
	for i, arg := range in.Args {
		t := arg.Type
		var data []byte
		if slices.Contains(moved, i) {
			numbers := make([]int32, arg.Len())
			for k := range numbers {
				numbers[k] = count
				count++
			}
			t, data = t.With(tensor.I32), raw.Bytes(numbers)
		} else {
			data = u.dataOf(u.whole(arg))
			key = append(key, data...)
		}
		key.Type(t)
		constant := &ir.Instr{Op: ir.OpConstant, Attrs: &ir.Constant{DType: t.DType, Shape: t.Shape, Data: ir.NewBlob(data)}}
		constant.SetResults([]ir.Type{t})
		recipe.Body = append(recipe.Body, constant)
		numbered.Args = append(numbered.Args, constant.Results[0])
	}
	if u.routes[string(key)] == nil {
		if in.Op == ir.OpScatter {
			numbered.Regions = []*ir.Region{replacing(tensor.I32)}
		}
		numbered.SetResults([]ir.Type{in.Results[0].With(tensor.I32)})
		recipe.Body, recipe.Results = append(recipe.Body, numbered), numbered.Results
		u.routes[string(key)] = raw.As[int32](kernel.Bytes(u.Evaluate(recipe)))
	}
	return u.routes[string(key)]
}

// numbersAlong lists the element numbers at each index of some axes of a shape, in row-major order.
func numbersAlong(shape, axes []int) []int {
	list, strides := []int{0}, kernel.RowMajor(shape)
	for _, axis := range axes {
		var longer []int
		for _, offset := range list {
			for i := range shape[axis] {
				longer = append(longer, offset+i*strides[axis])
			}
		}
		list = longer
	}
	return list
}

// byTerms arranges a list as a row for each of the terms, with an element for each of the sums.
func byTerms(list []element, terms, sums []int) (rows []element) {
	for _, term := range terms {
		rows = append(rows, ir.Pick(list[term:], sums)...)
	}
	return rows
}

func (u *unroller) reduce(in *ir.Instr, operands [][]element, width int) [][]element {
	shape, axes := in.Args[0].Shape, slices.Sorted(slices.Values(in.Attrs.(*ir.OnAxes).Axes))
	terms, sums := numbersAlong(shape, axes), numbersAlong(shape, ir.Axes(len(shape), axes))
	inputs, totals := operands[:len(in.Results)], operands[len(in.Results):]
	rows := make([][]element, len(inputs))
	for i, list := range inputs {
		rows[i] = byTerms(list, terms, sums)
	}
	combine := func(x, y [][]element) [][]element {
		return u.each(width, slices.Concat(x, y), func(cells []*ir.Value) []*ir.Value {
			return u.onTensors(in.Regions[0], cells...)
		})
	}
	if _, isPlain := in.Regions[0].PlainCombiner(); isPlain || len(in.Args) > 2 && kernels.Ignores(in, 1) {
		rows = halve(rows, len(sums), combine)
	}
	for first := 0; first < len(rows[0]); first += len(sums) {
		totals = combine(totals, between(rows, first, first+len(sums)))
	}
	return totals
}

// halve combines the upper rows with the lower until one is left. That keeps the lanes busy, and the chains short.
func halve(rows [][]element, rowLength int, combine func(x, y [][]element) [][]element) [][]element {
	for len(rows[0]) > rowLength {
		all := len(rows[0])
		lower := rowLength << (bits.Len(uint(all/rowLength-1)) - 1)
		combined := combine(between(rows, 0, all-lower), between(rows, lower, all))
		for i := range rows {
			combined[i] = append(combined[i], rows[i][all-lower:lower]...)
		}
		rows = combined
	}
	return rows
}

func between(lists [][]element, start, end int) [][]element {
	parts := make([][]element, len(lists))
	for i, list := range lists {
		parts[i] = list[start:end]
	}
	return parts
}

func (u *unroller) dot(in *ir.Instr, lhs, rhs []element, width int) []element {
	a, left, right := in.Attrs.(*ir.Dot), in.Args[0].Shape, in.Args[1].Shape
	var inLeft, inRight []int
	rightBatches := numbersAlong(right, a.RhsBatch)
	for batch, leftBatch := range numbersAlong(left, a.LhsBatch) {
		for _, row := range numbersAlong(left, ir.Axes(len(left), a.LhsBatch, a.LhsContract)) {
			for _, column := range numbersAlong(right, ir.Axes(len(right), a.RhsBatch, a.RhsContract)) {
				inLeft, inRight = append(inLeft, leftBatch+row), append(inRight, rightBatches[batch]+column)
			}
		}
	}
	sums := len(inLeft)
	lhs, rhs = byTerms(lhs, numbersAlong(left, a.LhsContract), inLeft), byTerms(rhs, numbersAlong(right, a.RhsContract), inRight)
	totals := lanesOf(u.number(a.Result, 0), 1)
	if sums < width/2+1 { // too few to fill the lanes
		add := func(x, y [][]element) [][]element { return [][]element{u.pointwise(ir.OpAdd, nil, width, x[0], y[0])} }
		products := u.pointwise(ir.OpMul, nil, width, lhs, rhs)
		return u.pointwise(ir.OpAdd, nil, width, totals, halve([][]element{products}, sums, add)[0])
	}
	for first := 0; first < len(lhs); first += sums {
		products := u.pointwise(ir.OpMul, nil, width, lhs[first:][:sums], rhs[first:][:sums])
		totals = u.pointwise(ir.OpAdd, nil, width, totals, products)
	}
	return totals
}
