package wire

import (
	"runtime"
	"runtime/debug"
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

// EachChunk calls f for each of n chunks, on all processors. A panic in f is raised again in the caller.
func EachChunk(n int, f func(i int)) {
	var next atomic.Int64
	var failure atomic.Pointer[any]
	work := func() {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // chunks may lie in a file that shrinks
		defer func() {
			if r := recover(); r != nil {
				failure.CompareAndSwap(nil, &r)
			}
		}()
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
	if r := failure.Load(); r != nil {
		panic(*r)
	}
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
