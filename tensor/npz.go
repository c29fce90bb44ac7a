package tensor

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/amber/amber/internal/base/unzip"
)

// An .npz file may expand to a fixed allowance plus a multiple of its size.
const (
	npzAllowance = 1 << 30
	npzRatio     = 16
)

func decodeNPZ(data []byte) ([]Member, error) {
	archive, err := unzip.Open(data, npzAllowance+npzRatio*uint64(len(data)))
	if err != nil {
		return nil, err
	}
	var members []Member
	var skipped error
	for _, f := range archive.File {
		content, err := archive.Read(f)
		if err != nil {
			return nil, err
		}
		name, isArray := strings.CutSuffix(f.Name, ".npy")
		if !isArray && !bytes.HasPrefix(content, []byte(npyMagic)) {
			continue // a note, or a folder
		}
		member, err := decodeNPY(content)
		member.Name = name
		switch {
		case err == nil:
			members = append(members, member)
		case errors.Is(err, errNotNumbers):
			skipped = fmt.Errorf("member %q: %w", f.Name, err)
		default:
			return nil, fmt.Errorf("member %q: %w", f.Name, err)
		}
	}
	if len(members) == 0 {
		return nil, skipped
	}
	return members, checkDistinct(members)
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
