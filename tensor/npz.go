package tensor

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strings"

	"github.com/amber/amber/internal/base/raw"
)

// An .npz file may expand to a fixed allowance plus a multiple of its size.
const (
	npzAllowance = 1 << 30
	npzRatio     = 16
)

func decodeNPZ(data []byte) ([]Member, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // names are never used as paths
		return nil, err
	}
	limit := min(npzAllowance+npzRatio*uint64(len(data)), math.MaxInt-raw.CacheLine)
	left := limit
	for _, f := range archive.File {
		if f.UncompressedSize64 > left {
			return nil, fmt.Errorf("member %q: the file expands beyond the limit of %d bytes; save it uncompressed", f.Name, limit)
		}
		left -= f.UncompressedSize64
	}
	var members []Member
	seen := map[string]bool{}
	for _, f := range archive.File {
		member, err := decodeZipped(f, data)
		if err != nil {
			return nil, fmt.Errorf("member %q: %w", f.Name, err)
		}
		member.Name = strings.TrimSuffix(f.Name, ".npy")
		if seen[member.Name] {
			return nil, fmt.Errorf("two members are named %q", member.Name)
		}
		members, seen[member.Name] = append(members, member), true
	}
	return members, nil
}

func decodeZipped(f *zip.File, archive []byte) (Member, error) {
	offset, err := f.DataOffset()
	if err != nil {
		return Member{}, err
	}
	if offset < 0 || offset > int64(len(archive)) || f.CompressedSize64 > uint64(int64(len(archive))-offset) {
		return Member{}, fmt.Errorf("expected %d bytes at offset %d, found a file of %d", f.CompressedSize64, offset, len(archive))
	}
	content := archive[offset:][:f.CompressedSize64]
	if f.Method != zip.Store {
		if content, err = inflate(f); err != nil {
			return Member{}, fmt.Errorf("cannot decompress: %w", err)
		}
	}
	if uint64(len(content)) != f.UncompressedSize64 || crc32.ChecksumIEEE(content) != f.CRC32 {
		return Member{}, errors.New("the file is damaged: the content does not match its length and checksum")
	}
	return decodeNPY(content)
}

func inflate(f *zip.File) ([]byte, error) {
	const bestRatio = 1032 // that deflate can reach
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

func encodeNPZ(w io.Writer, members []Member) error {
	archive := zip.NewWriter(w)
	for _, m := range members {
		const utf8Names, firstDOSDate, version20 = 0x800, 0x21, 20
		header := &zip.FileHeader{Name: m.Name + ".npy", Flags: utf8Names, ModifiedDate: firstDOSDate, ReaderVersion: version20}
		pieces := encodeNPY(m)
		for _, piece := range pieces {
			header.CRC32 = crc32.Update(header.CRC32, crc32.IEEETable, piece)
			header.UncompressedSize64 += uint64(len(piece))
		}
		header.CompressedSize64 = header.UncompressedSize64
		entry, err := archive.CreateRaw(header)
		if err != nil {
			return err
		}
		if err := writeAll(entry, pieces); err != nil {
			return err
		}
	}
	return archive.Close()
}
