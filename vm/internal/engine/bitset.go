package engine

import "iter"

// A bitset is a set of page numbers.
type bitset []uint64

func (b bitset) has(i int) bool { return b[i/64]>>(i%64)&1 != 0 }
func (b bitset) add(i int)      { b[i/64] |= 1 << (i % 64) }
func (b bitset) remove(i int)   { b[i/64] &^= 1 << (i % 64) }

func (b bitset) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for word, bits := range b {
			for i := 0; bits != 0; i, bits = i+1, bits>>1 {
				if bits&1 != 0 && !yield(64*word+i) {
					return
				}
			}
		}
	}
}
