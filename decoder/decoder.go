// Package decoder turns the bytes of an artifact into a verified module.
//
// It trusts nothing: every count is checked against the bytes present and the
// limits in SPEC.md before anything is allocated. Large constants are not read
// by decoding. Each is checked against its checksums whenever it is read. One
// that is in memory is used in place, unless it is compressed, packed or misaligned.
package decoder

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync"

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
	close     func() error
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

// Open decodes the artifact at path, and keeps the file open for its constants. The module is valid until Close.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s, err := sourceOf(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f, err := read(s, format.Current())
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	f.close = sync.OnceValue(file.Close)
	return f, nil
}

func sourceOf(file *os.File) (source, error) {
	info, err := file.Stat()
	if err != nil {
		return source{}, err
	}
	if info.Mode().IsRegular() && info.Size() > 0 {
		return source{file: file, size: uint64(info.Size())}, nil
	}
	stream, err := mapped.Read(file)
	if err != nil {
		return source{}, err
	}
	return inMemory(stream.Data), nil
}

// Read decodes an artifact as a runner of the given format version does. The file refers to data, which must not change.
func Read(data []byte, runner format.Version) (*File, error) { return read(inMemory(data), runner) }

func read(artifact source, runner format.Version) (f *File, err error) {
	defer catch(&err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // data may be a mapped file that shrinks
	c := readContainer(artifact, min(ir.Version(runner), ir.Current()))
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
		Compressed: c.compressed() || slices.ContainsFunc(constants.large, func(c *constant) bool { return c.isCompressed }),
		container:  c, code: code.bytes, large: constants.large,
	}, nil
}

// Verify reads the whole file, and checks what decoding leaves for later or
// never needs: every section, every constant, and the digest.
func (f *File) Verify() (err error) {
	defer catch(&err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // data may be a mapped file that shrinks
	var hashes []wire.Digest
	for _, c := range f.large {
		hashes = append(hashes, c.verify()...)
	}
	for _, entry := range f.container.table {
		f.container.check(entry)
	}
	if found := wire.DigestOf(f.code, hashes); found != f.Digest {
		failAt(headerName, wire.HeaderSize-len(found), "expected the digest %x, found content whose digest is %x", f.Digest, found)
	}
	return nil
}

// Close closes the file that Open opened. Nothing may use the module afterwards.
func (f *File) Close() error {
	if f.close == nil {
		return nil
	}
	return f.close()
}
