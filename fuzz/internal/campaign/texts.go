package campaign

import (
	"bytes"
	"io/fs"

	"github.com/amber/amber/tensor"
)

// A textReader takes text that nothing in it identifies, so its cases start with a line that names it.
type textReader struct {
	name  string
	seeds []string
	read  func(text []byte) ([]*tensor.Tensor, error)
}

func (r *textReader) tag() string { return "read as " + r.name + "\n" }

// textReaderOf returns the reader that a case names, or nil, and the rest of the case.
func textReaderOf(data []byte) (*textReader, []byte) {
	for _, r := range textReaders {
		if text, ok := bytes.CutPrefix(data, []byte(r.tag())); ok {
			return r, text
		}
	}
	return nil, data
}

var textReaders = []*textReader{
	{"JSON", []string{
		`[[1, 2, 3], [4, 5, 6]]`, `[[[0.5], [-1e-3]], [["NaN"], ["-inf"]]]`, `[true, false]`, `[[], []]`, `7`, `1,2`, `["1+2i"]`,
	}, readValues},
	{"shard index", []string{
		`{"metadata": {"total_size": 24}, "weight_map": {"a.weight": "1.safetensors", "b.weight": "2.safetensors"}}`,
	}, readShardIndex},
}

// readValues tries every element type, and returns what it could read.
func readValues(text []byte) (tensors []*tensor.Tensor, err error) {
	for dtype := tensor.Bool; dtype.Bits() > 0 && !isInternal(err); dtype++ {
		var t *tensor.Tensor
		if t, err = tensor.ParseValues(dtype, string(text)); err == nil {
			tensors = append(tensors, t)
		}
	}
	if len(tensors) > 0 && !isInternal(err) {
		return tensors, nil
	}
	return nil, err
}

func readShardIndex(index []byte) ([]*tensor.Tensor, error) {
	shards := map[string]string{"1.safetensors": "a.weight", "2.safetensors": "b.weight"}
	return tensorsOf(tensor.Read("index.json", func(path string) ([]byte, error) {
		if path == "index.json" {
			return index, nil
		}
		if shards[path] == "" {
			return nil, fs.ErrNotExist
		}
		var file bytes.Buffer
		err := tensor.Encode(&file, tensor.Safetensors, tensor.Member{Name: shards[path], Tensor: tensor.New(tensor.F32, 3)})
		return file.Bytes(), err
	}))
}

func tensorsOf(members []tensor.Member, err error) ([]*tensor.Tensor, error) {
	tensors := make([]*tensor.Tensor, len(members))
	for i, m := range members {
		tensors[i] = m.Tensor
	}
	return tensors, err
}
