// Package wire holds what the writer and the reader of artifacts must agree
// on: the numbers, limits and byte transforms of SPEC.md.
//
// An artifact is a header, a table of sections, a checksum of both, and then
// the sections in the table's order. Everything is little-endian.
package wire

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strconv"

	"github.com/amber/amber/internal/base/filekind"
)

// Magic opens every artifact.
const Magic = filekind.ArtifactMagic

// Sizes in bytes.
const (
	HeaderSize = 48      // magic, version, section count and digest
	EntrySize  = 36      // one row of the section table
	Alignment  = 64      // of the data section, and of each constant stored raw in it
	ChunkSize  = 1 << 20 // constants are checksummed and compressed in pieces of this size
	MaxInline  = 256     // a constant of at most this size is stored in the code section
)

// Limits on what one artifact may make a reader hold or do.
const (
	MaxSections = 1024
	MaxWindow   = 8 << 20 // of a zstd frame
	MaxList     = 1 << 16 // entries in one attribute
	MaxNodes    = 1 << 22 // functions, variables, regions, instructions and registers, together
	MaxItems    = 1 << 24 // entries of all lists together
)

// Compressed bytes may expand to a fixed allowance plus a multiple of their
// stored size. The writer stores raw what would expand further.
const (
	SectionAllowance = 4 << 20   // for each section
	DataAllowance    = 256 << 20 // for all constants together
	MaxRatio         = 64
)

// MayExpand reports whether stored bytes may expand to raw bytes.
func MayExpand(stored, raw, allowance uint64) bool {
	return raw <= allowance || (raw-allowance)/MaxRatio < stored
}

// Digest identifies a program and its constants, however they are stored: the
// SHA-256 of the code section followed by the SHA-256 of each chunk.
type Digest = [sha256.Size]byte

// DigestOf returns the digest of a code section and the hashes of its chunks.
func DigestOf(code []byte, chunks []Digest) Digest {
	h := sha256.New()
	h.Write(code)
	for i := range chunks {
		h.Write(chunks[i][:])
	}
	return Digest(h.Sum(nil))
}

// ID names a section.
type ID [4]byte

// The sections, in the order that they are written.
var (
	Code        = ID{'C', 'O', 'D', 'E'}
	Metadata    = ID{'M', 'E', 'T', 'A'}
	Locations   = ID{'L', 'O', 'C', 'S'}
	Weights     = ID{'W', 'G', 'H', 'T'}
	Attachments = ID{'A', 'T', 'C', 'H'}
	Samples     = ID{'S', 'M', 'P', 'L'}
	Chunks      = ID{'C', 'H', 'N', 'K'}
	Data        = ID{'D', 'A', 'T', 'A'}
)

// String escapes the ID, which comes from an untrusted file.
func (id ID) String() string {
	quoted := strconv.QuoteToASCII(string(id[:]))
	return quoted[1 : len(quoted)-1]
}

// Flags say what a reader that does not know a section may do with it.
type Flags uint16

const (
	Optional   Flags = 1 << 0 // skip it
	SafeToCopy Flags = 1 << 1 // keep it when rewriting the file

	KnownFlags = Optional | SafeToCopy
)

// Codec says how bytes are stored.
type Codec uint16

const (
	Raw  Codec = 0
	Zstd Codec = 1
	// The rest are for chunks only: zstd over the byte planes of 2-, 4- or 8-byte elements.
	ZstdPlanes2 Codec = 2
	ZstdPlanes4 Codec = 3
	ZstdPlanes8 Codec = 4
)

// Planes returns the number of byte planes of a zstd codec.
func (c Codec) Planes() int { return 1 << (c - Zstd) }

func (c Codec) String() string {
	switch {
	case c == Raw:
		return "raw"
	case c == Zstd:
		return "zstd"
	case c <= ZstdPlanes8:
		return fmt.Sprintf("zstd over %d planes", c.Planes())
	}
	return fmt.Sprintf("codec %d", uint16(c))
}

// Entry is a row of the section table.
type Entry struct {
	ID     ID
	Flags  Flags
	Codec  Codec
	Offset uint64 // from the start of the file
	Stored uint64 // length in the file
	Raw    uint64 // length once decompressed
	CRC    uint32 // of the stored bytes
}

// Header is the start of the file, after Magic.
type Header struct {
	Major, Minor uint16
	Sections     uint32
	Digest       Digest
}

// TableEnd returns the offset that follows the header, a table of n sections
// and their checksum.
func TableEnd(n int) int { return HeaderSize + n*EntrySize + 4 }

// AppendTable appends the magic, the header, the table and their checksum to an empty slice.
func AppendTable(h Header, table []Entry) []byte {
	h.Sections = uint32(len(table))
	// Append fails only on types of no fixed size.
	b, _ := binary.Append([]byte(Magic), binary.LittleEndian, h)
	b, _ = binary.Append(b, binary.LittleEndian, table)
	return binary.LittleEndian.AppendUint32(b, Checksum(b))
}

// The keys of the metadata section.
const (
	KeyProducer   = "producer"
	KeyDialect    = "dialect"
	KeyUser       = "user"
	KeyFunctions  = "functions"
	KeyVariables  = "variables"
	KeyName       = "name"
	KeyParams     = "params"
	KeyResults    = "results"
	KeyParamDims  = "param_dims"
	KeyResultDims = "result_dims"
)

// Align rounds an offset up to a multiple of Alignment.
func Align(offset uint64) uint64 { return (offset + Alignment - 1) &^ (Alignment - 1) }

// Checksum returns the CRC-32C of b.
func Checksum(b []byte) uint32 { return UpdateChecksum(0, b) }

// UpdateChecksum extends a CRC-32C with b.
func UpdateChecksum(crc uint32, b []byte) uint32 {
	return crc32.Update(crc, crc32.MakeTable(crc32.Castagnoli), b)
}
