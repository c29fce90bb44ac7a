package forest

import (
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

// maxTargets bounds the tables that have an entry for each target.
const maxTargets = 1 << 20

// Scores returns [rows, targets] for x [rows, features], which holds f32 or f64.
func (f *Forest) Scores(x lower.Array) lower.Array {
	b := x.B
	if f.Targets > maxTargets {
		b.Failf("%d targets is beyond the limit of %d", f.Targets, maxTargets)
	}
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
	words := t.maskWords(roots)
	tops := t.tops(roots, words)
	slots, firsts := t.layOut(tops)
	at := t.ints(firsts).Expand(x.Dim(0), ir.Static(len(roots)))
	levels, hasRules := 0, false
	for _, top := range tops {
		levels = max(levels, t.height(top.exits))
		hasRules = hasRules || len(top.rules) > 0
	}
	if hasRules {
		at = at.Add(t.exitOf(x, tops, words))
	}
	if levels > 0 {
		at = t.walker(x, slots, len(roots)).walk(at, levels)
	}
	return t.tally(at, slots, roots)
}

func (t *trees) ints(numbers []int) lower.Array { return lower.Vector(t.b, tensor.I32, numbers) }
