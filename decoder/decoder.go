// Package decoder turns the bytes of an artifact into a verified module.
//
// It trusts nothing: every count is checked against the bytes present and the
// limits in SPEC.md before anything is allocated. Large constants are not read
// by decoding. Each is checked against its checksums when first used, and is
// then used in place unless it is compressed, packed or misaligned.
package decoder

import (
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/base/mapped"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
)

// File is a decoded artifact.
type File struct {
	Module *format.Module
	// Version is that of the oldest runner that can load the file.
	Version format.Version
	// Digest identifies the code and the constants. Compressing and stripping do not change it.
	Digest [32]byte
	// Compressed is set if any section or constant is.
	Compressed bool
	Sections   []Section

	container *container
	code      []byte
	large     []*constant
	mapping   *mapped.File
}

// Section describes a part of the file.
type Section struct {
	Name string
	// Offset and Stored are its place and length in the file, and Raw its length once decompressed.
	Offset, Stored, Raw uint64
	// Skipped is set for an optional section that the reader does not know.
	Skipped bool
}

// Decode returns the module in an artifact. The module refers to data, which must not change.
func Decode(data []byte) (*format.Module, error) {
	f, err := Read(data, format.Current())
	if err != nil {
		return nil, err
	}
	return f.Module, nil
}

// Open maps the artifact at path and decodes it. The module is valid until Close.
func Open(path string) (*File, error) {
	mapping, err := mapped.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := Read(mapping.Data, format.Current())
	if err != nil {
		mapping.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f.mapping = mapping
	return f, nil
}

// Read decodes an artifact as a runner of the given format version does. The file refers to data, which must not change.
func Read(data []byte, runner format.Version) (f *File, err error) {
	defer catch(&err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // the file may shrink while it is mapped
	c := readContainer(data, min(ir.Version(runner), ir.Current()))
	code := c.open(wire.Code)
	if code == nil {
		failAt(tableName, wire.HeaderSize, "expected a %s section, found none", wire.Code)
	}
	constants := newDataReader(c)
	m := readCode(code, constants, c.version)
	constants.finish()
	if s := c.open(wire.Metadata); s != nil {
		readMetadata(s, m)
	}
	if s := c.open(wire.Locations); s != nil {
		readLocations(s, m)
	}
	if s := c.open(wire.Weights); s != nil {
		readWeights(s, m)
	}
	if s := c.open(wire.Attachments); s != nil {
		readAttachments(s, m)
	}
	if s := c.open(wire.Samples); s != nil {
		readSamples(s, m, c.version)
	}
	m.Foreign = c.foreign()
	if err := ir.Verify(m); err != nil {
		failAt(code.name, -1, "%v", err)
	}
	ir.Upgrade(m)
	return &File{
		Module: bridge.Seal(m), Version: format.Version(c.version), Digest: c.digest, Sections: c.describe(),
		Compressed: c.compressed() || slices.ContainsFunc(constants.large, func(c *constant) bool { return c.whole == nil }),
		container:  c, code: code.bytes, large: constants.large,
	}, nil
}

// Verify reads the whole file, and checks what decoding leaves for later or
// never needs: every section, every constant, and the digest.
func (f *File) Verify() (err error) {
	defer catch(&err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // the file may shrink while it is mapped
	var hashes []wire.Digest
	for _, c := range f.large {
		hashes = append(hashes, c.verify()...)
	}
	for _, entry := range f.container.table {
		f.container.checked(entry)
	}
	if found := wire.DigestOf(f.code, hashes); found != f.Digest {
		failAt(headerName, wire.HeaderSize-len(found), "expected the digest %x, found content whose digest is %x", f.Digest, found)
	}
	return nil
}

// Close releases the mapping made by Open. Nothing may use the module afterwards.
func (f *File) Close() error {
	if f.mapping == nil {
		return nil
	}
	return f.mapping.Close()
}
