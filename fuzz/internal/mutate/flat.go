package mutate

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/amber/amber/internal/format/wire"
)

// Go's fuzzer knows nothing of offsets and checksums, so it is given artifacts in a flat form that has neither:
// the minor version, and then for each section a marker, a flatEntry and the stored bytes.

const marker = "\xf5\xa7SEC"

type flatEntry struct {
	ID           wire.ID
	Flags, Codec uint8
	Raw          uint32
}

// Flatten returns the flat form of a sound artifact.
func Flatten(artifact []byte) []byte {
	c, _ := Split(artifact)
	flat := []byte{byte(c.Header.Minor)}
	for _, s := range c.Sections {
		entry := flatEntry{s.ID, uint8(s.Flags), uint8(s.Codec), uint32(s.Raw)}
		flat, _ = binary.Append(append(flat, marker...), binary.LittleEndian, entry) // it has a fixed size
		flat = append(flat, s.Bytes...)
	}
	return flat
}

// Unflatten makes an artifact of any bytes, with the right offsets and checksums, but no digest.
func Unflatten(flat []byte) []byte {
	pieces := bytes.Split(flat, []byte(marker))
	c := Container{Header: wire.Header{Major: 1}}
	if len(pieces[0]) > 0 {
		c.Header.Minor = uint16(pieces[0][0])
	}
	for _, piece := range pieces[1:] {
		var e flatEntry
		if size, err := binary.Decode(piece, binary.LittleEndian, &e); err == nil {
			s := Section{Entry: wire.Entry{ID: e.ID, Flags: wire.Flags(e.Flags), Codec: wire.Codec(e.Codec), Raw: uint64(e.Raw)}}
			s.Replace(piece[size:])
			c.Sections = append(c.Sections, s)
		}
	}
	return c.Join()
}

// FromGoCorpus returns the bytes in a file that Go's fuzzer wrote for a target that takes one []byte.
func FromGoCorpus(file []byte) (data []byte, ok bool) {
	literal, ok := strings.CutPrefix(strings.TrimSpace(string(file)), "go test fuzz v1\n[]byte(")
	text, err := strconv.Unquote(strings.TrimSuffix(literal, ")"))
	return []byte(text), ok && err == nil
}
