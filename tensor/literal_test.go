package tensor_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
)

func TestLiteralsPrintAsTheyAreRead(t *testing.T) {
	for text, want := range map[string]string{
		"i32=7":                    "i32=7",
		"2x2xf32=1,2.5,-0,1e-9":    "2x2xf32=\n[[1, 2.5],\n [-0, 1e-09]]",
		"1x3xf64=[[nan inf -inf]]": "1x3xf64=[[nan, inf, -inf]]",
		"3xbool=1":                 "3xi1=[true, true, true]",
		"2xc128=1-2j,3":            "2xc128=[1-2i, 3+0i]",
		"3xbf16=3.14159,256,0.1":   "3xbf16=[3.14, 256, 0.1]",
		"u64=18446744073709551615": "u64=18446744073709551615",
		"2xi4=-8,7":                "2xi4=[-8, 7]",
		"0x2xf32=":                 "0x2xf32=[]",
		"2000xu8=1":                "2000xu8=[1, 1, 1, ..., 1, 1, 1]",
		"2x2xi32=[1 2][3.0 4e1]":   "2x2xi32=\n[[1, 2],\n [3, 40]]",
		"1x2xi32=[1, 2]":           "1x2xi32=[[1, 2]]",
		"1x1x2000xf8E4M3FN=0.0625": "1x1x2000xf8E4M3FN=[[[0.0625, 0.0625, 0.0625, ..., 0.0625, 0.0625, 0.0625]]]",
	} {
		assert.Equal(t, want, literal(t, text).String())
	}
}

func TestManyShortAxesAreAbridgedToo(t *testing.T) {
	printed := literal(t, strings.Repeat("2x", 20)+"u8=7").String()
	assert.Equal(t, 1000, strings.Count(printed, "7"))
}

func TestEveryNarrowFloatPrintsExactly(t *testing.T) {
	for dtype := tensor.F4E2M1FN; dtype <= tensor.F16; dtype++ {
		for bits := 0; bits < 1<<dtype.Bits(); bits += 1 + dtype.Bits()/16*6 {
			value, err := tensor.FromBytes(dtype, binary.LittleEndian.AppendUint16(nil, uint16(bits))[:dtype.Size()])
			require.NoError(t, err)
			if text := value.String(); !strings.HasSuffix(text, "nan") {
				require.Equal(t, value.Bytes(), literal(t, text).Bytes(), text)
			}
		}
	}
}

func TestBadLiterals(t *testing.T) {
	for text, message := range map[string]string{
		"1,2":                         "expected a literal such as",
		"2xf33=1,2":                   `unknown element type "f33"`,
		"-1xf32=1":                    "expected up to 64 sizes",
		"3xf32=1,2":                   "expected 3 values for 3xf32, found 2",
		"2xi8=1,128":                  `value 1: expected a value of type i8, found "128"`,
		"2x3xf32=[[1,2],[3,4],[5,6]]": "found brackets that make 3x2xf32",
		"2x3xf32=[[1,2,3,4],[5,6]]":   "found one of 2 after one of 4",
		"3xf32=[1,[2],3]":             "expected a value, found a list",
		"3xf32=[[1],2,3]":             `expected a list, found "2"`,
		"3xf32=[1]":                   "expected 3 values for 3xf32, found 1",
		"2xf32=[1,2":                  "brackets do not match",
		"2xf32=,2":                    "a value on each side",
		"2xf32=1,":                    "a value on each side",
		"f4E2M1FN=100":                "expected a value of type f4E2M1FN",
		"u4=-1":                       "expected a value of type u4",
		"i32=1.5":                     "expected a value of type i32",
		"f16=1e6":                     "expected a value of type f16",
		"f4E2M1FN=nan":                "expected a value of type f4E2M1FN",
		"100000x100000xf32=0":         "beyond the limit",
	} {
		_, err := tensor.Parse(text)
		assert.ErrorContains(t, err, message)
	}
}

func TestBracketsGiveTheShape(t *testing.T) {
	for text, want := range map[string]string{
		"7": "f32=7", "[7]": "1xf32=[7]", "1,2": "2xf32=[1, 2]", "[]": "0xf32=[]", "[[], []]": "2x0xf32=[]",
		`[["NaN", -Infinity]]`: "1x2xf32=[[nan, -inf]]",
	} {
		value, err := tensor.ParseValues(tensor.F32, text)
		require.NoError(t, err)
		assert.Equal(t, want, value.String())
	}
}

func TestConvert(t *testing.T) {
	for from, to := range map[string]string{
		"3xbf16=1.5,-2,inf":        "3xf32=1.5,-2,inf",
		"2xf32=1.00390625,1.01172": "2xbf16=1,1.015625",
		"5xf32=nan,-1.9,2.9,99,-9": "5xi4=0,-1,2,7,-8",
		"3xf64=-1,1e30,1e19":       "3xu64=0,18446744073709551615,10000000000000000000",
		"3xi32=-1,256,9":           "3xu8=255,0,9",
		"2xi4=-8,7":                "2xf16=-8,7",
		"i64=-1152921573326323713": "f32=-1152921642045800448", // just past a tie, which a float64 would lose
		"3xc64=0,2i,1":             "3xi1=0,1,1",
		"c64=1+2i":                 "c128=1+2i",
		"c128=1+2i":                "f32=1",
		"2xi1=1,0":                 "2xc64=1,0",
	} {
		want := literal(t, to)
		got, err := literal(t, from).Convert(want.DType())
		require.NoError(t, err)
		assert.Equal(t, want.Bytes(), got.Bytes(), from)
	}
	assert.Equal(t, []float32{1.5, -2}, tensor.Values[float32](literal(t, "2xbf16=1.5,-2")))
	_, err := literal(t, "f32=1").Convert(200)
	assert.ErrorContains(t, err, "not an element type")
}

func FuzzParse(f *testing.F) {
	f.Add("2x2xf32=1,2,3,4")
	f.Add("2xc64=1+nani,-inf")
	f.Fuzz(func(t *testing.T, text string) {
		if value, err := tensor.Parse(text); err == nil && value.Len() <= 1000 {
			require.Equal(t, value.String(), literal(t, value.String()).String())
		}
	})
}
