package decoder_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
)

// program needs every section, and has padding before and within its data.
var program = fmt.Sprintf(`
	producer "test"
	var @count: i4 = -3
	public func @main(%%x "x": 65xf32) -> (65xf32 "y") {
		%%a = constant 0x%s : 65xf32 loc("m.py":1:2, "weights")
		%%b = constant 0x%s : 2057xi1
		%%y = add %%x, %%a
		return %%y
	}
	sample "main" 0 (2xi2 = [1, -2]) -> ()
	section "note" 3 0 2 [1, 2]`, strings.Repeat("0102803f", 65), strings.Repeat("01", 2057))

func artifact(t testing.TB, options encoder.Options) []byte {
	data, err := encoder.Encode(bridge.Seal(asm.MustParse(program)), options)
	require.NoError(t, err)
	return data
}

// content returns all that a runner can learn from the file, with every constant read.
func content(data []byte) (string, error) {
	module, err := decoder.Decode(data)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = asm.Print(&out, asm.Listing{Module: bridge.IR(module)})
	return out.String(), err
}

func TestEveryTruncationAndBitFlipIsRefusedOrHarmless(t *testing.T) {
	for _, options := range []encoder.Options{{}, {Compress: true}} {
		data := artifact(t, options)
		want, err := content(data)
		require.NoError(t, err)
		harmless := 0
		for i := range data {
			_, err := decoder.Decode(data[:i:i])
			require.Error(t, err, "cut at %d", i)
			for bit := range 8 {
				data[i] ^= 1 << bit
				if got, err := content(data); err == nil {
					require.Equal(t, want, got, "bit %d of byte %d", bit, i)
					require.Zero(t, data[i]^1<<bit, "byte %d is not padding", i)
					harmless++
				}
				data[i] ^= 1 << bit
			}
		}
		assert.Less(t, harmless, 2*wire.Alignment*8)
	}
}

func TestConstantsAreCheckedOnFirstUse(t *testing.T) {
	data := artifact(t, encoder.Options{})
	data[len(data)-1]++
	file, err := decoder.Read(data, format.Current())
	require.NoError(t, err)
	body := bridge.IR(file.Module).Funcs[0].Body.Body
	_, err = body[0].Attrs.(*ir.Constant).Data.Bytes()
	assert.NoError(t, err)
	_, err = body[1].Attrs.(*ir.Constant).Data.Bytes()
	assert.ErrorContains(t, err, "section DATA, offset 320: the file is damaged")
	assert.Equal(t, err, file.Verify())
}

func TestMisalignedSliceIsCopied(t *testing.T) {
	data := artifact(t, encoder.Options{})
	module, err := decoder.Decode(append([]byte{0}, data...)[1:])
	require.NoError(t, err)
	loaded, err := bridge.IR(module).Funcs[0].Body.Body[0].Attrs.(*ir.Constant).Data.Bytes()
	require.NoError(t, err)
	assert.Zero(t, uintptr(raw.Pointer(loaded))%4)
	assert.Equal(t, bytes.Repeat([]byte{1, 2, 0x80, 0x3f}, 65), loaded)
}

func TestOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.bc")
	_, err := decoder.Open(path)
	assert.ErrorIs(t, err, os.ErrNotExist)
	require.NoError(t, os.WriteFile(path, artifact(t, encoder.Options{}), 0o666))
	file, err := decoder.Open(path)
	require.NoError(t, err)
	assert.NoError(t, file.Verify())
	assert.NoError(t, file.Close())
	assert.NoError(t, file.Close())
}

func zipped(t *testing.T, member string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	_, err := archive.Create(member)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return out.String()
}

func TestSaysWhatOtherFilesAre(t *testing.T) {
	for data, kind := range map[string]string{
		"":                                   "an empty file",
		"BC\xc0\xde\x35\x14":                 "LLVM bitcode",
		"ML\xefR\x0dStableHLO":               "StableHLO portable artifact; make one with `amber compile",
		"\ufeffmodule {}":                    "MLIR source; make one with `amber compile",
		"\x89AMB\n\x1a\n\x01\x00\x00\x00":    "transferred as text",
		"version https://git-lfs.github.com": "git lfs pull",
		zipped(t, "m/archive_format"):        ".pt2",
		zipped(t, "m/data.pkl")[:60]:         "truncated or damaged",
		"; note\r\npublic func @f() {":       "Amber assembly",
		"func @f(%x: tensor<f32>) {":         "MLIR source",
		zipped(t, "m/data.pkl"):              "PyTorch checkpoint",
		"\x93NUMPY\x01\x00":                  "data and not a program",
		"\x08\x08\x12\x07pytorch\x00":        "ONNX",
		"\x01\x02\x03":                       "unknown kind",
	} {
		_, err := decoder.Decode([]byte(data))
		assert.ErrorIs(t, err, decoder.ErrNotArtifact)
		assert.ErrorContains(t, err, kind)
	}
}

func BenchmarkDecode(b *testing.B) {
	text := "public func @main(%0: 8x8xf32) {\n"
	const layers = 500
	for i := range layers {
		text += fmt.Sprintf(`%%t%d = transpose %%%[1]d perm=[1, 0] loc("m.py":%[1]d:1, "t")
			%%d%[1]d = dot %%t%[1]d, %%0 lhs_contract=[1] rhs_contract=[0] result=f32
			%%s%[1]d = add %%d%[1]d, %%0
			%%%d = tanh %%s%[1]d
			`, i, i+1)
	}
	data, err := encoder.Encode(bridge.Seal(asm.MustParse(text+"return\n}")), encoder.Options{})
	require.NoError(b, err)
	for b.Loop() {
		_, err := decoder.Decode(data)
		require.NoError(b, err)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/(4*layers), "ns/instruction")
}

// FuzzDecode repairs the checksums, so that mutations get past them.
func FuzzDecode(f *testing.F) {
	f.Add(artifact(f, encoder.Options{}))
	f.Add(artifact(f, encoder.Options{Compress: true}))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := decoder.Read(withChecksums(data), format.Current())
		if err != nil {
			return
		}
		rewritten, err := encoder.Encode(file.Module, encoder.Options{})
		if err != nil {
			require.Error(t, file.Verify())
			return
		}
		again, err := decoder.Read(rewritten, format.Current())
		require.NoError(t, err)
		require.NoError(t, again.Verify())
	})
}

func withChecksums(data []byte) []byte {
	var header wire.Header
	if _, err := binary.Decode(data[min(len(data), len(wire.Magic)):], binary.LittleEndian, &header); err != nil ||
		header.Sections > wire.MaxSections || wire.TableEnd(int(header.Sections)) > len(data) {
		return data
	}
	table := make([]wire.Entry, header.Sections)
	_, _ = binary.Decode(data[wire.HeaderSize:], binary.LittleEndian, table)
	for i, e := range table {
		if size := uint64(len(data)); e.Offset <= size && e.Stored <= size-e.Offset {
			table[i].CRC = wire.Checksum(data[e.Offset:][:e.Stored])
		}
	}
	return append(wire.AppendTable(header, table), data[wire.TableEnd(len(table)):]...)
}
