package encoder

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
)

// Options say how a module is written. The zero value keeps everything and compresses nothing.
type Options struct {
	// Target is the newest version that the artifact may need, or zero for any.
	// Either way, the artifact has the oldest version that can express it.
	Target format.Version
	// Compress makes the file smaller, but its constants can no longer be used in place.
	Compress bool
	// Strip drops metadata, source locations and every name but those of public functions.
	Strip bool
}

// Encode returns the module as an artifact.
func Encode(m *format.Module, options Options) ([]byte, error) {
	pieces, err := layOut(bridge.IR(m), options)
	if err != nil {
		return nil, err
	}
	return bytes.Join(pieces, nil), nil
}

// Write writes the module to w as an artifact. Unlike Encode, it does not copy large constants.
func Write(w io.Writer, m *format.Module, options Options) error {
	pieces, err := layOut(bridge.IR(m), options)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, 64<<10)
	for _, piece := range pieces {
		if _, err := buffered.Write(piece); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// section is a row of the section table, and its stored bytes in pieces.
type section struct {
	wire.Entry
	pieces [][]byte
}

// layOut returns the artifact in pieces, the large ones of which are the module's own memory.
func layOut(m *ir.Module, options Options) (pieces [][]byte, err error) {
	defer ir.Catch(&err)
	if options.Target != 0 {
		if m, err = ir.Retarget(m, ir.Version(options.Target)); err != nil {
			return nil, fmt.Errorf("cannot target format %s: %w", options.Target, err)
		}
	}
	version, _ := ir.Oldest(m)
	funcs := m.Live()
	code := writeCode(m.Variables, funcs, version)

	var sections []section
	add := func(id wire.ID, flags wire.Flags, content []byte) {
		if len(content) > 0 {
			sections = append(sections, newSection(id, flags, content, options.Compress))
		}
	}
	add(wire.Code, 0, code.bytes)
	if !options.Strip {
		add(wire.Metadata, wire.Optional, writeMetadata(m, funcs))
		add(wire.Locations, wire.Optional, writeLocations(funcs))
		add(wire.Weights, wire.Optional, writeWeights(funcs))
		for _, s := range m.Foreign {
			entry := wire.Entry{ID: s.ID, Flags: wire.Flags(s.Flags), Codec: wire.Codec(s.Codec), Raw: s.RawLen}
			sections = append(sections, section{entry, [][]byte{s.Stored}})
		}
	}
	add(wire.Attachments, wire.Optional|wire.SafeToCopy, writeAttachments(m.Attachments))
	add(wire.Samples, wire.Optional, writeSamples(m.Samples))
	if len(code.large) > 0 {
		chunks, data := writeData(code.large, options.Compress)
		add(wire.Chunks, 0, chunks)
		sections = append(sections, data)
	}

	header := wire.Header{Digest: wire.DigestOf(code.bytes, chunkHashes(code.large))}
	header.Major, header.Minor = version.Numbers()
	return join(header, sections), nil
}

func newSection(id wire.ID, flags wire.Flags, content []byte, compress bool) section {
	entry := wire.Entry{ID: id, Flags: flags, Raw: uint64(len(content))}
	if compress {
		packed := compressor().EncodeAll(content, nil)
		if len(packed) < len(content) && wire.MayExpand(uint64(len(packed)), entry.Raw, wire.SectionAllowance) {
			entry.Codec, content = wire.Zstd, packed
		}
	}
	return section{entry, [][]byte{content}}
}

// join puts the header and the table before the sections.
func join(header wire.Header, sections []section) [][]byte {
	checkLimit("sections", len(sections), wire.MaxSections)
	pieces := [][]byte{nil}
	table := make([]wire.Entry, len(sections))
	offset := uint64(wire.TableEnd(len(sections)))
	for i, s := range sections {
		if s.ID == wire.Data {
			pieces, offset = pad(pieces, offset)
		}
		s.Offset = offset
		for _, piece := range s.pieces {
			s.Stored += uint64(len(piece))
			s.CRC = wire.UpdateChecksum(s.CRC, piece)
		}
		pieces, offset, table[i] = append(pieces, s.pieces...), offset+s.Stored, s.Entry
	}
	pieces[0] = wire.AppendTable(header, table)
	return pieces
}

var zeros [wire.Alignment]byte

// pad appends the zeros that align an offset.
func pad(pieces [][]byte, offset uint64) ([][]byte, uint64) {
	aligned := wire.Align(offset)
	return append(pieces, zeros[:aligned-offset]), aligned
}

// checkLimit keeps the writer from making a file that the reader refuses.
func checkLimit(what string, count, limit int) {
	if count > limit {
		panic(&ir.Error{Message: fmt.Sprintf("the program has more %s than the format's limit of %d", what, limit)})
	}
}
