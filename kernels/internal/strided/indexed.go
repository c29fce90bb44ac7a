package strided

import (
	"math/bits"
	"unsafe"
)

// Take fills dst with rows of width bytes, which start at the given multiples of size in src.
func Take(dst, src unsafe.Pointer, offsets []int, size, width int) {
	if isElementSize(width) {
		elementLoops[width].take(dst, src, offsets, size)
		return
	}
	if width > 0 && width < 32 {
		elementLoops[1<<(bits.Len(uint(width))-1)].takeEnds(dst, src, offsets, size, width)
		return
	}
	for i, offset := range offsets {
		Move(unsafe.Add(dst, i*width), unsafe.Add(src, offset*size), width)
	}
}

// takeEnds is Take for rows that two Ts cover, one from each end, such as the colours of a pixel.
func takeEnds[T any](dst, src unsafe.Pointer, offsets []int, size, width int) {
	last := width - int(unsafe.Sizeof(*new(T)))
	for i, offset := range offsets {
		to, from := unsafe.Add(dst, i*width), unsafe.Add(src, offset*size)
		*(*T)(to) = *(*T)(from)
		*(*T)(unsafe.Add(to, last)) = *(*T)(unsafe.Add(from, last))
	}
}

// Transfer copies rows of width bytes, in order, between the given multiples of size.
func Transfer(dst, src unsafe.Pointer, to, from []int, size, width int) {
	if isElementSize(width) {
		elementLoops[width].transfer(dst, src, to, from, size)
		return
	}
	for i, offset := range to {
		Move(unsafe.Add(dst, offset*size), unsafe.Add(src, from[i]*size), width)
	}
}

func take[T any](dst, src unsafe.Pointer, offsets []int, size int) {
	rows := unsafe.Slice((*T)(dst), len(offsets))
	for i, offset := range offsets {
		rows[i] = *(*T)(unsafe.Add(src, offset*size))
	}
}

func transfer[T any](dst, src unsafe.Pointer, to, from []int, size int) {
	from = from[:len(to)]
	for i, offset := range to {
		*(*T)(unsafe.Add(dst, offset*size)) = *(*T)(unsafe.Add(src, from[i]*size))
	}
}
