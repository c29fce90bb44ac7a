package lower

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/amber/amber/internal/format/ir"
)

// Labelled is an Array with a label on each axis. Axes with one label are one axis of a product.
type Labelled struct {
	Array
	Labels []int
}

// Contract multiplies the operands from left to right, and sums over the labels that the result lacks.
// A label repeated in one operand takes a diagonal, and an axis of size 1 broadcasts.
func Contract(operands []Labelled, result []int) Array {
	operands = slices.Clone(operands)
	stretched := map[int]bool{}
	for _, x := range operands {
		if len(x.Labels) != x.Rank() {
			x.B.Failf("expected %d axes, found %s", len(x.Labels), x.Type)
		}
		for axis, label := range x.Labels {
			stretched[label] = stretched[label] || x.Shape[axis] != 1
		}
	}
	uses := map[int]int{} // by the result and the operands not yet multiplied
	count := func(labels []int, change int) {
		for _, label := range labels {
			uses[label] += change
		}
	}
	count(result, 1)
	for i, x := range operands {
		x = x.diagonals()
		operands[i] = x.without(x.Squeeze, func(axis, label int) bool { return x.Shape[axis] == 1 && stretched[label] })
		count(operands[i].Labels, 1)
	}
	for i, x := range operands {
		operands[i] = x.without(x.Sum, func(_, label int) bool { return uses[label] == 1 })
	}
	product := operands[0]
	count(product.Labels, -1)
	for _, x := range operands[1:] {
		count(x.Labels, -1)
		product = product.times(x, uses)
	}
	perm := make([]int, len(result))
	for i, label := range result {
		if perm[i] = slices.Index(product.Labels, label); perm[i] < 0 {
			product.B.Failf("axis %d of the result has a label that no operand has", i)
		}
	}
	return product.Permute(perm...)
}

// without drops the chosen axes by the given means.
func (x Labelled) without(drop func(axes ...int) Array, chosen func(axis, label int) bool) Labelled {
	var axes []int
	for axis, label := range x.Labels {
		if chosen(axis, label) {
			axes = append(axes, axis)
		}
	}
	if axes == nil {
		return x
	}
	return Labelled{drop(axes...), ir.Pick(x.Labels, ir.Axes(x.Rank(), axes))}
}

func (x Labelled) diagonals() Labelled {
	for axis := x.Rank() - 1; axis > 0; axis-- {
		if first := slices.Index(x.Labels, x.Labels[axis]); first < axis {
			along := Range(x.B, x.Dim(axis))
			x = Labelled{x.Gather(Index{[]int{first, axis}, []Array{along, along}, first}), slices.Delete(slices.Clone(x.Labels), axis, axis+1)}
		}
	}
	return x
}

// times contracts the shared labels that have no further uses.
func (x Labelled) times(y Labelled, uses map[int]int) Labelled {
	var a ir.Dot
	for left, label := range x.Labels {
		switch right := slices.Index(y.Labels, label); {
		case right < 0:
		case uses[label] > 0:
			a.LhsBatch, a.RhsBatch = append(a.LhsBatch, left), append(a.RhsBatch, right)
		default:
			a.LhsContract, a.RhsContract = append(a.LhsContract, left), append(a.RhsContract, right)
		}
	}
	return Labelled{x.Dot(y.Array, a), slices.Concat(
		ir.Pick(x.Labels, a.LhsBatch),
		ir.Pick(x.Labels, ir.Axes(x.Rank(), a.LhsBatch, a.LhsContract)),
		ir.Pick(y.Labels, ir.Axes(y.Rank(), a.RhsBatch, a.RhsContract)))}
}

// Dot is the primitive product.
func (x Array) Dot(y Array, a ir.Dot) Array { return x.of(x.B.Dot(x.Value, y.Value, a)) }

// batchLabels labels the axes that broadcast, which match from the right.
func batchLabels(count int) []int {
	labels := ir.Axes(count)
	for i := range labels {
		labels[i] -= count
	}
	return labels
}

// Matmul is NumPy's: the last two axes hold matrices, a vector stands for a row or a column, and the other axes broadcast.
func (x Array) Matmul(y Array) Array {
	if x.Rank() == 0 || y.Rank() == 0 || !ir.SizesAgree(x.Shape[x.Rank()-1], y.Shape[max(y.Rank()-2, 0)]) {
		x.B.Failf("cannot multiply %s by %s as matrices", x.Type, y.Type)
	}
	const row, inner, column = 0, 1, 2
	left, right, result := []int{inner}, []int{inner}, batchLabels(max(x.Rank()-2, y.Rank()-2, 0))
	if x.Rank() > 1 {
		left, result = append(batchLabels(x.Rank()-2), row, inner), append(result, row)
	}
	if y.Rank() > 1 {
		right, result = append(batchLabels(y.Rank()-2), inner, column), append(result, column)
	}
	return Contract([]Labelled{{x, left}, {y, right}}, result)
}

// Einsum evaluates an equation such as "...ij,jk->...ik" on one or more operands.
func Einsum(equation string, operands ...Array) Array {
	return Contract(ParseEinsum(equation, operands...))
}

// ParseEinsum returns the labels that an equation gives to its operands and to its result.
func ParseEinsum(equation string, operands ...Array) ([]Labelled, []int) {
	b := operands[0].B
	inputs, output, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	terms := strings.Split(inputs, ",")
	if len(terms) != len(operands) {
		b.Failf("equation %.80q has %d terms for %d operands", equation, len(terms), len(operands))
	}
	labelled, seen, batch := make([]Labelled, len(terms)), map[int]int{}, 0
	for i, term := range terms {
		labelled[i] = Labelled{operands[i], subscripts(b, term, operands[i].Rank()-len(term)+len("..."))}
		for _, label := range labelled[i].Labels {
			seen[label]++
			batch = max(batch, -label)
		}
	}
	if explicit {
		return labelled, subscripts(b, output, batch)
	}
	result := slices.DeleteFunc(slices.Sorted(maps.Keys(seen)), func(label int) bool { return label >= 0 && seen[label] > 1 })
	return labelled, result
}

// subscripts returns the labels of a term, whose ellipsis, if it has one, covers batch axes.
func subscripts(b *ir.Builder, term string, batch int) []int {
	letters := func(text string) (labels []int) {
		for _, letter := range text {
			if letter > unicode.MaxASCII || !unicode.IsLetter(letter) || len(labels) > ir.MaxRank {
				b.Failf("expected subscripts of up to %d letters and one ellipsis, found %.80q", ir.MaxRank, term)
			}
			labels = append(labels, int(letter))
		}
		return labels
	}
	before, after, ellipsis := strings.Cut(term, "...")
	if !ellipsis {
		batch = 0
	}
	return slices.Concat(letters(before), batchLabels(max(batch, 0)), letters(after))
}
