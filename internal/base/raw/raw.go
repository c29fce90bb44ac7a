// Package raw views memory as bytes or as elements without copying it. Amber
// runs on little-endian machines only, so the two views agree with its files.
package raw

import (
	"strings"
	"unsafe"
)

// CacheLine is the alignment of large buffers: no vector load of one straddles two lines.
const CacheLine = 64

// As views b as elements of type T. b must be aligned for T.
func As[T any](b []byte) []T {
	var element T
	count := len(b) / int(unsafe.Sizeof(element))
	if count == 0 {
		return nil
	}
	return unsafe.Slice((*T)(Pointer(b)), count)
}

// Bytes views elements as bytes.
func Bytes[T any](elements []T) []byte {
	var element T
	return unsafe.Slice((*byte)(Pointer(elements)), len(elements)*int(unsafe.Sizeof(element)))
}

// Pointer returns the address of the first element, without checking that there is one.
func Pointer[T any](elements []T) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(elements))
}

// Alloc returns size zero bytes aligned for any element, and to a cache line if they fill a few.
func Alloc(size int) []byte {
	if size < 4*CacheLine {
		return Bytes(make([]uint64, (size+7)/8))[:size:size]
	}
	return alignStart(make([]byte, size+CacheLine-1), size)
}

// Aligned returns b if its address is a multiple of alignment, and else an aligned copy.
func Aligned(b []byte, alignment int) []byte {
	if alignment <= 1 || uintptr(Pointer(b))%uintptr(alignment) == 0 {
		return b
	}
	return append(Alloc(len(b))[:0], b...)
}

// RoundUp rounds size up to whole cache lines.
func RoundUp(size int) int { return (size + CacheLine - 1) &^ (CacheLine - 1) }

// AllocDirty is Alloc without the zeroing, which for a large result costs as much as computing it.
func AllocDirty(size int) []byte {
	if size < 64*CacheLine {
		return Alloc(size)
	}
	var s strings.Builder // the standard library's one way to memory that is not cleared
	s.Grow(size + CacheLine)
	s.WriteByte(0)
	return alignStart(unsafe.Slice(unsafe.StringData(s.String()), s.Cap()), size)
}

func alignStart(b []byte, size int) []byte {
	skip := int(-uintptr(Pointer(b)) % CacheLine)
	return b[skip : skip+size : skip+size]
}
