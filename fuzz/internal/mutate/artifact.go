package mutate

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/amber/amber/internal/format/wire"
)

// Container is an artifact taken apart.
type Container struct {
	Header   wire.Header
	Sections []Section
}

// Section is a row of the table with its stored bytes.
type Section struct {
	wire.Entry
	Bytes []byte
}

// Replace changes a section's stored bytes.
func (s *Section) Replace(content []byte) {
	if s.Bytes = content; s.Codec == wire.Raw {
		s.Raw = uint64(len(content))
	}
}

// Split takes an artifact apart, if its table allows. It checks no checksum.
func Split(data []byte) (c Container, ok bool) {
	_, err := binary.Decode(data[min(len(data), len(wire.Magic)):], binary.LittleEndian, &c.Header)
	if err != nil || c.Header.Sections > wire.MaxSections || wire.TableEnd(int(c.Header.Sections)) > len(data) {
		return c, false
	}
	table := make([]wire.Entry, c.Header.Sections)
	_, _ = binary.Decode(data[wire.HeaderSize:], binary.LittleEndian, table) // the length has been checked
	for _, e := range table {
		if size := uint64(len(data)); e.Offset > size || e.Stored > size-e.Offset {
			return c, false
		}
		c.Sections = append(c.Sections, Section{e, data[e.Offset:][:e.Stored]})
	}
	return c, true
}

// Join lays the sections out again, with the right offsets and checksums.
func (c Container) Join() []byte { return c.join(func([]wire.Entry) {}) }

func (c Container) join(edit func(table []wire.Entry)) []byte {
	data, table := make([]byte, wire.TableEnd(len(c.Sections))), make([]wire.Entry, len(c.Sections))
	for i, s := range c.Sections {
		if s.ID == wire.Data {
			data = append(data, make([]byte, int(wire.Align(uint64(len(data))))-len(data))...)
		}
		s.Offset, s.Stored, s.CRC = uint64(len(data)), uint64(len(s.Bytes)), wire.Checksum(s.Bytes)
		data, table[i] = append(data, s.Bytes...), s.Entry
	}
	edit(table)
	copy(data, wire.AppendTable(c.Header, table))
	return data
}

// Artifact returns an artifact with damage that its checksums mostly hide.
func Artifact(r *rand.Rand, data []byte) []byte {
	c, ok := Split(data)
	if !ok || len(c.Sections) == 0 {
		return Bytes(r, data)
	}
	i := r.IntN(len(c.Sections))
	switch s := &c.Sections[i]; r.IntN(16) {
	case 0:
		return Bytes(r, data)
	case 1:
		return c.join(func(table []wire.Entry) {
			field := choose(r, &table[i].Offset, &table[i].Stored, &table[i].Raw)
			*field = uint64(edge(r, int64(*field)))
		})
	case 2:
		s.Flags, s.Codec = s.Flags^wire.Flags(r.IntN(8)), choose(r, s.Codec, wire.Codec(r.IntN(6)))
	case 3:
		s.ID = choose(r, wire.Code, wire.Metadata, wire.Locations, wire.Weights, wire.Attachments, wire.Samples, wire.Chunks, wire.Data)
	case 4:
		c.Sections = choose(r, slices.Delete(slices.Clone(c.Sections), i, i+1), append(c.Sections, *s))
	case 5:
		c.Header.Minor ^= 1
	case 6, 7, 8, 9:
		s.Replace(Bytes(r, s.Bytes))
	default:
		c.Sections[0].Replace(Bytes(r, c.Sections[0].Bytes))
	}
	return c.Join()
}
