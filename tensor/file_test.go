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

// The files in testdata come from NumPy, Flax and the safetensors package: see make.py there.
func TestReadsFilesAsOthersSaveThem(t *testing.T) {
	for file, want := range map[string]map[string]string{
		"fortran_big_endian.npy": {"": "2x3x2xi16=0,1,2,3,4,5,6,7,8,9,10,11"},
		"compressed.npz": {
			"arr_0": "f64=2.5", "complex": "2xc64=1+2i,-3i", "empty": "0x3xu8=", "größe": "2xi1=true,false", "half": "f16=0.1",
			"bf16": "2xbf16=1.5,-2", "i4": "3xi4=-8,-1,7", "f8": "2xf8E5M2=0.5,-inf",
		},
		"notes.npz": {"w": "2xf32=1,2"},
		"flax.msgpack": {
			"params/Dense_0/bias": "2xbf16=1.5,-2", "params/Dense_0/kernel": "2x3xf32=0,1,2,3,4,5", "scale": "f32=0.5",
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

func TestNarrowTypesAreNotReinterpreted(t *testing.T) {
	for _, c := range []struct {
		descr, elements string
		as              tensor.DType
		want            string
	}{
		{"<V2", "\xc0\x3f", tensor.F16, "bf16=1.5"},
		{"<V2", "\xc0\x3f", tensor.U16, "bf16=1.5"},
		{"<f1", "\x3c", tensor.F8E4M3FN, "f8E5M2=1"},
		{"|V1", "\x38", tensor.F8E4M3FN, "f8E4M3FN=1"},
		{"|V1", "\x0f", tensor.I4, "i4=-1"},
		{"|V1", "\x38", tensor.I4, "opaque=[]"},
		{"|V1", "\x0f", tensor.I8, "opaque=[]"},
		{"|V1", "\x0f", tensor.U8, "opaque=[]"},
		{"|V1", "\x01", tensor.Bool, "opaque=[]"},
		{"|u1", "\x38", tensor.F8E4M3FN, "u8=56"},
	} {
		members, err := tensor.Decode(npy("{'descr': '"+c.descr+"', 'fortran_order': False, 'shape': ()}", c.elements))
		require.NoError(t, err)
		assert.Equal(t, c.want, members[0].As(c.as).String())
	}
	own, err := tensor.Decode(encoded(t, tensor.NPY, tensor.Member{Tensor: literal(t, "i4=3")}))
	require.NoError(t, err)
	assert.Equal(t, "i4=3", own[0].As(tensor.F8E4M3FN).String())
}

func TestSafetensorsHeaderMayStartWithSpaces(t *testing.T) {
	members, err := tensor.Decode(safetensors(" \n "+`{"a":{"dtype":"U8","shape":[],"data_offsets":[0,1]}}`, "\x07"))
	require.NoError(t, err)
	assert.Equal(t, "u8=7", members[0].Tensor.String())
}

func TestShards(t *testing.T) {
	t.Chdir(t.TempDir())
	a, b := tensor.Member{Name: "a", Tensor: literal(t, "1xi32=1")}, tensor.Member{Name: "b", Tensor: literal(t, "1xi32=2")}
	require.NoError(t, tensor.WriteFile("1.safetensors", a))
	require.NoError(t, tensor.WriteFile("2.safetensors", b))
	read := func(entries string) ([]tensor.Member, error) {
		require.NoError(t, os.WriteFile("index.json", []byte(`{"metadata": {}, "weight_map": {`+entries+`}}`), 0o666))
		return tensor.ReadFile("index.json")
	}
	members, err := read(`"b": "2.safetensors", "a": "1.safetensors"`)
	require.NoError(t, err)
	assert.Equal(t, []tensor.Member{a, b}, members)
	_, err = read(`"b": "1.safetensors"`)
	assert.ErrorContains(t, err, `puts "b" in shard "1.safetensors", which does not hold it`)
	_, err = read(`"b": "3.safetensors"`)
	assert.ErrorIs(t, err, os.ErrNotExist)
	_, err = read(`"b": "../2.safetensors"`)
	assert.ErrorContains(t, err, "within the index's folder")
}

func TestWriteFileLeavesNothingOnFailure(t *testing.T) {
	dir := t.TempDir()
	one := tensor.Member{Name: "a", Tensor: tensor.Scalar(true)}
	assert.ErrorContains(t, tensor.WriteFile(filepath.Join(dir, "x.npz"), one, one), `two tensors are named "a"`)
	assert.ErrorContains(t, tensor.WriteFile(filepath.Join(dir, "x.npy")), "holds one tensor, and there are 0")
	assert.ErrorContains(t, tensor.WriteFile(filepath.Join(dir, "x.txt"), one), "expected the extension")
	reserved := tensor.Member{Name: "__metadata__", Tensor: one.Tensor}
	assert.ErrorContains(t, tensor.WriteFile(filepath.Join(dir, "x.safetensors"), reserved), "keeps that name")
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
		"found an empty file":                nil,
		"found text":                         []byte("1,2,3\n"),
		"the file is truncated":              []byte("\x81\xa1a\xdb\xff\xff\xff\xf0"),
		"beyond the limit of 1024":           bytes.Repeat([]byte("\x81\xa1a"), 10000),
		"takes 8 bytes, found 4":             npy("{'descr': '<f4', "+order+"'shape': (2,)}", "1234"),
		"negative or too large":              npy("{'descr': '<f4', "+order+"'shape': (2000000000, 2000000000, 2000000000)}", ""),
		`found the NumPy type "|O"`:          npy("{'descr': '|O', "+order+"'shape': ()}", ""),
		"found one of records":               npy("{'descr': [('a', '<f4')], "+order+"'shape': ()}", "1234"),
		"expected a tuple for shape":         npy("{'descr': '<f4', "+order+"}", ""),
		"at most 64 sizes":                   npy("{'descr': '|u1', "+order+"'shape': ("+strings.Repeat("1,", 65)+")}", "1"),
		"is damaged: zip: checksum error":    damaged,
		"truncated or damaged":               damaged[:len(damaged)-5],
		"expands the archive past its limit": claiming(t, 1<<40),
		"2 bytes cannot hold":                claiming(t, 1<<29),
		"within the 2 bytes left":            append(binary.LittleEndian.AppendUint64(nil, 1<<30), "{}"...),
		`element type such as F32`:           safetensors(`{"a":{"dtype":"X","shape":[],"data_offsets":[0,0]}}`, ""),
		"between offsets 0 and 1, found 0":   safetensors(`{"a":{"dtype":"U8","shape":[9],"data_offsets":[0,9]}}`, "1"),
		`"b": expected data between offsets 1`: safetensors(
			`{"a":{"dtype":"U8","shape":[],"data_offsets":[0,1]},"b":{"dtype":"U8","shape":[],"data_offsets":[0,1]}}`, "1"),
	} {
		_, err := tensor.Decode(data)
		assert.ErrorContains(t, err, message)
	}
}

func FuzzDecode(f *testing.F) {
	for _, file := range []string{"fortran_big_endian.npy", "compressed.npz", "weights.safetensors", "flax.msgpack"} {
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
			require.Equal(t, m.Tensor.String(), again[0].Tensor.String())
		}
	})
}
