package tensor_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
)

func literal(t testing.TB, text string) *tensor.Tensor {
	value, err := tensor.Parse(text)
	require.NoError(t, err)
	return value
}

func encoded(t testing.TB, encoding tensor.Encoding, members ...tensor.Member) []byte {
	var out bytes.Buffer
	require.NoError(t, tensor.Encode(&out, encoding, members...))
	return out.Bytes()
}

// The files in testdata come from NumPy and the safetensors package: see make.py there.
func TestReadsFilesAsOthersSaveThem(t *testing.T) {
	for file, want := range map[string]map[string]string{
		"fortran_big_endian.npy": {"": "2x3x2xi16=0,1,2,3,4,5,6,7,8,9,10,11"},
		"compressed.npz": {
			"arr_0": "f64=2.5", "complex": "2xc64=1+2i,-3i", "empty": "0x3xu8=", "größe": "2xi1=true,false", "half": "f16=0.1",
			"bf16": "2xbf16=1.5,-2", "i4": "3xi4=-8,-1,7", "f8": "2xf8E5M2=0.5,-inf",
		},
		"weights.safetensors": {"dense.w": "2x2xf32=1,2,3,4", "step": "i64=7", "half": "2xbf16=1.5,-2", "f8": "1xf8E4M3FN=448"},
	} {
		members, err := tensor.ReadFile(filepath.Join("testdata", file))
		require.NoError(t, err)
		require.Len(t, members, len(want), file)
		for _, m := range members {
			expected := literal(t, want[m.Name])
			assert.Equal(t, expected.String(), m.As(expected.DType()).String(), "%s: %s", file, m.Name)
			assert.True(t, bytes.Equal(expected.Bytes(), m.As(expected.DType()).Bytes()), "%s: %s", file, m.Name)
		}
	}
}

func TestEveryTypeSurvivesEachEncoding(t *testing.T) {
	for dtype := tensor.Bool; dtype <= tensor.C128; dtype++ {
		for _, text := range []string{"2x1x" + dtype.String() + "=1,1", "3x0x" + dtype.String() + "="} {
			if dtype.IsSigned() {
				text = strings.Replace(text, "=1", "=-2", 1)
			}
			want := literal(t, text)
			for _, encoding := range []tensor.Encoding{tensor.NPY, tensor.NPZ, tensor.Safetensors} {
				var out bytes.Buffer
				if err := tensor.Encode(&out, encoding, tensor.Member{Tensor: want}); err != nil {
					require.Equal(t, tensor.Safetensors, encoding)
					require.ErrorContains(t, err, "safetensors cannot hold")
					continue
				}
				members, err := tensor.Decode(out.Bytes())
				require.NoError(t, err)
				assert.Equal(t, want.String(), members[0].As(dtype).String(), encoding)
			}
		}
	}
}

func TestOnlyUntypedMembersChangeType(t *testing.T) {
	bits := literal(t, "u16=16320")
	assert.Equal(t, "u16=16320", tensor.Member{Tensor: bits}.As(tensor.BF16).String())
	assert.Equal(t, "u16=16320", tensor.Member{Tensor: bits, Untyped: true}.As(tensor.F32).String())
	assert.Equal(t, "bf16=1.5", tensor.Member{Tensor: bits, Untyped: true}.As(tensor.BF16).String())
}

func TestWriteFileLeavesNothingOnFailure(t *testing.T) {
	dir := t.TempDir()
	one := tensor.Member{Name: "a", Tensor: tensor.Scalar(true)}
	assert.ErrorContains(t, tensor.WriteFile(filepath.Join(dir, "x.npz"), one, one), `two tensors are named "a"`)
	assert.ErrorContains(t, tensor.WriteFile(filepath.Join(dir, "x.npy")), "holds one tensor, and there are 0")
	assert.ErrorContains(t, tensor.WriteFile(filepath.Join(dir, "x.txt"), one), "expected the extension")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func npy(header, elements string) []byte {
	return append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header+elements...)
}

func safetensors(header, elements string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+elements...)
}

// claiming returns an npz file whose one member says that it expands to size bytes.
func claiming(t *testing.T, size uint64) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	w, err := archive.CreateRaw(&zip.FileHeader{Name: "a.npy", Method: zip.Deflate, CompressedSize64: 2, UncompressedSize64: size})
	require.NoError(t, err)
	_, err = w.Write([]byte{3, 0})
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return out.Bytes()
}

func TestRefusals(t *testing.T) {
	damaged := encoded(t, tensor.NPZ, tensor.Member{Tensor: literal(t, "4xu8=77")})
	damaged[bytes.Index(damaged, []byte("MMMM"))]++
	const order = "'fortran_order': False, "
	for message, data := range map[string][]byte{
		"found an empty file":              nil,
		"found text":                       []byte("1,2,3\n"),
		"takes 8 bytes, found 4":           npy("{'descr': '<f4', "+order+"'shape': (2,)}", "1234"),
		"negative or too large":            npy("{'descr': '<f4', "+order+"'shape': (2000000000, 2000000000, 2000000000)}", ""),
		`found the NumPy type "|O"`:        npy("{'descr': '|O', "+order+"'shape': ()}", ""),
		"name of a plain type for descr":   npy("{'descr': [('a', '<f4')], "+order+"'shape': ()}", "1234"),
		"expected a tuple for shape":       npy("{'descr': '<f4', "+order+"}", ""),
		"at most 64 sizes":                 npy("{'descr': '|u1', "+order+"'shape': ("+strings.Repeat("1,", 65)+")}", "1"),
		"does not match its length":        damaged,
		"truncated or damaged":             damaged[:len(damaged)-5],
		"expands beyond the limit":         claiming(t, 1<<40),
		"2 bytes cannot hold":              claiming(t, 1<<29),
		"within the 2 bytes left":          append(binary.LittleEndian.AppendUint64(nil, 1<<30), "{}"...),
		`element type such as F32`:         safetensors(`{"a":{"dtype":"X","shape":[],"data_offsets":[0,0]}}`, ""),
		"between offsets 0 and 1, found 0": safetensors(`{"a":{"dtype":"U8","shape":[9],"data_offsets":[0,9]}}`, "1"),
		`"b": expected data between offsets 1`: safetensors(
			`{"a":{"dtype":"U8","shape":[],"data_offsets":[0,1]},"b":{"dtype":"U8","shape":[],"data_offsets":[0,1]}}`, "1"),
	} {
		_, err := tensor.Decode(data)
		assert.ErrorContains(t, err, message)
	}
}

func FuzzDecode(f *testing.F) {
	for _, file := range []string{"fortran_big_endian.npy", "compressed.npz", "weights.safetensors"} {
		data, err := os.ReadFile(filepath.Join("testdata", file))
		require.NoError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		before := bytes.Clone(data)
		members, _ := tensor.Decode(data)
		require.Equal(t, before, data)
		for _, m := range members {
			again, err := tensor.Decode(encoded(t, tensor.NPY, m))
			require.NoError(t, err)
			require.Equal(t, m.Tensor.String(), again[0].As(m.Tensor.DType()).String())
		}
	})
}
