package decoder_test

import (
	"encoding/binary"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/wire"
)

type section struct {
	id, content string
	flags       wire.Flags
	codec       wire.Codec
	raw         uint64
}

// forge returns a file of format 1.0 with right checksums, whatever its sections hold.
func forge(sections ...section) []byte {
	var table []wire.Entry
	body := ""
	for _, s := range sections {
		size := uint64(len(s.content))
		if s.raw == 0 {
			s.raw = size
		}
		table = append(table, wire.Entry{
			ID: wire.ID([]byte(s.id)), Flags: s.flags, Codec: s.codec, Stored: size, Raw: s.raw,
			Offset: uint64(wire.TableEnd(len(sections)) + len(body)), CRC: wire.Checksum([]byte(s.content)),
		})
		body += s.content
	}
	return append(wire.AppendTable(wire.Header{Major: 1}, table), body...)
}

func numbers(values ...uint64) string {
	var b []byte
	for _, v := range values {
		b = binary.AppendUvarint(b, v)
	}
	return string(b)
}

func code(content string) section { return section{id: "CODE", content: content} }

// function is the code of one private function of a scalar f32, up to its count of instructions.
var function = numbers(0, 1, 0, 0, 0, 1, 0, 27, 0)

var empty = code(function + numbers(0, 0))

// variable is the code of a variable whose constant is a vector, up to that constant's bytes.
func variable(dtype, count uint64) string {
	return numbers(1, 0, dtype, 1, 2*count+1, 1, 0, dtype, count)
}

func zstdOf(t *testing.T, size int) string {
	w, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	return string(w.EncodeAll(make([]byte, size), nil))
}

func TestMalformedFiles(t *testing.T) {
	meta := func(content string) []byte { return forge(empty, section{id: "META", content: content}) }
	for message, data := range map[string][]byte{
		"expected a CODE section":                    forge(),
		"expected one such section, found two":       forge(empty, empty),
		`section \x1b[2J: it is required`:            forge(empty, section{id: "\x1b[2J"}),
		"does not know it (flags 0x4, raw)":          forge(section{id: "CODE", flags: 4}),
		"does not know it (flags 0x0, codec 9)":      forge(section{id: "CODE", codec: 9}),
		"expected the end of the file, found 1 more": append(forge(empty), 0),
		"expand to 1099511627776, which is beyond":   forge(section{id: "CODE", codec: wire.Zstd, raw: 1 << 40, content: "x"}),
		"expands to 10 bytes":                        forge(section{id: "CODE", codec: wire.Zstd, raw: 10, content: zstdOf(t, 1<<22)}),
		"expands to 200 bytes, found 100":            forge(section{id: "CODE", codec: wire.Zstd, raw: 200, content: zstdOf(t, 100)}),

		"section CODE, offset 0: 1099511627776 variables do not fit": forge(code(numbers(1 << 40))),
		"in its shortest form":                                          forge(code("\x80\x00\x00")),
		"offset 2: expected the end of the section, found 1":            forge(code(numbers(0, 0, 0))),
		"expected a type among the 0 defined so far, found number 1":    forge(code(numbers(1, 1))),
		"expected an element type of format 1.0, found number 99":       forge(code(numbers(1, 0, 99, 0))),
		"expected at most 64 axes, found 65":                            forge(code(numbers(1, 0, 27, 65) + strings.Repeat("\x03", 65))),
		"offset 10: expected an opcode of format 1.0, found 9":          forge(code(function + numbers(1, 9))),
		"offset 12: expected a register below 1, found 1":               forge(code(function + numbers(1, 10, 0, 1))),
		"expected a function below 1, found 1":                          forge(code(function + numbers(1, 130, 0, 1))),
		"expected direction below 6, found 6":                           forge(code(function + numbers(1, 26, 0, 6))),
		"nested beyond the limit of 256":                                forge(code(function + strings.Repeat(numbers(1, 133, 0, 1, 0), 300))),
		"instruction 0: not: expected":                                  forge(code(function + numbers(1, 33, 0, 1, 1, 0))),
		"expected a constant of f32, found one of i1":                   forge(code(numbers(1, 0, 27, 0, 1, 0, 1, 1, 1, 0))),
		"expected zero bits after the last of 3 elements of i1":         forge(code(variable(1, 3) + "\x0f\x00")),
		"0 bytes expand to 1073741824 or more":                          forge(code(variable(27, 1<<28))),
		"section CHNK, offset 0: expected a number, found the end":      forge(code(variable(4, 300))),
		"expected a chunk that ends at offset 300":                      forge(code(variable(4, 300)), section{id: "CHNK", content: "\x00abcd"}),
		"section DATA, offset 0: expected the end of the section":       forge(empty, section{id: "DATA", content: "x"}),
		"section LOCS, offset 1: expected the end of the section":       forge(empty, section{id: "LOCS", content: "\x00\x00"}),
		"section WGHT, offset 1: expected a number of instructions":     forge(empty, section{id: "WGHT", content: numbers(1, 0, 0, 1, 0, 1) + "w"}),
		"is the weight \"w\", but no constant":                          forge(code(function+numbers(1, 31, 0, 1, 1, 0)), section{id: "WGHT", content: numbers(1, 0, 0, 1, 0, 1) + "w"}),
		"expected 1099511627776 bytes, found 0":                         forge(empty, section{id: "ATCH", content: numbers(1, 0, 0, 1<<40)}),
		"two attachments are named":                                     forge(empty, section{id: "ATCH", content: numbers(2, 0, 0, 0, 1, 0)}),
		"section SMPL, offset 7: expected a static shape":               forge(empty, section{id: "SMPL", content: numbers(1, 0, 0, 0, 1, 27, 1) + "\x00"}),
		"section META, offset 0: expected a map within the 0 bytes":     meta("\xdf\x7f\xff\xff\xff"),
		"section META, offset 10: expected a string within the 0 bytes": meta("\x81\xa8producer\xdb\x7f\xff\xff\xff"),
		"expected an entry for each of 1 functions, found 2":            meta("\x81\xa9functions\x92\x80\x80"),
		"expected a value: EOF":                                         meta("\x81\xa1x\x92\x91\x01"),
	} {
		_, err := decoder.Decode(data)
		assert.ErrorAs(t, err, new(*decoder.Error), message)
		assert.ErrorContains(t, err, message)
	}
}

func TestLimitsOnWork(t *testing.T) {
	_, err := decoder.Decode(forge(code(function + numbers(wire.MaxNodes) + strings.Repeat("\x00", wire.MaxNodes))))
	assert.ErrorContains(t, err, "more than the limit of 4194304 functions, regions, instructions and values")

	const reverse, uses = 73, wire.MaxItems / wire.MaxList
	first := numbers(uses, reverse, 0, wire.MaxList) + strings.Repeat("\x00", wire.MaxList) + numbers(0, 0)
	_, err = decoder.Decode(forge(code(function + first + strings.Repeat(numbers(reverse, 1, 0, 0), uses))))
	assert.ErrorContains(t, err, "the lists hold more than the limit of 16777216 entries")
}

func TestRepeatedMetadataKeysCostOnlyTheirBytes(t *testing.T) {
	const params, repeats = 2000, 0x1000
	wide := numbers(0, 1, 0, 0, 0, params, 0, 27, 0) + strings.Repeat("\x01", params-1) + numbers(0, 0)
	metadata := "\x81\xa9functions\x91\xde\x10\x00" + strings.Repeat("\xaaparam_dims\x90", repeats)
	artifact := forge(code(wide), section{id: "META", content: metadata})

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := decoder.Decode(artifact)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(params*repeats))
}

func TestUnknownMetadataIsSkipped(t *testing.T) {
	deep := strings.Repeat("\x91", 1<<20) + "\xc0"
	mixed := "\x95\xcb12345678\xc4\x02ab\xd5\x01ab\x81\x01\xc3\xa1s"
	module, err := decoder.Decode(forge(empty, section{id: "META", content: "\x83\xa1a" + deep + "\xa1b" + mixed + "\xa8producer\xa2me"}))
	require.NoError(t, err)
	assert.Equal(t, "me", bridge.IR(module).Producer)
}

func TestUnknownOptionalSectionsAreSkippedAndCopiedIfSafe(t *testing.T) {
	file, err := decoder.Read(forge(empty,
		section{id: "drop", flags: wire.Optional, content: "a"},
		section{id: "keep", flags: wire.Optional | wire.SafeToCopy, codec: 77, raw: 1 << 50, content: "b"},
		section{id: "LOCS", flags: wire.Optional | wire.SafeToCopy, codec: 77, content: "c"},
	), format.Current())
	require.NoError(t, err)
	assert.ErrorContains(t, file.Verify(), "header, offset 16: expected the digest 0000")
	for options, want := range map[encoder.Options][]string{{}: {"CODE", "keep"}, {Strip: true}: {"CODE"}} {
		data, err := encoder.Encode(file.Module, options)
		require.NoError(t, err)
		rewritten, err := decoder.Read(data, format.Current())
		require.NoError(t, err)
		var names []string
		for _, s := range rewritten.Sections {
			names = append(names, s.Name)
		}
		assert.Equal(t, want, names)
	}
}

func TestNewerFileIsRefusedByItsVersion(t *testing.T) {
	_, err := decoder.Decode(wire.AppendTable(wire.Header{Major: 1, Minor: 99}, nil))
	assert.ErrorAs(t, err, new(*decoder.VersionError))
	assert.ErrorContains(t, err, "needs format 1.99")
}
