// Package filekind tells what a file is from its content, so that the compiler
// can pick an importer and any refusal can say what it was given.
package filekind

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/amber/amber/internal/base/unzip"
)

// Kind is a kind of file. Its text completes "this is ...".
type Kind string

// The kinds that Amber compiles, and its own.
const (
	Artifact     Kind = "an Amber artifact"
	Assembly     Kind = "Amber assembly"
	Text         Kind = "text, such as MLIR source"
	MLIRBytecode Kind = "MLIR bytecode, such as a StableHLO portable artifact"
	JAXExport    Kind = "a serialized jax.export.Exported"
	PT2          Kind = "a torch.export archive (.pt2)"
	ONNX         Kind = "an ONNX model"
)

// The kinds that people bring by mistake.
const (
	Empty          Kind = "an empty file"
	Mangled        Kind = "an Amber artifact that is cut short or was transferred as text"
	LLVMBitcode    Kind = "LLVM bitcode, which shares only the name .bc with Amber's artifacts"
	NPY            Kind = "a NumPy array (.npy), which is data and not a program"
	NPZ            Kind = "NumPy arrays (.npz), which are data and not a program"
	Safetensors    Kind = "a .safetensors file, which is data and not a program"
	ShardIndex     Kind = "the index of a sharded checkpoint, which is data and not a program"
	Flax           Kind = "a Flax checkpoint (.msgpack), which is data and not a program"
	Checkpoint     Kind = "a PyTorch checkpoint or TorchScript file; Amber takes what torch.export.save writes"
	Workbook       Kind = "a spreadsheet's workbook; save the sheet as CSV"
	Zip            Kind = "a zip archive"
	BrokenZip      Kind = "a zip archive, such as a .pt2 or .npz file, that is truncated or damaged"
	Compressed     Kind = "a compressed file; decompress it first"
	UTF16          Kind = "UTF-16 text; save it as UTF-8"
	LFSPointer     Kind = "a Git LFS pointer; fetch the file with git lfs pull"
	HLOText        Kind = "XLA's HLO text; export StableHLO instead"
	HTML           Kind = "a web page (HTML); download the file itself, and not the page that shows it"
	TFLite         Kind = "a TensorFlow Lite model"
	TOSAFlatbuffer Kind = "a TOSA flatbuffer; Amber takes TOSA as MLIR text"
	GGUF           Kind = "a GGUF file of weights"
	Executable     Kind = "an executable"
	Unknown        Kind = "a binary file of an unknown kind"
)

// ArtifactMagic opens every artifact. As in PNG, it is damaged by any transfer that
// clears the high bit or rewrites line ends.
const ArtifactMagic = "\x89AMB\r\n\x1a\n"

const mlirMagic = "ML\xefR"

var magics = []struct {
	offset int
	magic  string
	kind   Kind
}{
	{0, ArtifactMagic, Artifact},
	{0, ArtifactMagic[:4], Mangled},
	{0, "\xef\xbf\xbd" + ArtifactMagic[1:4], Mangled},
	{0, mlirMagic, MLIRBytecode},
	{0, "BC\xc0\xde", LLVMBitcode},
	{0, "\xde\xc0\x17\x0b", LLVMBitcode},
	{0, "\x93NUMPY", NPY},
	{0, "\x1f\x8b", Compressed},
	{0, "\x28\xb5\x2f\xfd", Compressed},
	{0, "\xfd7zXZ", Compressed},
	{0, "\xff\xfe", UTF16},
	{0, "\xfe\xff", UTF16},
	{0, "version https://git-lfs", LFSPointer},
	{0, "HloModule ", HLOText},
	{0, "GGUF", GGUF},
	{0, "\x7fELF", Executable},
	{0, "\x80\x02", Checkpoint},
	{3, "\x00TFL3", TFLite},
	{3, "\x00TOSA", TOSAFlatbuffer},
}

// Of returns the kind of the file that holds data.
func Of(data []byte) Kind {
	if len(data) == 0 {
		return Empty
	}
	if isSafetensors(data) { // first, as the length that opens it can look like any magic
		return Safetensors
	}
	for _, m := range magics {
		if len(data) > m.offset && bytes.HasPrefix(data[m.offset:], []byte(m.magic)) {
			return m.kind
		}
	}
	head := data[:min(len(data), 4096)]
	switch {
	case bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("PK\x05\x06")):
		return ofZip(data)
	case isMessagePackMap(data):
		return Flax
	case opensObject(head) && bytes.Contains(head, []byte(`"weight_map"`)):
		return ShardIndex
	case isONNX(data):
		return ONNX
	case isHTML(head):
		return HTML
	case isText(head):
		return ofText(head)
	case isFlatbuffer(data) && bytes.Contains(data, []byte(mlirMagic)):
		return JAXExport
	}
	return Unknown
}

// IsSource reports whether the compiler takes this kind of file.
func (k Kind) IsSource() bool {
	return k == Assembly || k == Text || k == MLIRBytecode || k == JAXExport || k == PT2 || k == ONNX
}

func ofZip(data []byte) Kind {
	archive, err := unzip.Open(data, 0)
	if err != nil {
		return BrokenZip
	}
	// An end record with more after it may be that of a zip stored within one that is cut short.
	const endRecord = 22
	whole := bytes.HasPrefix(data[max(0, len(data)-endRecord-len(archive.Comment)):], []byte("PK\x05\x06"))
	has := func(suffix string) bool {
		return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return strings.HasSuffix(f.Name, suffix) })
	}
	switch {
	case has("archive_format") || has("serialized_exported_program.json"):
		return PT2
	case has(".npy") || len(archive.File) == 0:
		return NPZ
	case !whole:
		return BrokenZip
	case has("xl/workbook.xml") || has("content.xml"):
		return Workbook
	case has("data.pkl"):
		return Checkpoint
	}
	return Zip
}

func isSafetensors(data []byte) bool {
	return len(data) > 8 && binary.LittleEndian.Uint32(data[4:]) == 0 && opensObject(data[8:])
}

// opensObject reports whether data starts as a JSON object does.
func opensObject(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(data, " \t\r\n"), []byte("{"))
}

// isMessagePackMap reports whether data opens a map whose first key is a string.
func isMessagePackMap(data []byte) bool {
	const fixMap, map16, fixString, string8 = 0x80, 0xde, 0xa0, 0xd9
	key := 1
	if data[0] == map16 {
		key = 3
	} else if data[0]&0xf0 != fixMap {
		return false
	}
	return len(data) > key && (data[key]&0xe0 == fixString || data[key] == string8)
}

// ofText tells assembly by its first declaration. Old MLIR has "func @" too, but other types.
func ofText(head []byte) Kind {
	for line := range strings.Lines(strings.TrimPrefix(string(head), "\ufeff")) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0][0] == ';' {
			continue
		}
		if slices.Contains([]string{"format", "producer", "dialect", "meta", "var", "public", "func"}, words[0]) && !strings.Contains(line, "tensor<") {
			return Assembly
		}
		break
	}
	return Text
}

// isText lets a few stray bytes pass, for the parser to report with their place.
func isText(head []byte) bool {
	odd := 0
	for _, r := range string(head) {
		if r == utf8.RuneError || r < ' ' && r != '\n' && r != '\r' && r != '\t' {
			odd++
		}
	}
	return odd <= len(head)/32
}

// isONNX reports whether data opens with a small ir_version, and then the tag of another field of a model.
func isONNX(data []byte) bool {
	const laterTags = "\x12\x1a\x22\x28\x32\x3a\x42\x72"
	return len(data) > 2 && data[0] == 0x08 && data[1] < 0x80 && strings.IndexByte(laterTags, data[2]) >= 0
}

func isHTML(head []byte) bool {
	text := strings.ToLower(strings.TrimLeft(string(head), "\ufeff \t\r\n"))
	return strings.HasPrefix(text, "<") && (strings.Contains(text, "<!doctype html") || strings.Contains(text, "<html"))
}

// isFlatbuffer reports whether data opens with the offset of a table.
func isFlatbuffer(data []byte) bool {
	if len(data) < 8 {
		return false
	}
	root := binary.LittleEndian.Uint32(data)
	return root >= 4 && root%4 == 0 && uint64(root) < uint64(len(data))
}
