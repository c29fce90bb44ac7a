package encoder

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

var planeCodecs = map[int]wire.Codec{2: wire.ZstdPlanes2, 4: wire.ZstdPlanes4, 8: wire.ZstdPlanes8}

// compress picks the codec that does best on the chunk's start. Trained weights
// shrink only in planes, and tables with repeated rows only without.
func compress(dtype tensor.DType, data []byte) (wire.Codec, []byte) {
	const probeSize = 32 << 10
	probe := data[:min(len(data), probeSize)]
	codec, stored := wire.Zstd, compressAs(wire.Zstd, probe)
	if planes, ok := planeCodecs[scalar.Part(dtype).Size()]; ok {
		if other := compressAs(planes, probe); len(other) < len(stored) {
			codec, stored = planes, other
		}
	}
	if len(probe) < len(data) {
		stored = compressAs(codec, data)
	}
	return codec, stored
}

// compressAs gives each plane a frame, so that each gets an entropy code of its own.
func compressAs(codec wire.Codec, data []byte) []byte {
	planes := codec.Planes()
	if planes == 1 {
		return compressor().EncodeAll(data, nil)
	}
	split := make([]byte, len(data))
	wire.SplitPlanes(split, data, planes)
	stored := make([]byte, 0, len(data))
	for plane := range slices.Chunk(split, len(data)/planes) {
		stored = compressor().EncodeAll(plane, stored)
	}
	return stored
}

var compressor = sync.OnceValue(func() *zstd.Encoder {
	// NewWriter fails only on options that are out of range.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression),
		zstd.WithWindowSize(wire.ChunkSize), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
	return encoder
})
