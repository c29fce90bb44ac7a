package decoder

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"runtime/debug"
	"slices"

	"github.com/amber/amber/internal/base/bitpack"
	"github.com/amber/amber/internal/base/mapped"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

var dataName = sectionName(wire.Data)

// dataReader finds each large constant in the data section, without reading it.
type dataReader struct {
	table    *stream
	source   source
	section  wire.Entry
	next     uint64 // the first byte of data that no constant holds
	inMemory uint64 // what the constants so far take once loaded
	large    []*constant
}

// constant is a constant in the data section.
type constant struct {
	dtype        tensor.DType
	count        int
	size         int // once decompressed, but still packed
	chunks       []chunk
	isCompressed bool
	// source holds the data section from the offset section on.
	source  source
	section uint64
}

type chunk struct {
	codec        wire.Codec
	crc          uint32
	offset, size int // in the data section
}

func newDataReader(c *container) *dataReader {
	d := &dataReader{table: c.open(wire.Chunks), source: c.source}
	if d.table == nil {
		d.table = &stream{name: sectionName(wire.Chunks)}
	}
	d.section, _ = c.find(wire.Data) // without one, it is empty
	return d
}

// blob returns the next constant.
func (d *dataReader) blob(dtype tensor.DType, count int) *ir.Blob {
	c := &constant{dtype: dtype, count: count, size: int(bitpack.Size(uint64(count), dtype.Bits())), source: d.source, section: d.section.Offset}
	d.inMemory += uint64(count * dtype.Size())
	if !wire.MayExpand(d.section.Stored, d.inMemory, wire.DataAllowance) {
		failAt(dataName, 0, "%d bytes expand to %d or more, which is beyond the limit", d.section.Stored, d.inMemory)
	}
	for i := range wire.ChunkCount(c.size) {
		piece := chunk{size: min(c.size-i*wire.ChunkSize, wire.ChunkSize)}
		if piece.codec = wire.Codec(d.table.below("a codec", int(wire.ZstdPlanes8)+1)); piece.codec != wire.Raw {
			piece.size = d.table.below("a compressed length", piece.size)
		}
		piece.crc = binary.LittleEndian.Uint32(d.table.take(4))
		c.chunks = append(c.chunks, piece)
	}
	c.isCompressed = slices.ContainsFunc(c.chunks, func(piece chunk) bool { return piece.codec != wire.Raw })
	if !c.isCompressed {
		d.next = wire.Align(d.next)
	}
	for i := range c.chunks {
		piece := &c.chunks[i]
		end := d.next + uint64(piece.size)
		if end > d.section.Stored {
			failAt(dataName, int(d.section.Stored), "expected a chunk that ends at offset %d, found the end of the section", end)
		}
		piece.offset = int(d.next)
		d.next = end
	}
	d.large = append(d.large, c)
	if c.isInPlace() {
		return ir.LazyBlob(c.size, c.inPlace)
	}
	return ir.StoredBlob(count*dtype.Size(), c.read)
}

func (d *dataReader) finish() {
	d.table.end()
	if left := d.section.Stored - d.next; left > 0 {
		failAt(dataName, int(d.next), "expected the end of the section, found %d more bytes", left)
	}
}

func (c *constant) stored(offset, size int) []byte {
	return c.source.bytes(c.section+uint64(offset), uint64(size))
}

// isInPlace reports whether the elements are in memory just as a tensor holds them.
func (c *constant) isInPlace() bool {
	isPlain := !c.isCompressed && c.dtype.Bits() >= 8
	if c.source.file != nil || !isPlain || len(c.chunks) == 0 {
		return false
	}
	return uintptr(raw.Pointer(c.stored(c.chunks[0].offset, c.size)))%uintptr(min(c.dtype.Size(), 8)) == 0
}

func (c *constant) inPlace() (elements []byte, err error) {
	defer catch(&err)
	c.eachChunk(func(i int) { c.checked(c.chunks[i]) })
	return c.stored(c.chunks[0].offset, c.size), nil
}

// read gives the elements as a tensor holds them.
func (c *constant) read(elements []byte) (err error) {
	defer catch(&err)
	packed := elements
	if c.dtype.Bits() < 8 {
		packed = raw.AllocDirty(c.size)
	}
	c.eachChunk(func(i int) { c.expand(c.chunks[i], wire.Chunk(packed, i)) })
	if c.dtype.Bits() < 8 {
		unpack(elements, packed, c.dtype, dataName, c.chunks[0].offset)
	}
	return nil
}

// verify checks all that read does, and returns the hash of each chunk.
func (c *constant) verify() []wire.Digest {
	if c.dtype.Bits() < 8 {
		if err := c.read(raw.AllocDirty(c.count)); err != nil {
			panic(refusal{err})
		}
	}
	hashes := make([]wire.Digest, len(c.chunks))
	c.eachChunk(func(i int) {
		packed := raw.AllocDirty(min(c.size-i*wire.ChunkSize, wire.ChunkSize))
		c.expand(c.chunks[i], packed)
		hashes[i] = sha256.Sum256(packed)
	})
	return hashes
}

// eachChunk does work for each chunk, on all cores, and fails with the first that does.
func (c *constant) eachChunk(work func(i int)) {
	errs := make([]error, len(c.chunks))
	wire.EachChunk(len(c.chunks), func(i int) {
		defer catch(&errs[i])
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // the source may be a mapped file that shrinks
		work(i)
	})
	if err := cmp.Or(errs...); err != nil {
		panic(refusal{err})
	}
}

func (c *constant) checked(piece chunk) []byte {
	stored := c.stored(piece.offset, piece.size)
	checkSum(dataName, piece.offset, stored, piece.crc)
	return stored
}

// expand checks a chunk and puts it in dst, decompressed.
func (c *constant) expand(piece chunk, dst []byte) {
	if c.source.file == nil {
		defer mapped.Evict(c.stored(piece.offset, piece.size))
	}
	var err error
	switch piece.codec {
	case wire.Raw:
		c.source.copy(dst, c.section+uint64(piece.offset))
		checkSum(dataName, piece.offset, dst, piece.crc)
	case wire.Zstd:
		err = decompress(dst, c.checked(piece))
	default:
		planes := raw.AllocDirty(len(dst))
		err = decompress(planes, c.checked(piece))
		wire.JoinPlanes(dst, planes, piece.codec.Planes())
	}
	if err != nil {
		failAt(dataName, piece.offset, "%v", err)
	}
}

// elements reads elements that are stored in the stream itself.
func (s *stream) elements(dtype tensor.DType, count int) []byte {
	packed := s.take(bitpack.Size(uint64(count), dtype.Bits()))
	if dtype.Bits() >= 8 {
		return append(raw.Alloc(len(packed))[:0], packed...)
	}
	elements := raw.Alloc(count)
	unpack(elements, packed, dtype, s.name, s.last)
	return elements
}

func unpack(elements, packed []byte, dtype tensor.DType, place string, offset int) {
	if !bitpack.Unpack(elements, packed, dtype.Bits(), dtype.IsSigned()) {
		failAt(place, offset, "expected zero bits after the last of %d elements of %s", len(elements), dtype)
	}
}
