package simd

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/raw"
)

// A Shuffle copies words of four bytes in a fixed pattern.
type Shuffle func(dst, src unsafe.Pointer)

// A WordCopy gives the place of a word on each side of a Shuffle, in words.
type WordCopy struct{ To, From int }

// A move sets some lanes of the vector at dst to lanes of the vector at src. All three count bytes.
type move struct{ dst, src, pattern int64 }

// A pattern names the source of each lane, or is negative for lanes that other moves set.
type pattern [16]int32

// NewShuffle returns a fast way to make the copies, which it reorders, or else nil. There is one
// if the words written lie in runs of a vector or more, and those of a vector come from a few places.
// It may read any word between the first and the last that it needs.
func NewShuffle(isa kernel.ISA, copies []WordCopy) Shuffle {
	t := tableOf(isa)
	lanes := t.bytes / 4
	if t.shuffle == nil || len(copies) < lanes {
		return nil
	}
	byFrom := func(a, b WordCopy) int { return cmp.Compare(a.From, b.From) }
	lastWindow := slices.MaxFunc(copies, byFrom).From + 1 - lanes
	if lastWindow < slices.MinFunc(copies, byFrom).From {
		return nil
	}
	slices.SortFunc(copies, func(a, b WordCopy) int { return cmp.Compare(a.To, b.To) })

	var moves []move
	var patterns []pattern
	numbers := map[pattern]int{}
	for done := 0; done < len(copies); {
		end := done + 1
		for end < min(done+lanes, len(copies)) && copies[end].To == copies[end-1].To+1 {
			end++
		}
		// The last vector of a run overlaps the one before.
		if end < lanes || copies[end-lanes].To != copies[end-1].To+1-lanes {
			return nil
		}
		vector := copies[end-lanes : end]
		for left := slices.Clone(vector); len(left) > 0; {
			window := min(slices.MinFunc(left, byFrom).From, lastWindow)
			p := patternOf(isa, vector, window)
			if _, known := numbers[p]; !known {
				numbers[p], patterns = len(patterns), append(patterns, p)
			}
			moves = append(moves, move{4 * int64(vector[0].To), 4 * int64(window), int64(numbers[p]) * int64(unsafe.Sizeof(p))})
			left = slices.DeleteFunc(left, func(c WordCopy) bool { return c.From < window+lanes })
		}
		if done = end; 5*len(moves) > 2*len(copies) { // a move takes as long as two or three plain copies
			return nil
		}
	}
	table := raw.Aligned(raw.Bytes(patterns), raw.CacheLine)
	return func(dst, src unsafe.Pointer) { t.shuffle(dst, src, raw.Pointer(moves), raw.Pointer(table), len(moves)) }
}

// patternOf returns the pattern that takes what it can of a vector from the words that start at window.
func patternOf(isa kernel.ISA, vector []WordCopy, window int) (p pattern) {
	for i, c := range vector {
		switch lane := c.From - window; {
		case lane < 0 || lane >= len(vector):
			p[i] = -1
		case isa == kernel.NEON:
			p[i] = int32(lane)*0x04040404 + 0x03020100
		default:
			p[i] = int32(lane)
		}
	}
	return p
}

// A Prefetch asks for cache lines, from offset bytes after p, to be brought into L2. They need not exist.
type Prefetch func(p unsafe.Pointer, offset, lines int)

// LookupPrefetch returns nil for the portable instruction set.
func LookupPrefetch(isa kernel.ISA) Prefetch { return tableOf(isa).prefetch }
