package wire

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// ChunkCount returns the number of chunks in a constant of that many bytes.
func ChunkCount(size int) int { return size/ChunkSize + min(size%ChunkSize, 1) }

// Chunk returns piece i of a constant.
func Chunk(data []byte, i int) []byte {
	data = data[i*ChunkSize:]
	return data[:min(len(data), ChunkSize):min(len(data), ChunkSize)]
}

// EachChunk calls f for each of n chunks, on all processors.
func EachChunk(n int, f func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			f(i)
		}
	}
	var helpers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}

// SplitPlanes writes to dst the first byte of each n-byte element of src, then
// the second byte of each, and so on. Bytes after the last whole element keep
// their place. The exponents of weights then lie together, and compress well.
func SplitPlanes(dst, src []byte, n int) {
	count := len(src) / n
	for p := range n {
		plane := dst[p*count:][:count]
		for i := range plane {
			plane[i] = src[i*n+p]
		}
	}
	copy(dst[count*n:], src[count*n:])
}

// JoinPlanes undoes SplitPlanes.
func JoinPlanes(dst, src []byte, n int) {
	count := len(src) / n
	for p := range n {
		for i, b := range src[p*count:][:count] {
			dst[i*n+p] = b
		}
	}
	copy(dst[count*n:], src[count*n:])
}

// PackedSize returns the bytes that n elements of that many bits take in a file.
func PackedSize(n uint64, bits int) uint64 {
	return n/8*uint64(bits) + (n%8*uint64(bits)+7)/8
}

// Pack joins the low bits of each byte into one stream, least significant bit
// first, padded with zeros to a whole byte. Wider elements stay as they are.
func Pack(elements []byte, bits int) []byte {
	if bits >= 8 {
		return elements
	}
	packed := make([]byte, 0, PackedSize(uint64(len(elements)), bits))
	var pending, count uint
	for _, e := range elements {
		pending |= uint(e) & (1<<bits - 1) << count
		if count += uint(bits); count >= 8 {
			packed = append(packed, byte(pending))
			pending, count = pending>>8, count-8
		}
	}
	if count > 0 {
		packed = append(packed, byte(pending))
	}
	return packed
}

// Unpack undoes Pack, extending the sign of signed elements. It reports
// whether the padding is zero.
func Unpack(elements, packed []byte, bits int, signed bool) bool {
	var pending, count uint
	for i := range elements {
		if count < uint(bits) {
			pending |= uint(packed[0]) << count
			packed, count = packed[1:], count+8
		}
		top := byte(pending) << (8 - bits)
		if signed {
			elements[i] = byte(int8(top) >> (8 - bits))
		} else {
			elements[i] = top >> (8 - bits)
		}
		pending, count = pending>>bits, count-uint(bits)
	}
	return pending == 0
}
