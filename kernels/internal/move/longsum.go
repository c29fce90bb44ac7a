package move

import (
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/region"
	"github.com/amber/amber/kernels/internal/strided"
)

// longSums keeps a scatter of sums from stalling or drifting. An element takes its first
// region.SafeTerms updates in place. Any more are summed apart in a wider type, and join it at the
// end. The rule looks at that element's updates alone, so its bits are the same in any batch.
//
// Updates are counted by unit, which is a run of elements that every row covers whole or not at all.
type longSums struct {
	wide              *region.Widened
	inPlace           Accumulator
	safe              int
	width, unit, size int
	perUnit           divisor

	// Thread.Shared holds the number of slots in use, and then, at these offsets: the state of each unit, which
	// is its count of updates or else safe+1 more than its slot; the offset of each slot's unit; and the slots' sums.
	// If there are far more units than updates, the states are a hash table, and have keys.
	keysAt, statesAt, targetsAt, sumsAt, shared int
	states                                      int
	hashed                                      bool
}

// piece is the most elements that are widened at once.
const piece = 2048

// newLongSums returns nil unless the scatter of so many windows, cut into rows, into total elements needs it.
func newLongSums(isa kernel.ISA, c *region.Combiner, windows, rows, width, unit, total int) *longSums {
	safe, _ := region.SafeTerms(c.Types[0])
	if c.Op != ir.OpAdd || rows == 0 || windows <= max(safe, 1) { // a window meets an element once at most
		return nil
	}
	s := &longSums{wide: c.Widen(isa, math.MaxInt), safe: safe, width: width, unit: unit, size: c.Sizes[0], perUnit: newDivisor(unit)}
	if s.wide == nil {
		return nil
	}
	s.inPlace = NewAccumulator(c, unit, false)
	units, updates := total/unit, rows*(width/unit)
	s.states = units
	s.hashed = units/8 > rows*width
	reserve := func(bytes int) int {
		s.shared += raw.RoundUp(bytes)
		return s.shared - raw.RoundUp(bytes)
	}
	reserve(intSize)
	if s.hashed {
		s.states = 2 << bits.Len(uint(updates))
		s.keysAt = reserve(s.states * intSize)
	}
	slots := min(units, updates/(safe+1))
	s.statesAt = reserve(s.states * intSize)
	s.targetsAt = reserve(slots * intSize)
	s.sumsAt = reserve(slots * unit * s.wide.Sizes[0])
	return s
}

const intSize = int(unsafe.Sizeof(0))

// around returns the kernel that runs a scatter whose accumulator is add.
func (s *longSums) around(scatter kernel.Kernel) kernel.Kernel {
	finish := s.finish
	return kernel.Kernel{Name: scatter.Name, Shared: s.shared, Run: func(t *kernel.Thread) {
		clear(t.Shared[:s.targetsAt])
		scatter.Run(t)
		t.Parallel(kernel.CeilDiv(int(slotsInUse(t).Load()), s.slotsPerTask()), finish)
	}}
}

func slotsInUse(t *kernel.Thread) *atomic.Uintptr { return (*atomic.Uintptr)(raw.Pointer(t.Shared)) }

// add is the Accumulator. It overwrites to and from.
func (s *longSums) add(t *kernel.Thread, updates [][]byte, to, from []int) {
	if s.unit == s.width {
		s.addUnits(t, updates, to, from)
		return
	}
	defer t.Release(t.Mark())
	targets, sources := kernel.Scratch[int](t, offsetsAtOnce)[:0], kernel.Scratch[int](t, offsetsAtOnce)[:0]
	for i := range to {
		for at := 0; at < s.width; at += s.unit {
			if len(targets) == offsetsAtOnce {
				s.addUnits(t, updates, targets, sources)
				targets, sources = targets[:0], sources[:0]
			}
			targets, sources = append(targets, to[i]+at), append(sources, from[i]+at)
		}
	}
	s.addUnits(t, updates, targets, sources)
}

func (s *longSums) addUnits(t *kernel.Thread, updates [][]byte, to, from []int) {
	defer t.Release(t.Mark())
	states := raw.As[int](t.Shared[s.statesAt:s.targetsAt])
	if !s.hashed && slotsInUse(t).Load() == 0 && s.countSafely(states, to) {
		s.inPlace(t, updates, to, from)
		return
	}
	toSlots, fromApart := kernel.Scratch[int](t, len(to))[:0], kernel.Scratch[int](t, len(to))[:0]
	kept := 0
	for i, target := range to {
		number := s.perUnit.divide(target)
		if s.hashed {
			number = s.find(t, number)
		}
		state := states[number]
		if state < s.safe {
			states[number]++
			to[kept], from[kept] = target, from[i]
			kept++
			continue
		}
		if state == s.safe {
			state += 1 + s.newSlot(t, target)
			states[number] = state
		}
		toSlots = append(toSlots, (state-s.safe-1)*s.unit)
		fromApart = append(fromApart, from[i])
	}
	s.inPlace(t, updates, to[:kept], from[:kept])
	if len(toSlots) > 0 {
		s.addToSlots(t, updates[0], toSlots, fromApart)
	}
}

// countSafely counts the updates if all may go in place, as they usually may, and reports whether it did.
func (s *longSums) countSafely(states, to []int) bool {
	perUnit, safe := s.perUnit, s.safe
	for i, target := range to {
		count := &states[perUnit.divide(target)]
		if *count >= safe {
			for _, counted := range to[:i] {
				states[perUnit.divide(counted)]--
			}
			return false
		}
		*count++
	}
	return true
}

// A divisor divides its own multiples by a shift, and a product with the inverse of its odd part.
type divisor struct{ shift, inverse uint }

func newDivisor(n int) divisor {
	shift := uint(bits.TrailingZeros(uint(n)))
	odd := uint(n) >> shift
	inverse := odd
	for inverse*odd != 1 { // Newton's iteration doubles the bits that are right
		inverse *= 2 - inverse*odd
	}
	return divisor{shift, inverse}
}

func (d divisor) divide(multiple int) int { return int(uint(multiple) >> (d.shift & 63) * d.inverse) }

// find returns the place of a unit in the hash table, which one thread has to itself.
func (s *longSums) find(t *kernel.Thread, number int) int {
	keys := raw.As[int](t.Shared[s.keysAt:s.statesAt])
	place := int(uint64(number) * 0x9E3779B97F4A7C15 >> (64 - bits.TrailingZeros(uint(s.states))))
	for keys[place] != 0 && keys[place] != number+1 {
		place = (place + 1) & (s.states - 1)
	}
	keys[place] = number + 1
	return place
}

// minusZeros is two of the f64 that changes no sum.
var minusZeros = raw.Bytes([]uint64{1 << 63, 1 << 63})

func (s *longSums) newSlot(t *kernel.Thread, target int) int {
	slot, bytes := int(slotsInUse(t).Add(1)-1), s.unit*s.wide.Sizes[0]
	raw.As[int](t.Shared[s.targetsAt:s.sumsAt])[slot] = target
	strided.Fill(t.Shared[s.sumsAt+slot*bytes:][:bytes], minusZeros[:s.wide.Sizes[0]])
	return slot
}

// eachPiece cuts so many units into pieces: several whole units, or a part of one.
func (s *longSums) eachPiece(units int, visit func(first, count, start, width int)) {
	width := min(s.unit, piece)
	for first := 0; first < units; first += piece / width {
		for start := 0; start < s.unit; start += width {
			visit(first, min(piece/width, units-first), start, min(width, s.unit-start))
		}
	}
}

// addToSlots widens units of src, and adds them to the sums at the given offsets.
func (s *longSums) addToSlots(t *kernel.Thread, src []byte, to, from []int) {
	wideSize := s.wide.Sizes[0]
	narrow, wide := raw.Pointer(t.Scratch(piece*s.size)), t.Scratch(piece*wideSize)
	dense := kernel.Scratch[int](t, len(to))
	s.eachPiece(len(to), func(first, count, start, width int) {
		strided.Take(narrow, strided.At(src, start*s.size), from[first:][:count], s.size, width*s.size)
		s.wide.Up(t, raw.Pointer(wide), narrow, count*width)
		for i := range count {
			dense[i] = i * width
		}
		sums := t.Shared[s.sumsAt+start*wideSize:]
		if width < loopWidth && wideSize == 8 {
			accumulate[float64](ir.OpAdd, sums, wide, to[first:][:count], dense, width)
		} else {
			s.wide.Rows(sums, wide, to[first:][:count], dense, width)
		}
	})
}

// slotsPerTask is the number of slots that a task of finish takes.
func (s *longSums) slotsPerTask() int { return min(kernel.CeilDiv(4*piece, s.unit), offsetsAtOnce) }

// finish adds the result's units to some slots, and rounds those back into the result.
func (s *longSums) finish(t *kernel.Thread, task int) {
	firstSlot := task * s.slotsPerTask()
	targets := raw.As[int](t.Shared[s.targetsAt:s.sumsAt])[firstSlot:min(firstSlot+s.slotsPerTask(), int(slotsInUse(t).Load()))]
	slots, narrow := kernel.Scratch[int](t, len(targets)), raw.Pointer(t.Scratch(piece*s.size))
	for i := range slots {
		slots[i] = (firstSlot + i) * s.unit
	}
	s.addToSlots(t, t.Out[0], slots, targets)
	dense := kernel.Scratch[int](t, len(targets))
	s.eachPiece(len(targets), func(first, count, start, width int) {
		s.wide.Down(t, narrow, strided.At(t.Shared, s.sumsAt+(slots[first]+start)*s.wide.Sizes[0]), count*width)
		for i := range count {
			dense[i] = i * width
		}
		strided.Transfer(strided.At(t.Out[0], start*s.size), narrow, targets[first:][:count], dense, s.size, width*s.size)
	})
}
