package textfile_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/app/textfile"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func port(dtype tensor.DType, shape ...int) vm.Port {
	return vm.Port{Name: "x", DType: dtype, Shape: shape}
}

var pairs = port(tensor.F32, vm.AnySize, 2)

func literal(t *testing.T, text string) *tensor.Tensor {
	value, err := tensor.Parse(text)
	require.NoError(t, err)
	return value
}

// read returns what the text holds for the port.
func read(text string, p vm.Port) (*tensor.Tensor, error) {
	members, err := textfile.Decode([]byte(text), []vm.Port{p})
	for _, m := range members {
		if m.Name == p.Name || m.Name == "" {
			return m.Read(p)
		}
	}
	return nil, err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"clean":            "1.5,-2\n1234,0.25\n",
		"Windows":          "\ufeffa,b\r\n1.5,-2\r\n1234,0.25",
		"old Mac":          "1.5,-2\r1234,0.25\r",
		"UTF-16 with tabs": "\xff\xfe" + strings.Join(strings.Split("a\tb\n1.5\t-2\n1234\t0.25\n", ""), "\x00") + "\x00",
		"German":           "Gr\xf6\xdfe;b\n1,5;-2\n1.234;0,25\n",
		"French":           "1,5;\u22122\n1\u202f234;0,25\n",
		"formatted":        "\"1.50\", -2.00\n\"1,234.00\",2.5E-01\n",
		"sep line":         "sep=|\n1.5|-2\n1234|0.25\n",
		"titles and gaps":  "Report; 2024, final\n,,,\n,a,b,\n,1.5,-2,\n\n,1234,0.25,\n,,,\n",
		"pandas":           ",0,1\n0,1.5,-2.0\n1,1234.0,0.25\n",
		"R":                "\"\",\"a\",\"b\"\n\"1\",1.5,-2\n\"2\",1234,0.25\n",
		"numpy.savetxt":    "# a and b\n1.5e+00 -2.0e+00\n1.234e+03 2.5e-01\n",
		"coordinates":      "x,y\n1.5,-2\n1234,0.25\n",
		"named columns":    "id,X[1],X[0]\nann;\tlee,-2,1.5\nbob,0.25,1234\n",
		"JSON":             "\ufeff[[1.5, -2],\r\n [1234, 0.25]]\n",
		"JSON object":      `{"note": "a ] \" }", "more": {"y": [NaN]}, "x": [[1.5, -2], [1234, "0.25"]]}`,
	} {
		got, err := read(text, pairs)
		if assert.NoError(t, err, name) {
			assert.Equal(t, literal(t, "2x2xf32=1.5,-2,1234,0.25").String(), got.String(), name)
		}
	}
}

func TestSignatureGivesTheShape(t *testing.T) {
	const open = vm.AnySize
	for _, c := range []struct {
		text  string
		shape []int
		want  string
	}{
		{"7", nil, "i32=7"},
		{"1\n2\n3\n", []int{open}, "3xi32=1,2,3"},
		{"1,2,3\n", []int{open}, "3xi32=1,2,3"},
		{"1\n2\n", []int{open, open}, "2x1xi32=1,2"},
		{"1,2,3,4\n5,6,7,8\n", []int{open, 2, 2, 1}, "2x2x2x1xi32=1,2,3,4,5,6,7,8"},
		{"1,2\n3,4\n", []int{open, 2, 2, 1}, "1x2x2x1xi32=1,2,3,4"},
		{"0,1\n5.0,6.0\n", []int{1, 2}, "1x2xi32=5,6"},
		{"[1, 2]", []int{open, open}, "1x2xi32=1,2"},
		{"[1, 2, 3, 4]", []int{2, 2}, "2x2xi32=1,2,3,4"},
		{`{"x": 7}`, []int{open, 2}, "1x2xi32=7"},
		{"[[1, 2, 3], [4, 5, 6]]", []int{3, 2}, "2x3xi32=1,2,3,4,5,6"}, // for the call to refuse
	} {
		got, err := read(c.text, port(tensor.I32, c.shape...))
		if assert.NoError(t, err, c.text) {
			assert.Equal(t, literal(t, c.want).String(), got.String(), c.text)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for text, message := range map[string]string{
		"a,b\n":                              "expected rows of numbers",
		"1,oops\n3,4\n":                      `line 1, column 2: expected a value of type f32, found "oops"`,
		"#N/A,#DIV/0!\n3,4\n":                `line 1, column 1: expected a value of type f32, found "#N/A"`,
		"id,x[0],x[1]\nann,1,2\nTotal,1,2\n": `line 3: the row "Total" seems to sum up`,
		"1,2\n3,\n":                          "line 2, column 2: expected a value, found none",
		"1,2\n3,50%\n":                       `found "50%"`,
		"1\n\n3\n":                           "line 2: expected a value",
		"1,2,3\n":                            "expected x: ?x2xf32, found a table of 1 by 3",
		"1.234;5\n":                          `"1.234" may have a decimal mark or a thousands separator`,
		"\"1,234\",5\n":                      `"1,234" may have`,
		"1,5;2.5\n":                          "expected a decimal comma",
		"0,1\n0.5,0.25\n":                    "line 1 may be values, or a header",
		"[[1, 2],\n [3]]":                    "line 2: expected lists of equal length",
		"{\"x\":\n\n [[1, null]]}":           `line 3: value 1: expected a value of type f32, found "null"`,
		"{'x': 1}":                           "line 1: expected a name in double quotes",
		`{"x": [[1, 2]]`:                     "expected a comma or a closing brace",
		"[1, 2]\n[3, 4]":                     "line 2: expected the end of the file",
		strings.Repeat(`{"":`, 1e4):          "a name of at most 1024 bytes",
	} {
		_, err := read(text, pairs)
		assert.ErrorContains(t, err, message)
	}
}

func TestWrittenFilesReadBack(t *testing.T) {
	x := literal(t, "2x2xf32=0.1,nan,-inf,1e-30")
	members := []tensor.Member{{Name: "=sum", Tensor: literal(t, "2xi1=true,false")}, {Name: "x", Tensor: x}}
	var asCSV, asJSON bytes.Buffer
	require.NoError(t, textfile.WriteCSV(&asCSV, members))
	require.NoError(t, textfile.WriteJSON(&asJSON, members))
	assert.Equal(t, "'=sum,x[0],x[1]\ntrue,0.1,nan\nfalse,-inf,1e-30\n", asCSV.String())
	assert.True(t, json.Valid(asJSON.Bytes()), asJSON.String())
	for _, text := range []string{asCSV.String(), asJSON.String()} {
		got, err := read(text, pairs)
		require.NoError(t, err)
		assert.Equal(t, x.String(), got.String())
	}
	members[0].Tensor = literal(t, "3xi1=true")
	assert.ErrorContains(t, textfile.WriteCSV(&asCSV, members), `"=sum" has 3 rows and "x" has 2`)
}

func FuzzDecode(f *testing.F) {
	f.Add("title\n;x[0];x[1]\n0;1,5;\"2\"\n")
	f.Add(`{"a": {"b": "c"}, "x": [[1, NaN]]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := read(text, pairs); err == nil && got != nil {
			require.LessOrEqual(t, got.Len(), len(text)+1)
		}
	})
}
