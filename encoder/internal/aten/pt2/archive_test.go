package pt2

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
)

const (
	weightsConfig = "data/weights/model_weights_config.json"
	graphMember   = "models/model.json"
)

func weight(sizes, strides, offset string) string {
	return `{"path_name": "weight_0", "use_pickle": false, "tensor_meta": {"dtype": 7, "layout": 7, "sizes": [{"as_int": ` +
		sizes + `}], "strides": [{"as_int": ` + strides + `}], "storage_offset": {"as_int": ` + offset + `}}}`
}

var members = map[string]string{
	"archive_format":  "pt2",
	"archive_version": "0",
	"byteorder":       "little",
	graphMember: `{"schema_version": {"major": 8, "minor": 15}, "graph_module": {"graph": {"nodes": [{"target": "f", "inputs": [
		{"name": "a", "arg": {"as_floats": [1.5, "-Infinity"]}}, {"name": "b", "arg": {"as_int": 9223372036854775807}},
		{"name": "c", "arg": {"as_optional_tensors": [{"as_none": true}, {"as_tensor": {"name": "x"}}]}},
		{"name": "d", "arg": {"as_sym_ints": [{"as_name": "n"}, {"as_int": 2}]}}, {"name": "e", "arg": {"as_custom_obj": {}}}]}]}}}`,
	weightsConfig:           `{"config": {"whole": ` + weight("4", "1", "0") + `, "odd": ` + weight("2", "2", "1") + `}}`,
	"data/weights/weight_0": strings.Repeat("\x00", 16),
	"data/constants/model_constants_config.json": `{"config": {}}`,
}

// zipped writes the members, with some changed or, if empty, removed.
func zipped(t testing.TB, method uint16, changes map[string]string) []byte {
	all := maps.Clone(members)
	maps.Copy(all, changes)
	var out bytes.Buffer
	z := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name] != "" {
			w, err := z.CreateHeader(&zip.FileHeader{Name: "model/" + name, Method: method})
			require.NoError(t, err)
			_, err = w.Write([]byte(all[name]))
			require.NoError(t, err)
		}
	}
	require.NoError(t, z.Close())
	return out.Bytes()
}

func TestRead(t *testing.T) {
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		archives, err := Read(zipped(t, method, nil))
		require.NoError(t, err)
		a := archives[0]
		assert.Equal(t, &Weight{a.Weights["whole"].Storage, tensor.F32, []int64{2}, []int64{2}, 1, ""}, a.Weights["odd"])
		assert.Same(t, a.Weights["whole"].Storage, a.Weights["odd"].Storage)

		var args []Argument
		for _, input := range a.Program.Module.Graph.Nodes[0].Inputs {
			args = append(args, input.Arg)
		}
		assert.Equal(t, []Argument{
			{Kind: List, List: []Argument{{Kind: Float, Float: 1.5}, {Kind: Float, Float: math.Inf(-1)}}},
			{Kind: Int, Int: math.MaxInt64},
			{Kind: List, List: []Argument{{}, {Kind: Tensor, Text: "x"}}},
			{Kind: List, List: []Argument{{Kind: Symbolic, Text: "n"}, {Kind: Int, Int: 2}}},
			{Kind: Opaque, Text: "custom_obj"},
		}, args)
	}
}

func TestReadRefuses(t *testing.T) {
	only := func(w string) string { return `{"config": {"w": ` + w + `}}` }
	for _, row := range []struct{ member, content, message string }{
		{"serialized_exported_program.json", "{}", "PyTorch 2.7 or earlier, which pickles the weights: export it again with PyTorch 2.9"},
		{"data/weights/model.pt", "pickle", "PyTorch 2.8, which pickles the weights"},
		{"constants.pkl", "pickle", "found a TorchScript archive"},
		{"data.pkl", "pickle", "found a checkpoint from torch.save"},
		{"byteorder", "big", `byteorder: expected "little", found "big"`},
		{graphMember, "", "expected an exported program under models/, found none"},
		{graphMember, `{"schema_version": {"major": 9}}`, "expected schema version 8.x"},
		{graphMember, `{"graph_module": nul}`, `member "models/model.json", offset 21`},
		{graphMember, strings.Repeat("[", 1000), "nested 256 deep"},
		{"data/weights/weight_0", "", `no member "data/weights/weight_0"`},
		{"data/weights/weight_0", strings.Repeat("\x00", minBudget+1), "expands the archive past its limit"},
		{weightsConfig, only(weight("5", "1", "0")), "reach outside its storage of 4 elements"},
		{weightsConfig, only(weight("1", "1", "4")), "reach outside its storage"},
		{weightsConfig, only(weight("3", "9223372036854775807", "0")), "reach outside its storage"},
		{weightsConfig, only(weight("2", "-1", "3")), "expected non-negative sizes"},
		{weightsConfig, only(`{"use_pickle": true}`), "Amber never unpickles"},
	} {
		_, err := Read(zipped(t, zip.Deflate, map[string]string{row.member: row.content}))
		assert.ErrorContains(t, err, row.message)
	}
}

func TestReadChecksTheBytes(t *testing.T) {
	data := zipped(t, zip.Store, nil)
	_, err := Read(data[:len(data)-30])
	assert.ErrorContains(t, err, "damaged or truncated")
	_, err = Read(bytes.Replace(data, []byte("1.5"), []byte("2.5"), 1))
	assert.ErrorIs(t, err, zip.ErrChecksum)
}

// FuzzRead also zips what it is given as members, since a mutated archive mostly fails its checksums.
func FuzzRead(f *testing.F) {
	f.Add(zipped(f, zip.Store, nil), members[graphMember], members[weightsConfig])
	f.Fuzz(func(t *testing.T, archive []byte, graph, config string) {
		for _, data := range [][]byte{archive, zipped(t, zip.Store, map[string]string{graphMember: graph, weightsConfig: config})} {
			archives, err := Read(data)
			if err != nil {
				continue
			}
			for _, w := range archives[0].Weights {
				last := w.Offset
				for axis, size := range w.Sizes {
					last += (size - 1) * w.Strides[axis]
				}
				require.True(t, slices.Contains(w.Sizes, 0) || 0 <= last && last < int64(len(w.Storage.Bytes)/w.DType.Size()))
			}
		}
	})
}

func TestInputPaths(t *testing.T) {
	const leaf = `{"type": null}`
	spec := `[1, {"type": "tuple", "children_spec": [{"type": "tuple", "children_spec": [` + leaf + `]}, {"type": "dict", "children_spec": [
		{"type": "dict", "context": "[\"ids\"]", "children_spec": [{"type": "list", "children_spec": [` + leaf + `]}]}]}]}]`
	signature, err := json.Marshal(CallSignature{InSpec: spec, ArgNames: []string{"args_0", "batch"}})
	require.NoError(t, err)
	var p Program
	require.NoError(t, json.Unmarshal([]byte(`{"graph_module": {"module_call_graph": [{"signature": `+string(signature)+`}]}}`), &p))
	assert.Equal(t, [][]string{{"args_0", "args/0", "flat_args/0"}, {"batch/ids/0", "kwargs/batch/ids/0", "flat_args/1"}}, p.InputPaths())
}

func TestResultNames(t *testing.T) {
	const leaves = `"children_spec": [{"type": null}, {"type": null}]}]`
	for context, want := range map[string][]string{
		`"null"`:                         {"", ""},
		`"[\"a\", 7]"`:                   {"a", ""},
		`"[[\"a\", \"b\"], [\"none\"]]"`: {"a", "b"}, // a dataclass
		`{"dict_context": ["a", "b"]}`:   {"a", "b"},
	} {
		signature, err := json.Marshal(CallSignature{OutSpec: `[1, {"type": "any", "context": ` + context + `, ` + leaves})
		require.NoError(t, err)
		var p Program
		require.NoError(t, json.Unmarshal([]byte(`{"graph_module": {"module_call_graph": [{"signature": `+string(signature)+`}]}}`), &p))
		assert.Equal(t, want, p.ResultNames(), context)
	}
}

func TestBoundsBeyondInt64Saturate(t *testing.T) {
	var arg Argument
	var bounds Range
	require.NoError(t, json.Unmarshal([]byte(`[{"as_int": 110680464442257309672}, {"max_val": 110680464442257309672}]`), &[]any{&arg, &bounds}))
	assert.Equal(t, int64(math.MaxInt64), arg.Int)
	assert.Equal(t, Integer(math.MaxInt64), *bounds.Max)
}
