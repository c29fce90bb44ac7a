package campaign

import (
	"bytes"
	"io/fs"

	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/tensor"
)

// A Reader takes files that their content does not identify, so each of its cases starts with a line that names it.
type Reader struct {
	Name string
	// Seeds are sound files.
	Seeds []string
	Read  func(data []byte) ([]*tensor.Tensor, error)
	// IsProtobuf has the files damaged field by field.
	IsProtobuf bool
}

func (r *Reader) tag() string { return "read as " + r.Name + "\n" }

// named returns the reader that a case names, or nil, and the rest of the case.
func (s *damagedSources) named(data []byte) (*Reader, []byte) {
	for i := range s.readers {
		if rest, ok := bytes.CutPrefix(data, []byte(s.readers[i].tag())); ok {
			return &s.readers[i], rest
		}
	}
	return nil, data
}

func tensorsOf(members []tensor.Member, err error) ([]*tensor.Tensor, error) {
	if err != nil {
		return nil, err
	}
	tensors := make([]*tensor.Tensor, len(members))
	for i, m := range members {
		tensors[i] = m.Tensor
	}
	return tensors, nil
}

func safetensors(members ...tensor.Member) []byte {
	var file bytes.Buffer
	_ = tensor.Encode(&file, tensor.Safetensors, members...) // the callers' members are sound
	return file.Bytes()
}

func shardReader() Reader {
	shards := map[string][]byte{
		"1.safetensors": safetensors(tensor.Member{Name: "a.weight", Tensor: tensor.New(tensor.F32, 3)}),
		"2.safetensors": safetensors(tensor.Member{Name: "b.weight", Tensor: tensor.New(tensor.F32, 3)}),
	}
	const seed = `{"metadata": {"total_size": 24}, "weight_map": {"a.weight": "1.safetensors", "b.weight": "2.safetensors"}}`
	return Reader{Name: "shard index", Seeds: []string{seed}, Read: func(index []byte) ([]*tensor.Tensor, error) {
		shards["index.json"] = index
		return tensorsOf(tensor.Read("index.json", func(path string) ([]byte, error) {
			if shards[path] == nil {
				return nil, fs.ErrNotExist
			}
			return shards[path], nil
		}))
	}}
}

const statefulProgram = `var @count: i32 = 0
var @cache: 4x2xf32
public func @main() {
  %count = load variable=@count
  %cache = load variable=@cache
  return %count, %cache
}`

// sessionReader restores a session, and calls it. Its seed has the first release's form, which no checksum guards.
func sessionReader() Reader {
	seed := safetensors(
		tensor.Member{Name: "random", Tensor: tensor.Scalar(uint64(1))},
		tensor.Member{Name: "variable_0_i32", Tensor: tensor.New(tensor.U8, 4)},
		tensor.Member{Name: "variable_1_4x2xf32", Tensor: tensor.New(tensor.U8, 32)})
	return Reader{Name: "saved session", Seeds: []string{string(seed)}, Read: func(saved []byte) ([]*tensor.Tensor, error) {
		p, err := assemble([]byte(statefulProgram), new(harness.Report))
		if err != nil {
			return nil, err
		}
		loaded, err := load(p.artifact)
		if err != nil {
			return nil, err
		}
		defer loaded.Close()
		session := loaded.NewSession()
		if err := session.Restore(saved); err != nil {
			return nil, err
		}
		f, err := session.Func("main")
		if err != nil {
			return nil, err
		}
		return keeping(f, nil)
	}}
}
