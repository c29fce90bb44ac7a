// Package mutate damages files: as bytes, and by what it knows of their
// structure, so that the damage gets past checksums and parsers to what lies behind.
package mutate

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
)

func choose[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

// few returns how many changes to make: mostly one, which a file is likeliest to survive.
func few(r *rand.Rand) int { return choose(r, 1, 1, 1, 1, 2, 2, 3, 6) }

// edge returns a number that code tends to get wrong, or one near the old.
func edge(r *rand.Rand, old int64) int64 {
	switch r.IntN(4) {
	case 0:
		return choose(r, old+1, old-1, 2*old, -old, old/2)
	case 1:
		return r.Int64N(7) - 2
	case 2:
		return choose[int64](r, 0, 0, -1, 63, 64, 65, 255, 1000, 100_000, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64)
	}
	return (1<<choose(r, 8, 16, 20, 24, 28, 31, 32, 40, 55, 56, 62) - r.Int64N(2)) * choose[int64](r, 1, 1, 1, -1)
}

// Bytes returns a copy of data with a few changes.
func Bytes(r *rand.Rand, data []byte) []byte {
	data = slices.Clone(data)
	for range few(r) {
		if len(data) == 0 {
			return []byte{byte(r.Uint32())}
		}
		at := r.IntN(len(data))
		run := 1 + r.IntN(min(len(data)-at, 16))
		switch r.IntN(12) {
		case 0, 1:
			data[at] ^= 1 << r.IntN(8)
		case 2, 3:
			data[at] += byte(choose(r, 1, -1, 2, -2))
		case 4:
			data[at] = byte(edge(r, int64(r.Uint32())))
		case 5:
			data[at] = data[r.IntN(len(data))]
		case 6:
			copy(data[at:], binary.LittleEndian.AppendUint64(nil, uint64(edge(r, 0)))[:choose(r, 2, 4, 8)])
		case 7:
			data = slices.Replace(data, at, at+1, binary.AppendUvarint(nil, uint64(edge(r, 0)))...)
		case 8: // one of MLIR's varints, whose first byte says that eight follow
			data = slices.Replace(data, at, at+1, binary.LittleEndian.AppendUint64([]byte{0}, uint64(edge(r, 0)))...)
		case 9:
			data = slices.Delete(data, at, choose(r, at+run, at+run, len(data)))
		case 10:
			data = slices.Insert(data, at, slices.Repeat(data[at:at+run], choose(r, 1, 1, 2, 300))...)
		default:
			copy(data[r.IntN(len(data)):], data[at:at+run])
		}
	}
	return data
}
