package forest

import (
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Forest is a list of trees, whose leaves vote for targets.
type Forest struct {
	Nodes []Node
	// Roots has a node for each tree. Nodes may be shared, but must form no cycle.
	Roots   []int
	Targets int
	// Combine joins the votes for a target: add, min or max. A target without a vote gets 0.
	Combine ir.Op
}

// Test is the relation that a node tests, numbered as in ONNX.
type Test uint8

// The tests. The zero Node is not a leaf.
const (
	LessOrEqual Test = iota
	Less
	GreaterOrEqual
	Greater
	Equal
	NotEqual
	Member
	Leaf
)

// Node is a test of a feature, or a leaf.
type Node struct {
	Test    Test
	Feature int
	// Values has the threshold, or the members of the set.
	Values []float64
	// Yes and No are the next nodes. NaN takes Yes if MissingIsYes is set, or the test is NotEqual.
	Yes, No      int
	MissingIsYes bool
	Votes        []Vote
}

// Vote is a leaf's weight for a target.
type Vote struct {
	Target int
	Weight float64
}

// blockPairs is about how many pairs of a row and a tree are taken at once, so that their state stays in cache.
const blockPairs = 1 << 15

// Scores returns [rows, targets] for x [rows, features], which holds f32 or f64.
func (f *Forest) Scores(x lower.Array) lower.Array {
	b := x.B
	t := newTrees(f, x)
	rows := x.Dim(0)
	scores := x.Like(0).Expand(rows, ir.Static(f.Targets))
	if len(f.Roots) == 0 {
		return scores
	}
	// The blocks are of one size. The last may overlap the one before, as a slice is moved to fit.
	most := ir.Static(max(blockPairs/min(len(f.Roots), groupSize), 1))
	blocks := ceilDiv(b, rows, most)
	size := ceilDiv(b, rows, b.MaxSize(blocks, ir.Static(1)))
	scores = lower.Repeat(b, blocks, []lower.Array{scores}, func(i lower.Array, state []lower.Array) []lower.Array {
		start := i.Mul(size)
		return []lower.Array{state[0].WithBlock(0, start, t.scores(x.Block(0, start, size)))}
	})[0]
	if f.Combine == ir.OpAdd {
		return scores
	}
	return scores.Eq(scores.Identity(f.Combine)).Where(0, scores)
}

func ceilDiv(b *ir.Builder, x, y ir.Size) ir.Size {
	return b.DivSize(b.AddSize(x, b.SubSize(y, ir.Static(1))), y)
}

// groupSize is how many trees share their tables. A table of masks grows with its square.
const groupSize = 128

func (t *trees) scores(x lower.Array) lower.Array {
	var total lower.Array
	for roots := range slices.Chunk(t.roots, groupSize) {
		part := t.groupScores(x, roots)
		if total.Present() {
			part = total.Binary(t.Combine, part)
		}
		total = part
	}
	return total.To(x.DType)
}

// groupScores takes each row through the top of each tree by masks, and from there by a walk.
func (t *trees) groupScores(x lower.Array, roots []int) lower.Array {
	tops := t.tops(roots)
	var exits []int // of all the trees, one after another
	firsts := make([]int, len(tops))
	for i, top := range tops {
		firsts[i] = len(exits)
		exits = append(exits, top.exits...)
	}
	places := t.ints(firsts).Expand(x.Dim(0), ir.Static(len(roots)))
	if len(exits) > len(roots) {
		places = places.Add(t.exitOf(x, tops))
	}
	if t.height(exits) == 0 {
		return t.tally(places, exits, roots)
	}
	slots, reached := t.walk(x, places, exits)
	return t.tally(reached, slots, roots)
}

// maxVotes bounds the table of leaves by targets.
const maxVotes = 1 << 28

// tally combines the votes of the leaves that the rows have reached, [rows, trees], which are positions in nodes.
func (t *trees) tally(reached lower.Array, nodes, roots []int) lower.Array {
	targets := t.soleTargets(roots)
	width := t.Targets
	if targets != nil {
		width = 1
	}
	if len(nodes) > maxVotes/width {
		t.b.Failf("%d nodes by %d targets is beyond the limit of %d", len(nodes), width, maxVotes)
	}
	none, combine := 0.0, func(x, y float64) float64 { return x + y }
	switch t.Combine {
	case ir.OpMin:
		none, combine = math.Inf(1), math.Min
	case ir.OpMax:
		none, combine = math.Inf(-1), math.Max
	}
	weights := slices.Repeat([]float64{none}, len(nodes)*width)
	for i, n := range nodes {
		for _, vote := range t.splits[n].votes {
			at := i*width + vote.Target%width
			weights[at] = combine(weights[at], vote.Weight)
		}
	}
	// The votes of a forest often tie. Summed in f64 they are exact, so that a tie stays one.
	table := lower.Vector(t.b, t.floats, weights)
	if targets == nil {
		return table.Reshape(ir.Statics(len(nodes), width)...).Take(0, reached).To(tensor.F64).Reduce(t.Combine, 1)
	}
	votes := table.Take(0, reached).To(tensor.F64).Unsqueeze(1)
	if t.Targets > 1 {
		votes = lower.Range(t.b, ir.Static(t.Targets)).To(tensor.I32).Unsqueeze(1).Eq(t.ints(targets)).Where(votes, none)
	}
	return votes.Reduce(t.Combine, 2)
}

// soleTargets returns the one target that each tree votes for, as boosted trees do, or nil.
func (t *trees) soleTargets(roots []int) []int {
	targets := make([]int, len(roots))
	for i, root := range roots {
		if targets[i] = t.splits[root].target; targets[i] == manyTargets {
			return nil
		}
	}
	return targets
}

func (t *trees) ints(numbers []int) lower.Array { return lower.Vector(t.b, tensor.I32, numbers) }
