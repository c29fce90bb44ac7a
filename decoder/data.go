package decoder

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/amber/amber/internal/base/bitpack"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

var dataName = sectionName(wire.Data)

// dataReader finds each large constant in the data section, without reading it.
type dataReader struct {
	table    *stream
	data     []byte
	next     uint64 // the first byte of data that no constant holds
	inMemory uint64 // what the constants so far take once loaded
	large    []*constant
}

// constant is a constant in the data section.
type constant struct {
	dtype  tensor.DType
	count  int
	size   int // once decompressed, but still packed
	chunks []chunk
	whole  []byte // the stored bytes, if no chunk is compressed
}

type chunk struct {
	codec        wire.Codec
	crc          uint32
	offset, size int // in the data section
	stored       []byte
}

func newDataReader(c *container) *dataReader {
	d := &dataReader{table: c.open(wire.Chunks)}
	if d.table == nil {
		d.table = &stream{name: sectionName(wire.Chunks)}
	}
	if e, ok := c.find(wire.Data); ok {
		d.data = c.stored(e)
	}
	return d
}

// blob returns the next constant.
func (d *dataReader) blob(dtype tensor.DType, count int) *ir.Blob {
	c := &constant{dtype: dtype, count: count, size: int(bitpack.Size(uint64(count), dtype.Bits()))}
	d.inMemory += uint64(count * dtype.Size())
	if !wire.MayExpand(uint64(len(d.data)), d.inMemory, wire.DataAllowance) {
		failAt(dataName, 0, "%d bytes expand to %d or more, which is beyond the limit", len(d.data), d.inMemory)
	}
	for i := range wire.ChunkCount(c.size) {
		piece := chunk{size: min(c.size-i*wire.ChunkSize, wire.ChunkSize)}
		if piece.codec = wire.Codec(d.table.below("a codec", int(wire.ZstdPlanes8)+1)); piece.codec != wire.Raw {
			piece.size = d.table.below("a compressed length", piece.size)
		}
		piece.crc = binary.LittleEndian.Uint32(d.table.take(4))
		c.chunks = append(c.chunks, piece)
	}
	inPlace := !slices.ContainsFunc(c.chunks, func(piece chunk) bool { return piece.codec != wire.Raw })
	if inPlace {
		d.next = wire.Align(d.next)
	}
	start := d.next
	for i := range c.chunks {
		piece := &c.chunks[i]
		end := d.next + uint64(piece.size)
		if end > uint64(len(d.data)) {
			failAt(dataName, len(d.data), "expected a chunk that ends at offset %d, found the end of the section", end)
		}
		piece.offset, piece.stored, d.next = int(d.next), d.data[d.next:end], end
	}
	if inPlace {
		c.whole = d.data[start:d.next:d.next]
	}
	d.large = append(d.large, c)
	return ir.LazyBlob(count*dtype.Size(), c.load)
}

func (d *dataReader) finish() {
	d.table.end()
	if left := uint64(len(d.data)) - d.next; left > 0 {
		failAt(dataName, int(d.next), "expected the end of the section, found %d more bytes", left)
	}
}

// load returns the elements as a tensor holds them.
func (c *constant) load() (elements []byte, err error) {
	defer catch(&err)
	packed := c.packed()
	if c.dtype.Bits() >= 8 {
		return raw.Aligned(packed, min(c.dtype.Size(), 8)), nil
	}
	return unpack(dataName, c.chunks[0].offset, packed, c.dtype, c.count), nil
}

// verify checks all that load does, and returns the hash of each chunk.
func (c *constant) verify() []wire.Digest {
	packed := c.packed()
	if c.dtype.Bits() < 8 {
		unpack(dataName, c.chunks[0].offset, packed, c.dtype, c.count)
	}
	hashes := make([]wire.Digest, len(c.chunks))
	wire.EachChunk(len(hashes), func(i int) { hashes[i] = sha256.Sum256(wire.Chunk(packed, i)) })
	return hashes
}

// packed checks and decompresses the chunks.
func (c *constant) packed() []byte {
	packed := c.whole
	if packed == nil {
		packed = raw.Alloc(c.size)
	}
	errs := make([]error, len(c.chunks))
	wire.EachChunk(len(c.chunks), func(i int) {
		defer catch(&errs[i])
		piece := &c.chunks[i]
		checkSum(dataName, piece.offset, piece.stored, piece.crc)
		if c.whole == nil {
			piece.expand(wire.Chunk(packed, i))
		}
	})
	for _, err := range errs {
		if err != nil {
			panic(refusal{err})
		}
	}
	return packed
}

func (c *chunk) expand(dst []byte) {
	var err error
	switch c.codec {
	case wire.Raw:
		copy(dst, c.stored)
	case wire.Zstd:
		err = decompress(dst, c.stored)
	default:
		planes := make([]byte, len(dst))
		err = decompress(planes, c.stored)
		wire.JoinPlanes(dst, planes, c.codec.Planes())
	}
	if err != nil {
		failAt(dataName, c.offset, "%v", err)
	}
}

// elements reads elements that are stored in the stream itself.
func (s *stream) elements(dtype tensor.DType, count int) []byte {
	packed := s.take(bitpack.Size(uint64(count), dtype.Bits()))
	if dtype.Bits() >= 8 {
		return append(raw.Alloc(len(packed))[:0], packed...)
	}
	return unpack(s.name, s.last, packed, dtype, count)
}

func unpack(place string, offset int, packed []byte, dtype tensor.DType, count int) []byte {
	elements := raw.Alloc(count)
	if !bitpack.Unpack(elements, packed, dtype.Bits(), dtype.IsSigned()) {
		failAt(place, offset, "expected zero bits after the last of %d elements of %s", count, dtype)
	}
	return elements
}
