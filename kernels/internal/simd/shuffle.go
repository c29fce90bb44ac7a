package simd

import (
	"cmp"
	"slices"
	"sort"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

// A Shuffle copies elements in a fixed pattern.
type Shuffle func(dst, src unsafe.Pointer)

// A Route gives the place of an element on each side of a Shuffle.
type Route struct{ To, From int }

// A move sets some lanes of the vector at dst to lanes of the vector at src. All three count bytes.
type move struct{ dst, src, pattern int64 }

// A pattern numbers the source of each lane, or is negative for lanes that other moves set.
type pattern [64]byte

// NewShuffle returns a fast way to copy elements of size bytes along the routes, or else nil. There is one
// if the elements written lie in runs of a vector or more, and those of a vector come from a few places.
// It may read any element between the first and the last that it needs. NewShuffle reorders routes.
func NewShuffle(isa kernel.ISA, size int, routes []Route) Shuffle {
	t := tableOf(isa)
	run, lane, vectorBytes := t.shuffleBytes, 1, 16
	if size%4 == 0 && t.shuffleWords != nil {
		run, lane, vectorBytes = t.shuffleWords, 4, t.bytes
	}
	width := vectorBytes / size
	if run == nil || len(routes) < width {
		return nil
	}
	byFrom := func(a, b Route) int { return cmp.Compare(a.From, b.From) }
	lastWindow := slices.MaxFunc(routes, byFrom).From + 1 - width
	if lastWindow < slices.MinFunc(routes, byFrom).From {
		return nil
	}
	sort.Slice(routes, func(i, j int) bool { return routes[i].To < routes[j].To })

	var moves []move
	var patterns []pattern
	var left []Route
	offsets := map[pattern]int64{}
	for done := 0; done < len(routes); {
		end := done + 1
		for end < min(done+width, len(routes)) && routes[end].To == routes[end-1].To+1 {
			end++
		}
		// The last vector of a run overlaps the one before.
		if end < width || routes[end-width].To != routes[end-1].To+1-width {
			return nil
		}
		vector := routes[end-width : end]
		for left = append(left, vector...); len(left) > 0; {
			window := min(slices.MinFunc(left, byFrom).From, lastWindow)
			p := patternOf(vector, window, size/lane, lane)
			if _, known := offsets[p]; !known {
				offsets[p], patterns = int64(len(patterns)*len(p)), append(patterns, p)
			}
			moves = append(moves, move{int64(vector[0].To * size), int64(window * size), offsets[p]})
			left = slices.DeleteFunc(left, func(r Route) bool { return r.From < window+width })
		}
		if done = end; 5*len(moves) > 2*min(done+width, len(routes)) { // a move takes as long as two or three plain copies
			return nil
		}
	}
	table := raw.Aligned(raw.Bytes(patterns), raw.CacheLine)
	return func(dst, src unsafe.Pointer) { run(dst, src, raw.Pointer(moves), raw.Pointer(table), len(moves)) }
}

// patternOf returns the pattern that takes what it can of a vector from the elements
// that start at window. Each element has so many lanes of laneSize bytes.
func patternOf(vector []Route, window, lanes, laneSize int) (p pattern) {
	for i, r := range vector {
		for k := range lanes {
			number := p[(i*lanes+k)*laneSize:][:laneSize]
			if source := r.From - window; source >= 0 && source < len(vector) {
				number[0] = byte(source*lanes + k)
			} else {
				number[laneSize-1] = 0x80
			}
		}
	}
	return p
}

// A Prefetch asks for cache lines, from offset bytes after p, to be brought into L2. They need not exist.
type Prefetch func(p unsafe.Pointer, offset, lines int)

// LookupPrefetch returns nil for the portable instruction set.
func LookupPrefetch(isa kernel.ISA) Prefetch { return tableOf(isa).prefetch }
