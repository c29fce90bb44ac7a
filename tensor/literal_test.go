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
		"i32=7":                          "i32=7",
		"2x2xf32=1,2.5,-0,1e-9":          "2x2xf32=\n[[1, 2.5],\n [-0, 1e-09]]",
		"1x3xf64=[[nan inf -inf]]":       "1x3xf64=[[nan, inf, -inf]]",
		"3xbool=1":                       "3xi1=[true, true, true]",
		"2xc128=1-2j,3":                  "2xc128=[1-2i, 3+0i]",
		"3xbf16=3.14159,256,0.1":         "3xbf16=[3.14, 256, 0.1]",
		"u64=18446744073709551615":       "u64=18446744073709551615",
		"2xi4=-8,7":                      "2xi4=[-8, 7]",
		"0x2xf32=":                       "0x2xf32=[]",
		"2000xu8=1":                      "2000xu8=[1, 1, 1, ..., 1, 1, 1]",
		"1x1x2000xf8E4M3FN=[[[0.0625]]]": "1x1x2000xf8E4M3FN=[[[0.0625, 0.0625, 0.0625, ..., 0.0625, 0.0625, 0.0625]]]",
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
		"1,2":                 "expected a literal such as",
		"2xf33=1,2":           `unknown element type "f33"`,
		"-1xf32=1":            "expected up to 64 sizes",
		"3xf32=1,2":           "expected 3 values for 3xf32, found 2",
		"2xi8=1,128":          `value 1: expected a value of type i8, found "128"`,
		"u4=-1":               "expected a value of type u4",
		"i32=1.5":             "expected a value of type i32",
		"f16=1e6":             "expected a value of type f16",
		"f4E2M1FN=nan":        "expected a value of type f4E2M1FN",
		"100000x100000xf32=0": "beyond the limit",
	} {
		_, err := tensor.Parse(text)
		assert.ErrorContains(t, err, message)
	}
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
