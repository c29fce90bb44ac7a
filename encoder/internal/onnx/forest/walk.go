package forest

import (
	"math/bits"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A column is a feature's keys, with those of NaN at one end.
type column struct {
	feature   int
	nanIsHigh bool
}

// A slot is a place in the table that rows walk through. The two that follow a split are side by side.
type slot struct {
	split int
	// offset leads to the first of the two. It is 0 for a leaf, which follows itself.
	offset int
}

// layOut gives slots to the exits of each top and to all that lies below them. It also returns the first slot of each top.
func (t *trees) layOut(tops []top) (slots []slot, firsts []int) {
	following := map[int]int{} // by split
	for _, top := range tops {
		first := len(slots)
		firsts = append(firsts, first)
		for _, exit := range top.exits {
			slots = append(slots, slot{split: exit})
		}
		for i := first; i < len(slots); i++ {
			index := slots[i].split
			s := t.splits[index]
			if s.height == 0 {
				continue
			}
			if _, placed := following[index]; !placed {
				following[index] = len(slots)
				slots = append(slots, slot{split: s.low}, slot{split: s.high})
			}
			slots[i].offset = following[index] - i
		}
	}
	return slots, firsts
}

// A walker advances rows by two gathers a level: one for a slot's record, and
// one for the row's bin in the column that it tests.
// From its high bits down, a record holds the slot's offset, the place of its
// cut among those of its column, and the column.
type walker struct {
	// bins is flat, and shifted to where a record has its cut. rowStarts has the position of each row in it.
	records, bins, rowStarts lower.Array
	columnBits, testBits     int
}

func (t *trees) walker(x lower.Array, slots []slot, trees int) walker {
	var features []int
	var nan []int64
	var cuts [][]int64
	columns, farthest := map[column]int{}, 0
	for _, slot := range slots {
		s := t.splits[slot.split]
		if s.height == 0 {
			continue
		}
		tested := column{s.feature, s.nanIsHigh}
		if _, known := columns[tested]; !known {
			columns[tested] = len(features)
			features = append(features, s.feature)
			nan = append(nan, t.nanKey(s.nanIsHigh))
			cuts = append(cuts, nil)
		}
		cuts[columns[tested]] = append(cuts[columns[tested]], s.cut)
		farthest = max(farthest, slot.offset, -slot.offset)
	}
	for i, list := range cuts {
		cuts[i] = distinct(list)
	}

	w := walker{columnBits: bits.Len(uint(len(features) - 1))}
	w.testBits = w.columnBits + binBits(cuts)
	word, needed := tensor.I32, w.testBits+bits.Len(uint(farthest))
	if needed >= tensor.I64.Bits() {
		t.b.Failf("the trees have too many nodes: one would take %d bits", needed)
	} else if needed >= word.Bits() {
		word = tensor.I64
	}
	records := make([]int64, len(slots))
	for i, slot := range slots {
		s := t.splits[slot.split]
		if s.height == 0 {
			records[i] = 1<<w.testBits - 1<<w.columnBits // no bin is above this one
			continue
		}
		tested := columns[column{s.feature, s.nanIsHigh}]
		place, _ := slices.BinarySearch(cuts[tested], s.cut)
		records[i] = int64(slot.offset)<<w.testBits | int64(place)<<w.columnBits | int64(tested)
	}
	w.records = lower.Vector(t.b, word, records)
	w.bins = t.countBelow(t.keysOf(x, features, nan), cuts).To(word).Binary(ir.OpShiftLeft, w.columnBits).Flat()
	w.rowStarts = lower.Of(t.b, t.b.Iota(word, []ir.Size{x.Dim(0), ir.Static(trees)}, 0)).Mul(len(features))
	return w
}

func (t *trees) nanKey(high bool) int64 {
	if high {
		return t.lastKey()
	}
	return -t.lastKey()
}

func (w walker) advance(at lower.Array) lower.Array {
	record := w.records.Take(0, at)
	bin := w.bins.Take(0, record.And(int64(1)<<w.columnBits-1).Add(w.rowStarts))
	low := at.Add(record.Binary(ir.OpShiftRightArithmetic, w.testBits))
	return bin.Gt(record.And(int64(1)<<w.testBits-1)).Where(low.Add(1), low)
}

// levelsPerTest is how many levels the rows advance between tests of whether any still moves.
const levelsPerTest = 4

// walk takes each row from its slot in each tree, [rows, trees], to that of a leaf, which is at most so many levels down.
func (w walker) walk(at lower.Array, levels int) lower.Array {
	at = at.To(w.records.DType)
	for range levels % levelsPerTest {
		at = w.advance(at)
	}
	return lower.While([]lower.Array{lower.Scalar(at.B, tensor.I64, levels/levelsPerTest), at},
		func(state []lower.Array) lower.Array { return state[0].Gt(0) },
		func(state []lower.Array) []lower.Array {
			before, after := state[1], state[1]
			for range levelsPerTest {
				before, after = after, w.advance(after)
			}
			moved := after.Ne(before).ReduceAll(ir.OpOr)
			return []lower.Array{moved.Where(state[0].Sub(1), 0), after}
		})[1]
}
