package decoder

import (
	"errors"
	"io"

	"github.com/amber/amber/internal/base/raw"
)

// A source is the bytes of an artifact: in memory, or in a file that is read as they are needed.
// A file is not mapped, since a mapping shows unchecked whatever is later written over it.
type source struct {
	data []byte
	file io.ReaderAt
	size uint64
}

func inMemory(data []byte) source { return source{data: data, size: uint64(len(data))} }

// bytes returns a part, which is in place if the source is in memory.
func (s source) bytes(offset, size uint64) []byte {
	if s.file == nil {
		return s.data[offset : offset+size : offset+size]
	}
	if uint64(int(size)) != size {
		failAt("file", -1, "a part of %d bytes is too large for this machine", size)
	}
	part := raw.AllocDirty(int(size))
	s.copy(part, offset)
	return part
}

func (s source) copy(dst []byte, offset uint64) {
	if s.file == nil {
		copy(dst, s.data[offset:])
		return
	}
	if n, err := s.file.ReadAt(dst, int64(offset)); n < len(dst) {
		if errors.Is(err, io.EOF) {
			failAt("file", -1, "it has been truncated since it was opened")
		}
		panic(refusal{err})
	}
}
