// Package unzip reads the members of an untrusted zip file that is in memory, such as an .npz or .pt2 file.
package unzip

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/amber/amber/internal/base/mapped"
	"github.com/amber/amber/internal/base/raw"
)

// bestRatio is the most that deflate can shrink anything by.
const bestRatio = 1032

// Archive is an open zip file. The names of its members may be anything, and must not be used as paths.
type Archive struct {
	*zip.Reader
	data        []byte
	limit, used uint64
}

// Open reads the directory of a zip file. Limit bounds the bytes that Read returns in all.
func Open(data []byte, limit uint64) (*Archive, error) {
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	return &Archive{Reader: reader, data: data, limit: min(limit, math.MaxInt-raw.CacheLine)}, nil
}

// Read returns a member's content, in place if it is not compressed.
func (a *Archive) Read(f *zip.File) ([]byte, error) {
	if f.UncompressedSize64 > a.limit-a.used {
		return nil, fmt.Errorf("member %q has %d bytes, which expands the archive past its limit of %d; save it uncompressed",
			f.Name, f.UncompressedSize64, a.limit)
	}
	a.used += f.UncompressedSize64
	content, err := a.content(f)
	if err != nil {
		return nil, fmt.Errorf("member %q is damaged: %w", f.Name, err)
	}
	return content, nil
}

func (a *Archive) content(f *zip.File) ([]byte, error) {
	start, err := f.DataOffset()
	if err != nil {
		return nil, err
	}
	size := int64(len(a.data))
	if start < 0 || start > size || f.CompressedSize64 > uint64(size-start) {
		return nil, fmt.Errorf("%d bytes at offset %d run past the end of the archive", f.CompressedSize64, start)
	}
	content := a.data[start:][:f.CompressedSize64:f.CompressedSize64]
	if f.Method != zip.Store {
		if content, err = inflate(f); err != nil {
			return nil, err
		}
	}
	if uint64(len(content)) != f.UncompressedSize64 {
		return nil, fmt.Errorf("expected %d bytes, found %d", f.UncompressedSize64, len(content))
	}
	// PyTorch leaves the checksum zero when told not to compute it.
	if f.CRC32 != 0 && checksum(content) != f.CRC32 {
		return nil, zip.ErrChecksum
	}
	return content, nil
}

// checksum lets a mapped file's pages go once it has read them, since one member may be most of a large model.
func checksum(content []byte) (crc uint32) {
	for piece := range slices.Chunk(content, 16<<20) {
		crc = crc32.Update(crc, crc32.IEEETable, piece)
		mapped.Evict(piece)
	}
	return crc
}

func inflate(f *zip.File) ([]byte, error) {
	if f.UncompressedSize64/bestRatio > f.CompressedSize64 {
		return nil, fmt.Errorf("%d bytes cannot hold %d", f.CompressedSize64, f.UncompressedSize64)
	}
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	content := raw.Alloc(int(f.UncompressedSize64))
	_, err = io.ReadFull(r, content)
	return content, err
}
