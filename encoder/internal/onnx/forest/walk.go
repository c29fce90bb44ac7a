package forest

import (
	"math/bits"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// levelsPerTest is how many levels the rows advance between tests of whether any still moves.
const levelsPerTest = 4

// walk takes each row from its place among the starts, [rows, trees], to a leaf. It
// lays the splits out in slots, the starts first, and returns those and the slot that each row reaches.
//
// A slot holds a cut, the column of keys to compare with it, and the first of two slots for what
// follows. A leaf follows itself, and has a cut that no key is above.
func (t *trees) walk(x, places lower.Array, starts []int) (slots []int, reached lower.Array) {
	type column struct {
		feature   int
		nanIsHigh bool
	}
	var features, columns, nexts []int
	var nan, cuts []int64
	columnOf, nextOf := map[column]int{}, map[int]int{}
	slots = slices.Clone(starts)
	for slot := 0; slot < len(slots); slot++ {
		s := t.splits[slots[slot]]
		if s.height == 0 {
			cuts, columns, nexts = append(cuts, t.lastKey()), append(columns, 0), append(nexts, slot)
			continue
		}
		tested := column{s.feature, s.nanIsHigh}
		if _, known := columnOf[tested]; !known {
			columnOf[tested] = len(features)
			features = append(features, s.feature)
			nan = append(nan, t.nanKey(s.nanIsHigh))
		}
		if _, placed := nextOf[slots[slot]]; !placed {
			nextOf[slots[slot]] = len(slots)
			slots = append(slots, s.low, s.high)
		}
		cuts, columns, nexts = append(cuts, s.cut), append(columns, columnOf[tested]), append(nexts, nextOf[slots[slot]])
	}

	// The column and the next slot share a word, which saves a gather.
	columnBits := bits.Len(uint(len(features) - 1))
	word := tensor.I32
	if columnBits+bits.Len(uint(len(slots))) >= word.Bits() {
		word = tensor.I64
	}
	packed := make([]int64, len(slots))
	for slot := range packed {
		packed[slot] = int64(nexts[slot])<<columnBits | int64(columns[slot])
	}
	links, cutTable := lower.Vector(t.b, word, packed), lower.Vector(t.b, t.keys, cuts)
	keys := t.keysOf(x, features, nan)
	rowStarts := places.Positions(0).Mul(len(features)).To(word)
	advance := func(at lower.Array) lower.Array {
		link := links.Take(0, at)
		key := keys.Flat().Take(0, link.And(1<<columnBits-1).Add(rowStarts))
		return link.Binary(ir.OpShiftRightLogical, columnBits).Add(key.Gt(cutTable.Take(0, at)).To(word))
	}

	levels, reached := t.height(starts), places.To(word)
	if levels <= 2*levelsPerTest {
		for range levels {
			reached = advance(reached)
		}
		return slots, reached
	}
	return slots, lower.While([]lower.Array{lower.Scalar(t.b, tensor.Bool, 1), reached},
		func(state []lower.Array) lower.Array { return state[0] },
		func(state []lower.Array) []lower.Array {
			before, after := state[1], state[1]
			for range levelsPerTest {
				before, after = after, advance(after)
			}
			return []lower.Array{after.Ne(before).ReduceAll(ir.OpOr), after}
		})[1]
}

func (t *trees) nanKey(high bool) int64 {
	if high {
		return t.lastKey()
	}
	return -t.lastKey()
}
