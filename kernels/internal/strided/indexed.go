package strided

import "unsafe"

// Take fills dst with rows of width bytes, which start at the given multiples of size in src.
func Take(dst, src unsafe.Pointer, offsets []int, size, width int) {
	if isElementSize(width) {
		elementLoops[width].take(dst, src, offsets, size)
		return
	}
	for i, offset := range offsets {
		Move(unsafe.Add(dst, i*width), unsafe.Add(src, offset*size), width)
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
