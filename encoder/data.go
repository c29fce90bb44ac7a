package encoder

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/amber/amber/internal/base/bitpack"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

// constant is a blob in the form that a file holds.
type constant struct {
	key    constantKey
	packed []byte
	hashes []wire.Digest // of each chunk; none if the constant is inline
}

// constantKey is equal for equal constants.
type constantKey struct {
	dtype   tensor.DType
	count   int
	content string // the bytes of an inline constant, or the hashes of a large one
}

type typedBlob struct {
	blob  *ir.Blob
	dtype tensor.DType
}

func (w *codeWriter) prepare(blob *ir.Blob, dtype tensor.DType) *constant {
	if c := w.prepared[typedBlob{blob, dtype}]; c != nil {
		return c
	}
	data, err := blob.Bytes()
	if err != nil {
		panic(&ir.Error{Message: err.Error()})
	}
	c := &constant{packed: bitpack.Pack(data, dtype.Bits())}
	content := c.packed
	if len(c.packed) > wire.MaxInline {
		c.hashes = make([]wire.Digest, wire.ChunkCount(len(c.packed)))
		wire.EachChunk(len(c.hashes), func(i int) { c.hashes[i] = sha256.Sum256(wire.Chunk(c.packed, i)) })
		content = raw.Bytes(c.hashes)
	}
	c.key = constantKey{dtype, len(data) / dtype.Size(), string(content)}
	w.prepared[typedBlob{blob, dtype}] = c
	return c
}

func chunkHashes(constants []*constant) []wire.Digest {
	var hashes []wire.Digest
	for _, c := range constants {
		hashes = append(hashes, c.hashes...)
	}
	return hashes
}

type chunk struct {
	dtype       tensor.DType
	raw, stored []byte
	codec       wire.Codec
	crc         uint32
}

// writeData returns the chunk table and the data section.
func writeData(constants []*constant, compress bool) ([]byte, section) {
	var chunks []chunk
	for _, c := range constants {
		for i := range c.hashes {
			piece := wire.Chunk(c.packed, i)
			chunks = append(chunks, chunk{dtype: c.key.dtype, raw: piece, stored: piece})
		}
	}
	if compress {
		wire.EachChunk(len(chunks), func(i int) { chunks[i].compress() })
		limitExpansion(chunks)
	}
	wire.EachChunk(len(chunks), func(i int) { chunks[i].crc = wire.Checksum(chunks[i].stored) })

	var table stream
	data := section{Entry: wire.Entry{ID: wire.Data}}
	for _, c := range constants {
		own := chunks[:len(c.hashes)]
		chunks = chunks[len(own):]
		if !slices.ContainsFunc(own, func(c chunk) bool { return c.codec != wire.Raw }) {
			data.pieces, data.Raw = pad(data.pieces, data.Raw)
		}
		for _, piece := range own {
			if table.uint(int(piece.codec)); piece.codec != wire.Raw {
				table.uint(len(piece.stored))
			}
			table.bytes = binary.LittleEndian.AppendUint32(table.bytes, piece.crc)
			data.pieces, data.Raw = append(data.pieces, piece.stored), data.Raw+uint64(len(piece.stored))
		}
	}
	return table.bytes, data
}

// limitExpansion stores raw just enough chunks that the reader accepts the rest.
func limitExpansion(chunks []chunk) {
	var stored, inMemory uint64
	for _, c := range chunks {
		stored += uint64(len(c.stored))
		inMemory += uint64(len(c.raw)) * 8 / uint64(min(c.dtype.Bits(), 8))
	}
	for i := 0; !wire.MayExpand(stored, inMemory, wire.DataAllowance); i++ {
		c := &chunks[i]
		stored += uint64(len(c.raw) - len(c.stored))
		c.stored, c.codec = c.raw, wire.Raw
	}
}

var planeCodecs = map[int]wire.Codec{2: wire.ZstdPlanes2, 4: wire.ZstdPlanes4, 8: wire.ZstdPlanes8}

// compress picks the codec that does best on the chunk's start. Trained weights
// shrink only in planes, and tables with repeated rows only without.
func (c *chunk) compress() {
	const probeSize = 32 << 10
	probe := c.raw[:min(len(c.raw), probeSize)]
	codec, stored := wire.Zstd, compressAs(wire.Zstd, probe)
	if planes, ok := planeCodecs[scalar.Part(c.dtype).Size()]; ok {
		if other := compressAs(planes, probe); len(other) < len(stored) {
			codec, stored = planes, other
		}
	}
	if len(probe) < len(c.raw) {
		stored = compressAs(codec, c.raw)
	}
	if len(stored) < len(c.raw) {
		c.codec, c.stored = codec, stored
	}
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
