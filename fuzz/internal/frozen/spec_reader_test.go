package frozen_test

// This reader proves that SPEC.md is enough. It imports nothing of Amber's, and
// takes its ops and element types from the tables on that page.

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"hash/crc32"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

type specOp struct {
	name, operands, regions string
	kinds                   []string // of its attributes
}

type specType struct {
	name string
	bits int
}

type specReader struct {
	*testing.T
	ops    map[int]specOp
	dtypes map[int]specType

	code, chunks *bytes.Buffer
	data         []byte
	dataOffset   int
	digest       hash.Hash

	pools     map[string][]any
	registers []string // their types

	lines  []string
	codecs []int
}

// readBySpec lists an artifact's instructions, and checks its checksums and its digest.
func readBySpec(t *testing.T, file []byte) *specReader {
	le := binary.LittleEndian
	r := &specReader{T: t, digest: sha256.New(), pools: map[string][]any{}}
	require.Equal(t, []byte{0x89, 0x41, 0x4d, 0x42, 0x0d, 0x0a, 0x1a, 0x0a}, file[:8])
	r.readTables(int(le.Uint16(file[8:])), int(le.Uint16(file[10:])))
	end := 48 + 36*int(le.Uint32(file[12:]))
	r.checksum(file[:end], file[end:])

	sections := map[string][]byte{}
	for row := file[48:end]; len(row) > 0; row = row[36:] {
		content := file[le.Uint64(row[8:]):][:le.Uint64(row[16:])]
		if r.checksum(content, row[32:]); le.Uint16(row[6:]) == 1 {
			content = r.unzstd(content)
		}
		require.EqualValues(t, le.Uint64(row[24:]), len(content))
		sections[string(row[:4])] = content
	}
	r.code, r.chunks, r.data = bytes.NewBuffer(sections["CODE"]), bytes.NewBuffer(sections["CHNK"]), sections["DATA"]
	r.digest.Write(sections["CODE"])

	r.list(r.variable)
	r.list(r.function)
	require.Zero(t, r.code.Len()+r.chunks.Len()+len(r.data)-r.dataOffset, "bytes are left over")
	require.Equal(t, file[16:48], r.digest.Sum(nil))
	return r
}

func (r *specReader) readTables(major, minor int) {
	spec, err := os.ReadFile("../../../SPEC.md")
	require.NoError(r, err)
	rows := func(pattern, text string) [][]string {
		return regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // 0 where the table gives none
		return n
	}
	r.ops, r.dtypes = map[int]specOp{}, map[int]specType{0: {"opaque", 0}}
	for _, row := range rows("(?m)^\\| (\\d+) \\| `(\\w+)`[^|]* \\| (\\d+) \\|", string(spec)) {
		r.dtypes[number(row[1])] = specType{row[2], number(row[3])}
	}
	for _, row := range rows("(?m)^\\| (\\d+) \\| `(\\w+)\\((.*?)\\)([^`{]*)\\{?([^`}]*)", string(spec)) {
		op := specOp{name: row[2], operands: row[3], regions: row[5]}
		for _, field := range rows(`\w+: (enum<.*?>|[\w\[\]]+)(?: since (\d+)\.(\d+))?`, row[4]) {
			if number(field[2])<<16+number(field[3]) <= major<<16+minor {
				op.kinds = append(op.kinds, field[1])
			}
		}
		r.ops[number(row[1])] = op
	}
}

func (r *specReader) checksum(content, expected []byte) {
	require.Equal(r, binary.LittleEndian.Uint32(expected), crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli)))
}

func (r *specReader) unzstd(stored []byte) []byte {
	decoder, err := zstd.NewReader(nil)
	require.NoError(r, err)
	defer decoder.Close()
	content, err := decoder.DecodeAll(stored, nil)
	require.NoError(r, err)
	return content
}

func (r *specReader) uintFrom(section *bytes.Buffer) int {
	n, err := binary.ReadUvarint(section)
	require.NoError(r, err)
	return int(n)
}

func (r *specReader) uint() int { return r.uintFrom(r.code) }

func signed(n int) string { return strconv.Itoa(n>>1 ^ -(n & 1)) }

func (r *specReader) size() string {
	if n := r.uint(); n > 0 {
		return signed(n - 1)
	}
	return "?"
}

func repeat(n int, item func() string) (items []string) {
	for range n {
		items = append(items, item())
	}
	return items
}

func (r *specReader) list(item func() string) []string { return repeat(r.uint(), item) }

func pooled[T any](r *specReader, pool string, define func() T) T {
	if number := r.uint(); number > 0 {
		return r.pools[pool][number-1].(T)
	}
	entry := define()
	r.pools[pool] = append(r.pools[pool], entry)
	return entry
}

func (r *specReader) string() string {
	return pooled(r, "strings", func() string { return string(r.code.Next(r.uint())) })
}

func (r *specReader) tensorType() string {
	return pooled(r, "types", func() string {
		dtype := r.dtypes[r.uint()].name
		return strings.Join(append(r.list(r.size), dtype), "x")
	})
}

func (r *specReader) constant() {
	pooled(r, "constants", func() bool {
		bits := r.dtypes[r.uint()].bits
		if size := (r.uint()*bits + 7) / 8; size <= 256 {
			r.code.Next(size)
		} else {
			r.largeConstant(size)
		}
		return true
	})
}

func (r *specReader) largeConstant(size int) {
	type chunk struct {
		codec, stored int
		checksum      []byte
	}
	var chunks []chunk
	allRaw := true
	for ; size > 0; size -= 1 << 20 {
		c := chunk{codec: r.uintFrom(r.chunks), stored: min(size, 1<<20)}
		if c.codec != 0 {
			c.stored, allRaw = r.uintFrom(r.chunks), false
		}
		c.checksum = r.chunks.Next(4)
		chunks, r.codecs = append(chunks, c), append(r.codecs, c.codec)
	}
	if allRaw {
		r.dataOffset = (r.dataOffset + 63) / 64 * 64
	}
	for _, c := range chunks {
		content := r.data[r.dataOffset:][:c.stored]
		r.dataOffset += c.stored
		if r.checksum(content, c.checksum); c.codec != 0 {
			planes, p := r.unzstd(content), 1<<(c.codec-1)
			content = bytes.Clone(planes)
			for i, groups := 0, len(planes)/p; i < groups*p; i++ {
				content[i] = planes[i%p*groups+i/p]
			}
		}
		sum := sha256.Sum256(content)
		r.digest.Write(sum[:])
	}
}

func (r *specReader) variable() string {
	t := r.tensorType()
	if r.uint() == 1 {
		r.constant()
	}
	return t
}

func (r *specReader) function() string {
	if r.uint() == 1 {
		r.string()
	}
	r.list(r.tensorType)
	r.list(func() string { return strconv.Itoa(r.uint()) })
	return r.region()
}

func (r *specReader) region() string {
	height := len(r.registers)
	r.registers = append(r.registers, r.list(r.tensorType)...)
	r.list(r.instruction)
	results := r.list(r.register)
	r.registers = r.registers[:height]
	return fmt.Sprint(results)
}

func (r *specReader) register() string { return r.registers[len(r.registers)-1-r.uint()] }

func (r *specReader) instruction() string {
	op := r.ops[r.uint()]
	require.NotEmpty(r, op.name)
	var values, sizes []string
	if len(op.kinds) > 0 {
		all := pooled(r, "attributes of "+op.name, func() []string { return r.attributes(op.kinds) })
		for i, value := range all {
			if strings.Contains(op.kinds[i], "size") {
				sizes = append(sizes, value)
			}
			if op.kinds[i] != "constant" && op.kinds[i] != "function" && op.kinds[i] != "variable" {
				values = append(values, value)
			}
		}
	}
	operands := r.named(op.operands, r.register)
	sizes = repeat(strings.Count(fmt.Sprint(sizes), "?"), r.register)
	r.named(op.regions, r.region)
	results := r.list(r.tensorType)
	r.registers = append(r.registers, results...)
	r.lines = append(r.lines, fmt.Sprint(op.name, values, operands, sizes, results))
	return op.name
}

// named reads operands or regions, given the names that the op lists for them.
func (r *specReader) named(names string, item func() string) []string {
	if strings.Contains(names, "...") {
		return r.list(item)
	}
	return repeat(len(strings.Fields(names)), item)
}

func (r *specReader) attributes(kinds []string) (values []string) {
	for _, kind := range kinds {
		values = append(values, r.attribute(kind))
	}
	return values
}

func (r *specReader) attribute(kind string) string {
	switch kind {
	case "[int]", "[size]", "[type]":
		return fmt.Sprint(r.list(func() string { return r.attribute(strings.Trim(kind, "[]")) }))
	case "int":
		return signed(r.uint())
	case "size":
		return r.size()
	case "type":
		return r.tensorType()
	case "bool":
		return strconv.FormatBool(r.uint() == 1)
	case "string":
		return r.string()
	case "dtype":
		return r.dtypes[r.uint()].name
	case "constant":
		r.constant()
		return ""
	case "function", "variable":
		return strconv.Itoa(r.uint())
	}
	return regexp.MustCompile(fmt.Sprintf(`\b%d=(\w+)`, r.uint())).FindStringSubmatch(kind)[1]
}
