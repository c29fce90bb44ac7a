package format_test

import (
	"encoding/hex"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

var update = flag.Bool("update", false, "rewrite the generated parts of SPEC.md, and write missing lock files")

const specPath = "../SPEC.md"

func readText(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// between returns the text after start and before the next end.
func between(t *testing.T, text, start, end string) string {
	_, rest, foundStart := strings.Cut(text, start)
	inside, _, foundEnd := strings.Cut(rest, end)
	require.True(t, foundStart && foundEnd, "no %q ... %q", start, end)
	return inside
}

func TestSpecIsCurrent(t *testing.T) {
	spec := readText(t, specPath)
	for name, want := range map[string]string{"element types": elementTable(), "ops": opTable(), "limits": limitTable()} {
		start, end := "<!-- generated: "+name+" -->\n", "<!-- end -->"
		found := between(t, spec, start, end)
		if *update {
			spec = strings.Replace(spec, start+found+end, start+want+end, 1)
			require.NoError(t, os.WriteFile(specPath, []byte(spec), 0o666))
			continue
		}
		assert.Equal(t, want, found, "run go generate ./format")
	}
}

func TestSpecConstrainsEveryOpAndListsEveryVersion(t *testing.T) {
	spec := readText(t, specPath)
	firstColumn := strings.Join(regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(between(t, spec, "\n## Constraints", "\n## "), -1), "")
	for _, op := range ir.Ops() {
		assert.Equal(t, 1, strings.Count(firstColumn, "`"+op.String()+"`"), "rows for %s", op)
	}
	for _, v := range ir.Versions {
		assert.Contains(t, between(t, spec, "\n## Versions", "\n### "), "\n| "+v.String()+" |")
	}
}

func TestSpecHexDump(t *testing.T) {
	spec := readText(t, specPath)
	module, _, err := encoder.Compile("example", []byte(between(t, spec, "```amber\n", "```")))
	require.NoError(t, err)
	want, err := encoder.Encode(module, encoder.Options{})
	require.NoError(t, err)

	var dumped []byte
	for _, line := range regexp.MustCompile(`(?m)^ *(\d+) ((?: [0-9a-f]{2})+)`).FindAllStringSubmatch(between(t, spec, "```hex\n", "```"), -1) {
		assert.Equal(t, strconv.Itoa(len(dumped)), line[1], "offset")
		dumped, err = hex.AppendDecode(dumped, []byte(strings.ReplaceAll(line[2], " ", "")))
		require.NoError(t, err)
	}
	assert.Equal(t, want, dumped)
	assert.Contains(t, spec, fmt.Sprintf("is these %d bytes", len(want)))
}

// dtypesIn lists the element types of a version.
func dtypesIn(v ir.Version) (dtypes []tensor.DType) {
	for number := range 256 {
		if dtype := tensor.DType(number); dtype.Bits() > 0 && ir.DTypeSince[dtype] <= v {
			dtypes = append(dtypes, dtype)
		}
	}
	return dtypes
}

func since(v ir.Version) string {
	if v <= ir.Version10 {
		return ""
	}
	return " since " + v.String()
}

// signature returns an op's operands, attributes and regions as they are in a version.
func signature(op ir.Op, v ir.Version) string {
	info := op.Info()
	text := info.Name + "(" + strings.ReplaceAll(info.Operands, " ", ", ") + ")"
	var fields []string
	for _, f := range ir.FieldsIn(op.NewAttrs(), v) {
		fields = append(fields, " "+f.Name+": "+kind(f, v)+since(f.Since))
	}
	text += strings.Join(fields, ",")
	if info.Regions != "" {
		text += " {" + strings.ReplaceAll(info.Regions, " ", ", ") + "}"
	}
	return text
}

func kind(f ir.Field, v ir.Version) string {
	enum, isEnum := f.Ptr.(ir.Enum)
	if !isEnum {
		return map[string]string{
			"*int": "int", "*bool": "bool", "*string": "string", "*ir.Extent": "size", "*tensor.DType": "dtype",
			"*[]int": "[int]", "*ir.Sizes": "[size]", "*[]ir.Type": "[type]",
			"**ir.Blob": "constant", "**ir.Func": "function", "**ir.Variable": "variable",
		}[fmt.Sprintf("%T", f.Ptr)]
	}
	var values []string
	for number, name := range enum.Names() {
		f.EnumValue().SetUint(uint64(number))
		first := ir.Version10
		if grown, ok := enum.(ir.GrownEnum); ok {
			first = grown.Since()
		}
		if first <= v {
			values = append(values, fmt.Sprintf("%d=%s%s", number, name, since(first)))
		}
	}
	return "enum<" + strings.Join(values, " ") + ">"
}

func elementTable() string {
	table := "| Number | Type | Bits |\n| --- | --- | --- |\n"
	for _, dtype := range dtypesIn(ir.Current()) {
		table += fmt.Sprintf("| %d | `%s`%s | %d |\n", uint8(dtype), dtype, since(ir.DTypeSince[dtype]), dtype.Bits())
	}
	return table
}

func opTable() string {
	escaper := strings.NewReplacer("|", `\|`, "*", `\*`, "<", "&lt;")
	table := "| Opcode | Op | Effect and tags | Meaning |\n| --- | --- | --- | --- |\n"
	for _, op := range ir.Ops() {
		info := op.Info()
		versions := since(info.Since)
		if info.Until != 0 {
			versions += " until " + info.Until.String()
		}
		traits := strings.Join(append([]string{info.Effect.String()}, info.Tags.Names()...), ", ")
		table += fmt.Sprintf("| %d | `%s`%s | %s | %s |\n", uint16(op), signature(op, ir.Current()), versions, traits, escaper.Replace(info.Doc))
	}
	return table
}

func limitTable() string {
	table := "| What | Limit |\n| --- | --- |\n"
	for _, row := range [][2]any{
		{"sections", wire.MaxSections},
		{"rank", ir.MaxRank},
		{"elements of a tensor, counting sizes of 0 and `?` as 1; any size in an attribute", "2⁵⁶"},
		{"regions nested in a function's body", ir.MaxNesting},
		{"entries in one attribute; keys in one map of metadata; samples; tensors in one list", wire.MaxList},
		{"functions, variables, regions, instructions and registers together; entries in any other list; tensors in all samples", wire.MaxNodes},
		{"entries of all lists in a section, counting those of attributes again at each use", wire.MaxItems},
		{"window of a zstd frame", fmt.Sprintf("%d MiB", wire.MaxWindow>>20)},
		{"a decompressed section", fmt.Sprintf("%d MiB + %d × its stored length", wire.SectionAllowance>>20, wire.MaxRatio)},
		{"the constants in `DATA`, at a byte or more for each element", fmt.Sprintf("%d MiB + %d × the section's length", wire.DataAllowance>>20, wire.MaxRatio)},
	} {
		table += fmt.Sprintf("| %v | %v |\n", row[0], row[1])
	}
	return table
}
