package decoder

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/base/mapped"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
)

const (
	headerName = "header"
	tableName  = "section table"
)

// container is a file whose header and section table have been checked.
type container struct {
	source
	version ir.Version
	digest  wire.Digest
	table   []wire.Entry
}

func readContainer(s source, runner ir.Version) *container {
	// This much holds the longest table, and tells what any other kind of file is.
	data := s.bytes(0, min(s.size, uint64(max(wire.TableEnd(wire.MaxSections), 1<<16))))
	if !bytes.HasPrefix(data, []byte(wire.Magic)) {
		panic(refusal{notArtifact(data)})
	}
	var header wire.Header
	if _, err := binary.Decode(data[len(wire.Magic):], binary.LittleEndian, &header); err != nil {
		failAt(headerName, len(data), "the file is truncated: expected a header of %d bytes, found %d", wire.HeaderSize, len(data))
	}
	c := &container{source: s, version: ir.VersionOf(header.Major, header.Minor), digest: header.Digest}
	if c.version > runner {
		panic(refusal{&VersionError{format.Version(c.version), format.Version(runner)}})
	}
	if !slices.Contains(ir.Versions, c.version) {
		failAt(headerName, len(wire.Magic), "expected a format version among %v, found %s", ir.Versions, c.version)
	}
	if header.Sections > wire.MaxSections {
		failAt(headerName, len(wire.Magic)+4, "expected at most %d sections, found %d", wire.MaxSections, header.Sections)
	}
	c.readTable(data, int(header.Sections))
	return c
}

func (c *container) readTable(data []byte, count int) {
	end := wire.TableEnd(count)
	if len(data) < end {
		failAt(tableName, len(data), "the file is truncated: expected at least %d bytes, found %d", end, len(data))
	}
	checkSum(tableName, end-4, data[:end-4], binary.LittleEndian.Uint32(data[end-4:]))
	c.table = make([]wire.Entry, count)
	_, _ = binary.Decode(data[wire.HeaderSize:], binary.LittleEndian, c.table) // the length has been checked

	next, size := uint64(end), c.size
	seen := map[wire.ID]bool{}
	for i, e := range c.table {
		fail := func(format string, args ...any) {
			failAt(tableName, wire.HeaderSize+i*wire.EntrySize, "section %s: %s", e.ID, fmt.Sprintf(format, args...))
		}
		switch {
		case e.Offset < next:
			fail("expected an offset of at least %d, found %d", next, e.Offset)
		case e.Offset > size || e.Stored > size-e.Offset:
			fail("the file is truncated: expected %d bytes at offset %d, found a file of %d", e.Stored, e.Offset, size)
		case seen[e.ID] && slices.Contains(knownSections, e.ID):
			fail("expected one such section, found two")
		case !understood(e) && e.Flags&wire.Optional == 0:
			fail("it is required, but this runner does not know it (flags %#x, %s)", uint16(e.Flags), e.Codec)
		case e.Codec == wire.Raw && e.Raw != e.Stored:
			fail("expected equal lengths without a codec, found %d and %d", e.Stored, e.Raw)
		}
		seen[e.ID], next = true, e.Offset+e.Stored
	}
	if next != size {
		failAt(tableName, int(next), "expected the end of the file, found %d more bytes", size-next)
	}
}

var knownSections = []wire.ID{wire.Code, wire.Metadata, wire.Locations, wire.Weights, wire.Attachments, wire.Samples, wire.Chunks, wire.Data}

// understood reports whether the reader knows a section's name, flags and codec.
func understood(e wire.Entry) bool {
	return slices.Contains(knownSections, e.ID) && e.Flags&^wire.KnownFlags == 0 &&
		(e.Codec == wire.Raw || e.Codec == wire.Zstd && e.ID != wire.Data)
}

func sectionName(id wire.ID) string { return "section " + id.String() }

func (c *container) find(id wire.ID) (wire.Entry, bool) {
	for _, e := range c.table {
		if e.ID == id && understood(e) {
			return e, true
		}
	}
	return wire.Entry{}, false
}

// checked returns a section's stored bytes, once they match their checksum.
func (c *container) checked(e wire.Entry) []byte {
	stored := c.bytes(e.Offset, e.Stored)
	checkSum(sectionName(e.ID), 0, stored, e.CRC)
	return stored
}

// check is checked for a section of any size. It keeps nothing in memory.
func (c *container) check(e wire.Entry) {
	sum := uint32(0)
	for done := uint64(0); done < e.Stored; done += wire.ChunkSize {
		piece := c.bytes(e.Offset+done, min(e.Stored-done, wire.ChunkSize))
		sum = wire.UpdateChecksum(sum, piece)
		mapped.Evict(piece)
	}
	compareSums(sectionName(e.ID), 0, sum, e.CRC)
}

// open returns a section's content, or nil if the file has no such section.
func (c *container) open(id wire.ID) *stream {
	e, ok := c.find(id)
	if !ok {
		return nil
	}
	s := &stream{name: sectionName(id), bytes: c.checked(e)}
	if e.Codec == wire.Zstd {
		if !wire.MayExpand(e.Stored, e.Raw, wire.SectionAllowance) || e.Raw > math.MaxInt {
			s.failf("%d bytes expand to %d, which is beyond the limit", e.Stored, e.Raw)
		}
		content := make([]byte, e.Raw)
		if err := decompress(content, s.bytes); err != nil {
			s.failf("%v", err)
		}
		s.bytes = content
	}
	return s
}

// foreign returns the unknown sections that a rewrite keeps.
func (c *container) foreign() []ir.ForeignSection {
	var sections []ir.ForeignSection
	for _, e := range c.table {
		if !slices.Contains(knownSections, e.ID) && e.Flags&wire.SafeToCopy != 0 {
			sections = append(sections, ir.ForeignSection{
				ID: e.ID, Flags: uint16(e.Flags), Codec: uint16(e.Codec), RawLen: e.Raw, Stored: c.checked(e),
			})
		}
	}
	return sections
}

func (c *container) compressed() bool {
	return slices.ContainsFunc(c.table, func(e wire.Entry) bool { return understood(e) && e.Codec != wire.Raw })
}

func (c *container) describe() []Section {
	sections := make([]Section, len(c.table))
	for i, e := range c.table {
		sections[i] = Section{e.ID.String(), e.Offset, e.Stored, e.Raw, !understood(e)}
	}
	return sections
}

func checkSum(place string, offset int, data []byte, expected uint32) {
	compareSums(place, offset, wire.Checksum(data), expected)
}

func compareSums(place string, offset int, found, expected uint32) {
	if found != expected {
		failAt(place, offset, "the file is damaged: expected the checksum %08x, found %08x", expected, found)
	}
}

// decompress fills dst exactly.
func decompress(dst, src []byte) error {
	out, err := decompressor().DecodeAll(src, dst[:0:len(dst)])
	if err != nil {
		return fmt.Errorf("expected zstd data that expands to %d bytes: %w", len(dst), err)
	}
	if len(out) != len(dst) {
		return fmt.Errorf("expected zstd data that expands to %d bytes, found %d", len(dst), len(out))
	}
	if len(out) > 0 && &out[0] != &dst[0] {
		copy(dst, out) // the library may move to a buffer with slack
	}
	return nil
}

var decompressor = sync.OnceValue(func() *zstd.Decoder {
	// NewReader fails only on options that are out of range.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true),
		zstd.WithDecoderMaxWindow(wire.MaxWindow), zstd.WithDecoderConcurrency(0))
	return decoder
})
