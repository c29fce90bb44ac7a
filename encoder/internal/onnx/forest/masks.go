package forest

import (
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A top is the part of a tree that masks cross. Its exits are in order from low to high, and have a bit each, from the highest.
type top struct {
	exits []int
	rules []rule
}

// A rule says which exits remain when a split sends a row to its high side.
type rule struct {
	split int
	mask  uint32
}

const (
	maxExits = 32
	// A row's masks cost a vector op for each feature and 8 trees. Beyond so many features, the walk is cheaper.
	maxMaskFeatures = 256
)

// tops returns the top of each tree, or just its root if the trees test too many features.
func (t *trees) tops(roots []int) []top {
	tops, features := make([]top, len(roots)), map[int]bool{}
	for i, root := range roots {
		tops[i] = t.top(root)
		for _, r := range tops[i].rules {
			features[t.splits[r.split].feature] = true
		}
	}
	if len(features) > maxMaskFeatures {
		for i, root := range roots {
			tops[i] = top{exits: []int{root}}
		}
	}
	return tops
}

// top opens the tallest exit again and again, since the walk takes as long as the tallest that is left.
func (t *trees) top(root int) top {
	type span struct{ split, first, limit int } // of the exits on a split's low side
	var spans []span
	exits := []int{root}
	for len(exits) < maxExits && t.height(exits) > 0 {
		tallest := t.height(exits)
		at := slices.IndexFunc(exits, func(s int) bool { return t.splits[s].height == tallest })
		for i, s := range spans {
			if s.first > at {
				spans[i].first++
			}
			if s.limit > at {
				spans[i].limit++
			}
		}
		opened := exits[at]
		spans = append(spans, span{opened, at, at + 1})
		exits = slices.Replace(exits, at, at+1, t.splits[opened].low, t.splits[opened].high)
	}
	rules := make([]rule, len(spans))
	for i, s := range spans {
		const all = uint32(math.MaxUint32)
		rules[i] = rule{s.split, ^(all >> s.first) | all>>s.limit}
	}
	return top{exits, rules}
}

// exitOf returns which exit of each top each row takes, [rows, trees].
func (t *trees) exitOf(x lower.Array, tops []top) lower.Array {
	// A feature's bins lie between its cuts. The last cut is above every number, so that NaN has a bin of its own.
	cuts := map[int][]int64{}
	for _, top := range tops {
		for _, r := range top.rules {
			s := t.splits[r.split]
			cuts[s.feature] = append(cuts[s.feature], s.cut)
		}
	}
	features := slices.Sorted(maps.Keys(cuts))
	firstBins, bins := map[int]int{}, 0
	for _, feature := range features {
		cuts[feature] = slices.Compact(slices.Sorted(slices.Values(append(cuts[feature], t.lastKey()-1))))
		firstBins[feature] = bins
		bins += len(cuts[feature]) + 1
	}

	masks := slices.Repeat([]uint32{math.MaxUint32}, bins*len(tops))
	for tree, top := range tops {
		for _, r := range top.rules {
			s := t.splits[r.split]
			lastLow, _ := slices.BinarySearch(cuts[s.feature], s.cut)
			limit := len(cuts[s.feature])
			if s.nanIsHigh {
				limit++
			}
			for bin := lastLow + 1; bin < limit; bin++ {
				masks[(firstBins[s.feature]+bin)*len(tops)+tree] &= r.mask
			}
		}
	}
	table := lower.Of(t.b, t.b.Constant(ir.TensorOf(tensor.U32, bins, len(tops)), raw.Bytes(masks)))

	keys := t.keysOf(x, features, slices.Repeat([]int64{t.lastKey()}, len(features)))
	var lists [][]int64
	var firsts []int
	for _, feature := range features {
		lists = append(lists, cuts[feature])
		firsts = append(firsts, firstBins[feature])
	}
	remaining := table.Take(0, t.countBelow(keys, lists).Add(t.ints(firsts))).Reduce(ir.OpAnd, 1)
	return remaining.Unary(ir.OpLeadingZeros).Bitcast(tensor.I32)
}

// countBelow counts, by bisection, the cuts that lie below each key. Each column of keys has a sorted list of cuts.
func (t *trees) countBelow(keys lower.Array, lists [][]int64) lower.Array {
	longest := 0
	for _, list := range lists {
		longest = max(longest, len(list))
	}
	width := 1 << bits.Len(uint(longest))
	all, firsts := slices.Repeat([]int64{t.lastKey()}, len(lists)*width), make([]int, len(lists))
	for i, list := range lists {
		firsts[i] = i * width
		copy(all[firsts[i]:], list)
	}
	cuts := lower.Vector(t.b, t.keys, all)
	at := t.ints(firsts).Expand(keys.Sizes()...)
	for step := width / 2; step > 0; step /= 2 {
		at = keys.Gt(cuts.Take(0, at.Add(step-1))).Where(at.Add(step), at)
	}
	return at.And(width - 1)
}
