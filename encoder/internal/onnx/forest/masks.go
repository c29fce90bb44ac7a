package forest

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A top is the part of a tree that masks cross. Its exits are in order from
// low to high, and have a bit each, from the lowest.
type top struct {
	exits []int
	rules []rule
}

// A rule says which exits remain when a split sends a row to its high side.
type rule struct {
	split int
	mask  uint64
}

// A row's masks cost a vector op for each feature and 8 trees. Beyond so many features, the walk is cheaper.
const maxMaskFeatures = 128

const wordBits = 32

// maskWords returns how many words a mask has: one, or two if that is needed and enough to spare the trees any walk.
func (t *trees) maskWords(roots []int) int {
	most := 0
	for _, root := range roots {
		most = max(most, t.splits[root].leaves)
	}
	if wordBits < most && most <= 2*wordBits {
		return 2
	}
	return 1
}

// tops returns the top of each tree, or just its root if the trees test too many features.
func (t *trees) tops(roots []int, words int) []top {
	tops, features := make([]top, len(roots)), map[int]bool{}
	for i, root := range roots {
		tops[i] = t.top(root, words*wordBits)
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
func (t *trees) top(root, maxExits int) top {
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
		rules[i] = rule{s.split, ^(uint64(1)<<s.limit - uint64(1)<<s.first)}
	}
	return top{exits, rules}
}

// exitOf returns which exit of each top each row takes, [rows, trees].
func (t *trees) exitOf(x lower.Array, tops []top, words int) lower.Array {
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
		cuts[feature] = distinct(append(cuts[feature], t.lastKey()-1))
		firstBins[feature] = bins
		bins += len(cuts[feature]) + 1
	}

	masks := slices.Repeat([]int64{-1}, bins*words*len(tops))
	for tree, top := range tops {
		for _, r := range top.rules {
			s := t.splits[r.split]
			lastLow, _ := slices.BinarySearch(cuts[s.feature], s.cut)
			limit := len(cuts[s.feature])
			if s.nanIsHigh {
				limit++
			}
			for bin := lastLow + 1; bin < limit; bin++ {
				for word := range words {
					masks[((firstBins[s.feature]+bin)*words+word)*len(tops)+tree] &= int64(r.mask >> (word * wordBits))
				}
			}
		}
	}
	table := lower.Vector(t.b, tensor.I32, masks).Reshape(ir.Statics(bins, words*len(tops))...)

	keys := t.keysOf(x, features, slices.Repeat([]int64{t.lastKey()}, len(features)))
	var lists [][]int64
	var firsts []int
	for _, feature := range features {
		lists = append(lists, cuts[feature])
		firsts = append(firsts, firstBins[feature])
	}
	rows := t.countBelow(keys, lists).Add(t.ints(firsts))
	remaining := table.Take(0, rows.At(1, 0))
	for i := 1; i < len(features); i++ {
		remaining = remaining.And(table.Take(0, rows.At(1, i)))
	}
	if words == 1 {
		return lowestBit(remaining)
	}
	trees := ir.Static(len(tops))
	first, second := remaining.Narrow(1, ir.Static(0), trees), remaining.Narrow(1, trees, trees)
	return first.Ne(0).Where(lowestBit(first), lowestBit(second).Add(wordBits))
}

// lowestBit returns the place of the lowest bit that is set. It reads it from a float's
// exponent, which takes only ops that every CPU has for vectors.
func lowestBit(x lower.Array) lower.Array {
	const fractionBits, bias = 23, 127
	alone := x.And(x.Neg()).To(tensor.F32).Abs()
	return alone.Bitcast(tensor.I32).Binary(ir.OpShiftRightLogical, fractionBits).Sub(bias)
}

// countBelow counts, by bisection, the cuts that lie below each key. Each column of keys has a sorted list of cuts.
func (t *trees) countBelow(keys lower.Array, lists [][]int64) lower.Array {
	width := 1 << binBits(lists)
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

// binBits returns how many bits hold a count of the cuts of any of the lists.
func binBits(lists [][]int64) int {
	longest := 0
	for _, list := range lists {
		longest = max(longest, len(list))
	}
	return bits.Len(uint(longest))
}

func distinct(cuts []int64) []int64 { return slices.Compact(slices.Sorted(slices.Values(cuts))) }
