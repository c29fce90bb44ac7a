package encoder

import (
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"

	"github.com/amber/amber/internal/base/bitpack"
	"github.com/amber/amber/internal/base/mapped"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

// dataWriter writes the large constants. The file starts with their checksums and may be a pipe, so
// it reads them twice, one at a time: once to lay the section out, and once to write it.
type dataWriter struct {
	compress bool
	progress *meter

	prepared map[typedBlob]*constant
	distinct map[constantKey]*constant
	large    []*constant // in the order of the section

	size     uint64 // of the section so far
	crc      uint32
	inMemory uint64 // what its constants take once loaded
	kept     int    // compressed bytes that wait for the second pass
}

// maxKept bounds dataWriter.kept. Later chunks are compressed again.
const maxKept = 256 << 20

type typedBlob struct {
	blob  *ir.Blob
	dtype tensor.DType
}

// constant is a blob and its place in the file.
type constant struct {
	key     constantKey
	blob    *ir.Blob
	padding int     // zeros before it
	chunks  []chunk // none if the constant is in the code section
}

// constantKey is equal for equal constants.
type constantKey struct {
	dtype   tensor.DType
	count   int
	content string // the bytes of an inline constant, or the hashes of a large one
}

type chunk struct {
	codec      wire.Codec
	size       int // as stored
	crc        uint32
	compressed []byte // if it is kept
}

func newDataWriter(compress bool, progress *meter) *dataWriter {
	return &dataWriter{
		compress: compress, progress: progress,
		prepared: map[typedBlob]*constant{}, distinct: map[constantKey]*constant{},
	}
}

func pack(blob *ir.Blob, dtype tensor.DType) []byte {
	return bitpack.Pack(weight.Peek(blob), dtype.Bits())
}

// prepare returns the constant for a blob. One that is new and large goes at the end of the section.
func (d *dataWriter) prepare(blob *ir.Blob, dtype tensor.DType) *constant {
	if c := d.prepared[typedBlob{blob, dtype}]; c != nil {
		return c
	}
	packed := pack(blob, dtype)
	defer mapped.Evict(packed) // reading a chunk may bring back the pages of its neighbours
	isLarge := len(packed) > wire.MaxInline
	content := packed
	if isLarge {
		hashes := make([]wire.Digest, wire.ChunkCount(len(packed)))
		wire.EachChunk(len(hashes), func(i int) {
			hashes[i] = sha256.Sum256(wire.Chunk(packed, i))
			mapped.Evict(wire.Chunk(packed, i))
		})
		content = raw.Bytes(hashes)
	}
	key := constantKey{dtype, blob.Len() / dtype.Size(), string(content)}
	if d.distinct[key] == nil {
		d.distinct[key] = &constant{key: key, blob: blob}
		if isLarge {
			d.place(d.distinct[key], packed)
		}
	}
	d.prepared[typedBlob{blob, dtype}] = d.distinct[key]
	d.progress.add(blob.Len())
	return d.distinct[key]
}

func (d *dataWriter) place(c *constant, packed []byte) {
	c.chunks = make([]chunk, wire.ChunkCount(len(packed)))
	if d.compress {
		wire.EachChunk(len(c.chunks), func(i int) {
			c.chunks[i].codec, c.chunks[i].compressed = compress(c.key.dtype, wire.Chunk(packed, i))
			mapped.Evict(wire.Chunk(packed, i))
		})
	}
	start := d.size
	for i := range c.chunks {
		d.chooseCodec(&c.chunks[i], c.key.dtype, len(wire.Chunk(packed, i)))
	}
	if !slices.ContainsFunc(c.chunks, func(piece chunk) bool { return piece.codec != wire.Raw }) {
		c.padding = int(wire.Align(start) - start)
		d.size += uint64(c.padding)
		d.crc = wire.UpdateChecksum(d.crc, zeros[:c.padding])
	}
	for i := range c.chunks {
		piece := &c.chunks[i]
		stored := piece.stored(wire.Chunk(packed, i))
		piece.crc = wire.Checksum(stored)
		d.crc = wire.UpdateChecksum(d.crc, stored)
		mapped.Evict(stored)
		if d.kept+len(piece.compressed) > maxKept {
			piece.compressed = nil
		}
		d.kept += len(piece.compressed)
	}
	d.large = append(d.large, c)
}

// chooseCodec leaves a chunk compressed if that is smaller, but not so much smaller that the reader would refuse it.
func (d *dataWriter) chooseCodec(piece *chunk, dtype tensor.DType, rawSize int) {
	d.inMemory += uint64(rawSize) * 8 / uint64(min(dtype.Bits(), 8))
	piece.size = len(piece.compressed)
	isSmaller := piece.codec != wire.Raw && piece.size < rawSize
	if !isSmaller || !wire.MayExpand(d.size+uint64(piece.size), d.inMemory, wire.DataAllowance) {
		*piece = chunk{codec: wire.Raw, size: rawSize}
	}
	d.size += uint64(piece.size)
}

// stored returns the bytes that the file holds for the chunk with that content.
func (c *chunk) stored(content []byte) []byte {
	switch {
	case c.codec == wire.Raw:
		return content
	case c.compressed == nil:
		return compressAs(c.codec, content)
	}
	return c.compressed
}

func (d *dataWriter) hashes() []wire.Digest {
	var hashes []byte
	for _, c := range d.large {
		hashes = append(hashes, c.key.content...)
	}
	return raw.As[wire.Digest](hashes)
}

// table returns the section that describes the chunks.
func (d *dataWriter) table() []byte {
	var s stream
	for _, c := range d.large {
		for _, piece := range c.chunks {
			s.uint(int(piece.codec))
			if piece.codec != wire.Raw {
				s.uint(piece.size)
			}
			s.bytes = binary.LittleEndian.AppendUint32(s.bytes, piece.crc)
		}
	}
	return s.bytes
}

func (d *dataWriter) write(w io.Writer) error {
	for _, c := range d.large {
		if _, err := w.Write(zeros[:c.padding]); err != nil {
			return err
		}
		packed := pack(c.blob, c.key.dtype)
		stored := make([][]byte, len(c.chunks))
		wire.EachChunk(len(stored), func(i int) {
			stored[i] = c.chunks[i].stored(wire.Chunk(packed, i))
			mapped.Evict(wire.Chunk(packed, i))
		})
		for i, piece := range stored {
			if wire.Checksum(piece) != c.chunks[i].crc {
				return &ir.Error{Message: "a weight changed while the artifact was being written"}
			}
			if _, err := w.Write(piece); err != nil {
				return err
			}
			mapped.Evict(piece)
		}
		mapped.Evict(packed)
		d.progress.add(c.blob.Len())
	}
	return nil
}
