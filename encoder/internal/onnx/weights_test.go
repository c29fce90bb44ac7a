package onnx_test

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/tensor"
)

func TestEachWayOfStoringElements(t *testing.T) {
	for want, stored := range map[string]fields{
		"2xf32=1,2":           message(4, parse("2xf32=1,2").Bytes()),
		"2xf64=1,2":           slices.Concat(message(10, parse("f64=1").Bytes()), message(10, parse("f64=2").Bytes())),
		"2xi64=-1,300":        number(7, -1, 300),
		"2xi16=-1,300":        number(5, -1, 300),
		"2xu32=7,300":         number(11, 7, 300),
		"2xf16=1,-2":          number(5, 0x3c00, 0xc000),
		"3xi1=1,0,1":          message(9, []byte{1, 0, 255}),
		"3xi4=-1,2,-8":        message(9, []byte{0x2f, 0x08}),
		"3xu4=15,2,8":         number(5, 0x2f, 0x08),
		"5xi2=0,1,-2,-1,1":    message(9, []byte{0b11100100, 0b01}),
		"2xf4E2M1FN=0.5,-6":   message(9, []byte{0xf1}),
		"2xf6E2M3FN=1,-1":     message(9, []byte{0x08, 0x0a}),
		"2xf6E3M2FN=0.25,-28": number(5, 0x04, 0x3f),
	} {
		x := parse(want)
		source := model(25, message(5, tensorHead("w", x.DType(), x.Shape()...), stored), outputs("w"))
		expect(t, load(t, compile(t, nil, source)), "", want)
	}
}

func TestSparseInitializers(t *testing.T) {
	for _, indices := range []string{"2xi64=1,2", "2x2xi64=0,1,1,0"} {
		sparse := message(15, message(1, tensorFields("w", "2xf32=5,7")), message(2, tensorFields("", indices)),
			number(3, 2, 2))
		expect(t, load(t, compile(t, nil, model(13, sparse, outputs("w")))), "", "2x2xf32=0,5,7,0")
	}
}

func TestInitializersKeepTheirNamesAndTypes(t *testing.T) {
	module := compile(t, nil, model(13, input("x", tensor.F32, "n 2"), input("bias", tensor.F32, "2"),
		initializer("levels", "2x2xi8=1,2,3,4"), initializer("scale", "f32=0.5"), initializer("bias",
			"2xf32=1,2"), initializer("shape", "1xi64=-1"),
		nodes("w = DequantizeLinear levels scale", "p = MatMul x w", "q = Add p bias",
			"y = Reshape q shape"), outputs("y")))
	types := map[string]string{}
	for in := range bridge.IR(module).Func("main").Body.All() {
		if in.Weight != nil && !in.Weight.Folded {
			types[in.Weight.Names[0]] = in.Results[0].String()
		}
	}
	assert.Equal(t, map[string]string{"levels": "2x2xi8", "scale": "f32", "bias": "2xf32"}, types)
	expect(t, load(t, module), "1x2xf32=1,1", "2xf32=3,5")
}

func withExternalData(entries ...string) []byte {
	stored := slices.Concat(tensorHead("w", tensor.F32, 2), number(14, 1))
	for entry := range slices.Chunk(entries, 2) {
		stored = append(stored, message(13, text(1, entry[0]), text(2, entry[1]))...)
	}
	return model(13, message(5, stored), outputs("w"))
}

// mappedFolder gives whole files, as the commands' folders do.
type mappedFolder struct{ fstest.MapFS }

func (f mappedFolder) Map(name string) ([]byte, error) { return f.MapFS[name].Data, nil }

func TestExternalData(t *testing.T) {
	folder := fstest.MapFS{
		"data/w.bin": {Data: append([]byte{0}, parse("2xf32=1,2").Bytes()...)},
		"pointer":    {Data: []byte("version https://git-lfs.github.com/spec/v1\n")},
	}
	source := withExternalData("location", `./data\w.bin`, "offset", "1", "length", "8")
	expect(t, load(t, compile(t, folder, source)), "", "2xf32=1,2")
	expect(t, load(t, compile(t, mappedFolder{folder}, source)), "", "2xf32=1,2")

	for _, row := range [][]string{
		{"must lie inside the model's folder", "location", "../w.bin"},
		{"must lie inside the model's folder", "location", "/data/w.bin"},
		{"must lie inside the model's folder", "location", `C:\w.bin`},
		{`the weights file "gone.bin" is missing`, "location", "gone.bin"},
		{"is not a regular file", "location", "data"},
		{"is a Git LFS pointer", "location", "pointer"},
		{"is cut short", "location", "data/w.bin", "offset", "5000000000"},
		{"a count of bytes", "location", "data/w.bin", "offset", "-1"},
		{"expected 8 bytes", "location", "data/w.bin", "length", "4"},
	} {
		_, _, err := encoder.CompileFS(folder, "m.onnx", withExternalData(row[1:]...))
		assert.ErrorContains(t, err, row[0])
	}
	_, _, err := encoder.Compile("m.onnx", withExternalData("location", "w.bin"))
	assert.ErrorContains(t, err, "not read from a folder")
}
