package encoder

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/internal/format/wire"
)

// Options say how a module is written. The zero value keeps everything and compresses nothing.
type Options struct {
	// Target is the newest version that the artifact may need, or zero for any.
	// Either way, the artifact has the oldest version that can express it.
	Target format.Version
	// Compress makes the file smaller, but its constants can no longer be used in place.
	Compress bool
	// Strip drops metadata, source locations and every name but those of public functions and attachments.
	Strip bool
	// Progress may be nil.
	Progress Progress
}

// Encode returns the module as an artifact.
func Encode(m *format.Module, options Options) ([]byte, error) {
	var buffer bytes.Buffer
	if err := write(&buffer, buffer.Grow, m, options); err != nil {
		return nil, err
	}
	return buffer.Bytes(), nil
}

// Write writes the module to w as an artifact. It holds only one large constant in memory at a time.
func Write(w io.Writer, m *format.Module, options Options) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := write(buffered, func(int) {}, m, options); err != nil {
		return err
	}
	return buffered.Flush()
}

// write calls reserve with the size of the artifact, and then writes it.
func write(w io.Writer, reserve func(size int), module *format.Module, options Options) (err error) {
	defer catch(&err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	m := unseal(module)
	if options.Target != 0 {
		if m, err = ir.Retarget(m, ir.Version(options.Target)); err != nil {
			return fmt.Errorf("cannot target format %s: %w", options.Target, err)
		}
	}
	progress := &meter{progress: options.Progress, total: 2 * weight.ConstantBytes(m)}
	data := newDataWriter(options.Compress, progress)
	front := layOut(m, data, options)
	reserve(len(front) + int(data.size))
	if _, err := w.Write(front); err != nil {
		return err
	}
	progress.done = progress.total
	for _, c := range data.large {
		progress.done -= int64(c.blob.Len()) // only these are left
	}
	return data.write(w)
}

// section is a row of the section table, and its stored bytes.
type section struct {
	wire.Entry
	stored []byte
}

// layOut returns all that comes before the content of the data section.
func layOut(m *ir.Module, data *dataWriter, options Options) []byte {
	version, _ := ir.Oldest(m)
	funcs := m.Live()
	code := writeCode(m.Variables, funcs, version, data)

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
			sections = append(sections, section{entry, s.Stored})
		}
	}
	add(wire.Attachments, wire.Optional|wire.SafeToCopy, writeAttachments(m.Attachments))
	add(wire.Samples, wire.Optional, writeSamples(m.Samples))
	add(wire.Chunks, 0, data.table())

	header := wire.Header{Digest: wire.DigestOf(code.bytes, data.hashes())}
	header.Major, header.Minor = version.Numbers()
	return join(header, sections, data)
}

func newSection(id wire.ID, flags wire.Flags, content []byte, compress bool) section {
	entry := wire.Entry{ID: id, Flags: flags, Raw: uint64(len(content))}
	if compress {
		packed := compressor().EncodeAll(content, nil)
		if len(packed) < len(content) && wire.MayExpand(uint64(len(packed)), entry.Raw, wire.SectionAllowance) {
			entry.Codec, content = wire.Zstd, packed
		}
	}
	return section{entry, content}
}

// join puts the header and the table before the sections, and after them the zeros that align the data.
func join(header wire.Header, sections []section, data *dataWriter) []byte {
	count := len(sections) + min(len(data.large), 1)
	checkLimit("sections", count, wire.MaxSections)
	file := make([]byte, wire.TableEnd(count))
	var table []wire.Entry
	for _, s := range sections {
		s.Offset = uint64(len(file))
		s.Stored = uint64(len(s.stored))
		s.CRC = wire.Checksum(s.stored)
		table = append(table, s.Entry)
		file = append(file, s.stored...)
	}
	if len(data.large) > 0 {
		offset := wire.Align(uint64(len(file)))
		table = append(table, wire.Entry{ID: wire.Data, Offset: offset, Stored: data.size, Raw: data.size, CRC: data.crc})
		file = append(file, zeros[:offset-uint64(len(file))]...)
	}
	copy(file, wire.AppendTable(header, table))
	return file
}

var zeros [wire.Alignment]byte

// checkLimit keeps the writer from making a file that the reader refuses.
func checkLimit(what string, count, limit int) {
	if count > limit {
		failf("the program has more %s than the format's limit of %d", what, limit)
	}
}
