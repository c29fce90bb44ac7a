package onnx

import (
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/forest"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

var treeOps = table{
	"TreeEnsembleRegressor": func(c *call) any {
		f := c.forestByIDs("target", c.count("n_targets"))
		scores := c.aggregate(f, c.choice("aggregate_function", "SUM", "AVERAGE", "MIN", "MAX"))
		return regression(c.withBase(scores, c.numbers("base_values")), c.postTransform()).To(tensor.F32)
	},
	"TreeEnsembleClassifier": classifyByTrees,
	"TreeEnsemble": func(c *call) any {
		scores := c.aggregate(c.forestByPositions(), c.numbered("aggregate_function", 1, "AVERAGE", "SUM", "MIN", "MAX"))
		return regression(scores, c.numbered("post_transform", 0, transforms...)).To(c.in(0).DType)
	},
}

// numbered returns the option that an attribute gives by its number.
func (c *call) numbered(name string, fallback int, options ...string) string {
	n := c.int(name, fallback)
	c.Need(0 <= n && n < len(options), "expected %s to be 0 to %d, found %d", name, len(options)-1, n)
	return options[n]
}

// numbers returns a list that may be given as floats, as a tensor, or as a tensor under another name.
func (c *call) numbers(name string) []float64 {
	if c.has(name + "_as_tensor") {
		name += "_as_tensor"
	}
	if !c.has(name) || c.attribute(name).Tensor == nil {
		return c.floats(name)
	}
	x := c.tensorAttribute(name)
	c.Need(!x.DType.IsComplex(), "expected %s to hold real numbers", name)
	data, err := x.Def.Literal().Bytes()
	c.Need(err == nil, "%v", err)
	numbers := make([]float64, x.Len())
	for i := range numbers {
		numbers[i] = scalar.Float(x.DType, scalar.Get(x.DType, data, i))
	}
	return numbers
}

// needLengths checks that lists which describe the same things have one length.
func (c *call) needLengths(prefix string, lengths ...int) {
	c.Need(slices.Min(lengths) == slices.Max(lengths),
		"expected the attributes %s_* to have one length, found %v", prefix, lengths)
}

var treeTests = []string{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ",
	"BRANCH_MEMBER", "LEAF"}

// forestByIDs reads the older form, in which a tree's id and a node's id name each node, and leaves are nodes.
func (c *call) forestByIDs(prefix string, targets int) *forest.Forest {
	type id struct{ tree, node int64 }
	trees, nodes, modes := c.int64s("nodes_treeids"), c.int64s("nodes_nodeids"), c.texts("nodes_modes")
	features, thresholds := c.ints("nodes_featureids"), c.numbers("nodes_values")
	yes := c.int64s("nodes_truenodeids")
	no := c.int64s("nodes_falsenodeids")
	missing := c.int64s("nodes_missing_value_tracks_true")
	c.needLengths("nodes", len(trees), len(nodes), len(modes), len(features), len(thresholds), len(yes), len(no))
	f := &forest.Forest{Nodes: make([]forest.Node, len(nodes)), Targets: targets}
	positions, rooted := make(map[id]int, len(nodes)), map[int64]bool{}
	for i, tree := range trees {
		positions[id{tree, nodes[i]}] = i
		if !rooted[tree] {
			rooted[tree] = true
			f.Roots = append(f.Roots, i)
		}
	}
	find := func(tree, node int64) int {
		i, found := positions[id{tree, node}]
		if !found {
			c.Failf("tree %d has no node %d", tree, node)
		}
		return i
	}
	for i, tree := range trees {
		test := slices.Index(treeTests, modes[i])
		if test < 0 {
			c.Failf("unknown mode %s", quoted(modes[i]))
		}
		n := forest.Node{Test: forest.Test(test), Feature: features[i], Values: thresholds[i : i+1],
			MissingIsYes: ir.At(missing, i) != 0}
		if n.Test != forest.Leaf {
			n.Yes, n.No = find(tree, yes[i]), find(tree, no[i])
		}
		f.Nodes[i] = n
	}

	trees, nodes = c.int64s(prefix+"_treeids"), c.int64s(prefix+"_nodeids")
	voted, weights := c.ints(prefix+"_ids"), c.numbers(prefix+"_weights")
	c.needLengths(prefix, len(trees), len(nodes), len(voted), len(weights))
	for i, tree := range trees {
		leaf := &f.Nodes[find(tree, nodes[i])]
		leaf.Votes = append(leaf.Votes, forest.Vote{Target: voted[i], Weight: weights[i]})
	}
	return f
}

// forestByPositions reads the newer form, in which tests and leaves are in lists of their own.
func (c *call) forestByPositions() *forest.Forest {
	modes, features, thresholds := c.numbers("nodes_modes"), c.ints("nodes_featureids"), c.numbers("nodes_splits")
	yes, no := c.ints("nodes_truenodeids"), c.ints("nodes_falsenodeids")
	yesIsLeaf, noIsLeaf := c.int64s("nodes_trueleafs"), c.int64s("nodes_falseleafs")
	voted, weights := c.ints("leaf_targetids"), c.numbers("leaf_weights")
	c.needLengths("nodes", len(modes), len(features), len(thresholds), len(yes), len(no), len(yesIsLeaf), len(noIsLeaf))
	c.needLengths("leaf", len(voted), len(weights))
	missing, sets := c.int64s("nodes_missing_value_tracks_true"), c.numbers("membership_values")
	f := &forest.Forest{Roots: c.ints("tree_roots"), Targets: c.positive("n_targets", slices.Max(append(voted, 0))+1)}
	for i, mode := range modes {
		c.Need(0 <= mode && mode < float64(forest.Leaf), "unknown mode %v", mode)
		n := forest.Node{
			Test: forest.Test(mode), Feature: features[i], Values: thresholds[i : i+1],
			MissingIsYes: ir.At(missing, i) != 0,
			Yes:          yes[i] + either(yesIsLeaf[i] != 0, len(modes), 0), No: no[i] + either(noIsLeaf[i] != 0, len(modes), 0),
		}
		if n.Test == forest.Member { // NaN ends each set
			end := slices.IndexFunc(sets, math.IsNaN)
			if end < 0 {
				end = len(sets)
			}
			n.Values, sets = sets[:end], sets[min(end+1, len(sets)):]
		}
		f.Nodes = append(f.Nodes, n)
	}
	for i, target := range voted {
		f.Nodes = append(f.Nodes,
			forest.Node{Test: forest.Leaf, Votes: []forest.Vote{{Target: target, Weight: weights[i]}}})
	}
	return f
}

func (c *call) aggregate(f *forest.Forest, function string) array {
	f.Combine = map[string]ir.Op{"SUM": ir.OpAdd, "AVERAGE": ir.OpAdd, "MIN": ir.OpMin, "MAX": ir.OpMax}[function]
	x := c.features(either(c.in(0).DType == tensor.F64, tensor.F64, tensor.F32))
	scores := f.Scores(x)
	c.sym.Assume(scores.Value, []term{c.dim(x, 0)})
	if function == "AVERAGE" {
		return scores.Div(len(f.Roots))
	}
	return scores
}

func (c *call) withBase(scores array, base []float64) array {
	if len(base) == 0 {
		return scores
	}
	return scores.Add(lower.Vector(c.Builder, scores.DType, base))
}

func classifyByTrees(c *call) any {
	labels, voted, base := c.classLabels("classlabels_int64s"), c.ints("class_ids"), c.numbers("base_values")
	f := c.forestByIDs("class", labels.Len())
	if oneScore := labels.Len() == 2 && len(voted) > 0 && slices.Min(voted) == slices.Max(voted); !oneScore {
		scores := c.withBase(c.aggregate(f, "SUM"), base)
		return []array{best(labels, scores), transformScores(scores, c.postTransform()).To(tensor.F32)}
	}
	// The one score is that of the second class, whichever id it has.
	f.Targets = 1
	for _, n := range f.Nodes {
		for i := range n.Votes {
			n.Votes[i].Target = 0
		}
	}
	score := c.withBase(c.aggregate(f, "SUM"), base[:min(len(base), 1)])
	probability := slices.Min(c.numbers("class_weights")) >= 0 && c.postTransform() != "LOGISTIC"
	second := score.Squeeze(1).Gt(either(probability, 0.5, 0))
	return []array{labels.Take(0, second.To(tensor.I64)), bothClasses(score, c.postTransform(), probability).To(tensor.F32)}
}
