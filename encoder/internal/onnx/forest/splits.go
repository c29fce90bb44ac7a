package forest

import (
	"fmt"
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// A split sends a row to high if its feature's key is above the cut, and otherwise to low. Or it is a leaf, of height 0.
type split struct {
	feature   int
	cut       int64
	low, high int
	nanIsHigh bool
	votes     []Vote
	// height counts the splits on the longest way to a leaf.
	height int
	// leaves counts the ways to a leaf, up to manyLeaves.
	leaves int
	// target is the one that all the leaves below vote for, or one of the next two constants.
	target int
}

const (
	noTarget    = -1
	manyTargets = -2
)

const manyLeaves = 1 << 20

// trees is a Forest made of splits.
type trees struct {
	*Forest
	b            *ir.Builder
	floats, keys tensor.DType
	features     int // how many the tests need
	splits       []split
	roots        []int // in order of their targets
	// converted has, for each node, its split plus 1, or 0 before it is visited, or -1 while it is.
	converted []int
}

// maxHeight bounds the recursion over a tree.
const maxHeight = 100_000

func newTrees(f *Forest, x lower.Array) *trees {
	t := &trees{Forest: f, b: x.B, floats: x.DType, keys: tensor.I32, converted: make([]int, len(f.Nodes))}
	if x.DType == tensor.F64 {
		t.keys = tensor.I64
	}
	for _, root := range f.Roots {
		t.roots = append(t.roots, t.convert(root, 0))
	}
	slices.SortStableFunc(t.roots, func(a, b int) int { return t.splits[a].target - t.splits[b].target })
	if width := x.Shape[1]; width == ir.Dynamic {
		found := lower.Scalar(t.b, tensor.I64, x.Dim(1))
		t.b.Assert(found.Ge(t.features).Value,
			fmt.Sprintf("the trees need %d features, but the input has {0}", t.features), found.Value)
	} else if width < t.features {
		t.b.Failf("the trees need %d features, but the input has %d", t.features, width)
	}
	return t
}

// convert returns the split that stands for a node.
func (t *trees) convert(index, depth int) int {
	switch {
	case index < 0 || index >= len(t.Nodes):
		t.b.Failf("a tree refers to a node that is not there")
	case t.converted[index] > 0:
		return t.converted[index] - 1
	case t.converted[index] < 0:
		t.b.Failf("the nodes of a tree form a cycle")
	case depth > maxHeight:
		t.b.Failf("a tree is deeper than the limit of %d", maxHeight)
	}
	t.converted[index] = -1
	var s int
	if n := t.Nodes[index]; n.Test == Leaf {
		s = t.leaf(n.Votes)
	} else {
		s = t.test(n, t.convert(n.Yes, depth+1), t.convert(n.No, depth+1))
	}
	t.converted[index] = s + 1
	return s
}

func (t *trees) leaf(votes []Vote) int {
	s := split{votes: votes, leaves: 1, target: noTarget}
	for _, vote := range votes {
		if vote.Target < 0 || vote.Target >= t.Targets {
			t.b.Failf("a leaf has a weight for target %d of %d", vote.Target, t.Targets)
		}
		s.target = commonTarget(s.target, vote.Target)
	}
	t.splits = append(t.splits, s)
	return len(t.splits) - 1
}

func commonTarget(a, b int) int {
	switch {
	case a == noTarget:
		return b
	case b == noTarget || a == b:
		return a
	}
	return manyTargets
}

// test adds the splits for a node, given those that follow it.
func (t *trees) test(n Node, yes, no int) int {
	if n.Feature < 0 {
		t.b.Failf("a node tests feature %d", n.Feature)
	}
	t.features = max(t.features, n.Feature+1)
	add := func(cut int64, low, high int, nanIsHigh bool) int {
		below, above := t.splits[low], t.splits[high]
		t.splits = append(t.splits, split{
			feature: n.Feature, cut: cut, low: low, high: high, nanIsHigh: nanIsHigh,
			height: 1 + max(below.height, above.height), leaves: min(below.leaves+above.leaves, manyLeaves),
			target: commonTarget(below.target, above.target),
		})
		return len(t.splits) - 1
	}
	values := slices.DeleteFunc(slices.Sorted(slices.Values(n.Values)), math.IsNaN)
	nanIsYes := n.MissingIsYes
	if n.Test == NotEqual {
		yes, no, nanIsYes = no, yes, false
	}
	if len(values) == 0 { // no number passes
		return add(t.key(math.Inf(1)), no, yes, nanIsYes)
	}
	switch atMost, below := t.cuts(values[0]); n.Test {
	case LessOrEqual:
		return add(atMost, yes, no, !nanIsYes)
	case Less:
		return add(below, yes, no, !nanIsYes)
	case Greater:
		return add(atMost, no, yes, nanIsYes)
	case GreaterOrEqual:
		return add(below, no, yes, nanIsYes)
	}
	// A set is a binary search, and then two cuts around one member.
	var search func(members []float64) int
	search = func(members []float64) int {
		middle := (len(members) - 1) / 2
		atMost, below := t.cuts(members[middle])
		if len(members) == 1 {
			return add(atMost, add(below, no, yes, nanIsYes), no, false)
		}
		return add(atMost, search(members[:middle+1]), search(members[middle+1:]), false)
	}
	return search(values)
}

// key returns the place of a number, rounded to the features' type, among that type's values. Both zeros have key 0.
func (t *trees) key(x float64) int64 {
	magnitude := int64(scalar.FromFloat(t.floats, math.Abs(x)))
	if x < 0 {
		return -magnitude
	}
	return magnitude
}

// cuts returns the greatest keys of features that are at most x, and below x.
func (t *trees) cuts(x float64) (atMost, below int64) {
	key := t.key(x)
	switch rounded := scalar.Float(t.floats, scalar.FromFloat(t.floats, x)); {
	case rounded < x:
		return key, key
	case rounded > x:
		return key - 1, key - 1
	}
	return key, key - 1
}

// lastKey is above the key of any number. NaN has it, or its negation.
func (t *trees) lastKey() int64 { return math.MaxInt64 >> (64 - t.keys.Bits()) }

// keysOf returns the keys of the features, [rows, len(features)], with those of NaN in the given places.
func (t *trees) keysOf(x lower.Array, features []int, nan []int64) lower.Array {
	x = x.Take(1, t.ints(features))
	magnitude := x.Abs().Bitcast(t.keys)
	return x.IsNaN().Where(lower.Vector(t.b, t.keys, nan), x.Lt(0).Where(magnitude.Neg(), magnitude))
}

// height returns that of the tallest of the splits.
func (t *trees) height(splits []int) int {
	tallest := 0
	for _, s := range splits {
		tallest = max(tallest, t.splits[s].height)
	}
	return tallest
}
