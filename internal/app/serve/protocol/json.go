package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/amber/amber/internal/app/textfile"
	"github.com/amber/amber/tensor"
)

// HeaderLength is the HTTP header that says where the JSON ends and binary tensors begin.
const HeaderLength = "Inference-Header-Content-Length"

// jsonRequest has arrays, since package json skips what does not fit one: a slice would grow with the request.
type jsonRequest struct {
	ID         string `json:"id"`
	Parameters struct {
		Binary  bool   `json:"binary_data_output"`
		Timeout uint64 `json:"timeout"`
	} `json:"parameters"`
	Inputs  [MaxTensors + 1]*jsonTensor `json:"inputs"`
	Outputs [MaxTensors + 1]*jsonTensor `json:"outputs"`
}

type jsonTensor struct {
	Name       string          `json:"name"`
	Datatype   string          `json:"datatype"`
	Shape      json.RawMessage `json:"shape"`
	Data       json.RawMessage `json:"data"`
	Parameters struct {
		Size   *uint64 `json:"binary_data_size"`
		Binary *bool   `json:"binary_data"`
		// These belong to extensions that would otherwise be ignored, giving an answer that was not asked for.
		SharedMemory   string `json:"shared_memory_region"`
		Classification int    `json:"classification"`
	} `json:"parameters"`
}

// ParseHTTP reads the body of a request. HeaderLength is the value of that header, or empty. Inputs may share the body's memory.
func ParseHTTP(body []byte, headerLength string) (*Request, error) {
	length := len(body)
	if headerLength != "" {
		var err error
		if length, err = strconv.Atoi(headerLength); err != nil || length < 0 || length > len(body) {
			return nil, fmt.Errorf("%s is %.20q, but the body has %d bytes", HeaderLength, headerLength, len(body))
		}
	}
	var parsed jsonRequest
	if err := json.Unmarshal(body[:length], &parsed); err != nil {
		return nil, describeJSON(err)
	}
	if parsed.Inputs[MaxTensors] != nil || parsed.Outputs[MaxTensors] != nil {
		return nil, errTooMany
	}
	request := &Request{ID: parsed.ID, Binary: parsed.Parameters.Binary, Timeout: timeoutOf(parsed.Parameters.Timeout)}
	binary := body[length:]
	isAbsent := func(t *jsonTensor) bool { return t == nil }
	for _, input := range slices.DeleteFunc(parsed.Inputs[:], isAbsent) {
		value, err := input.value(&binary)
		if err != nil {
			return nil, fmt.Errorf("input %.80q: %w", input.Name, err)
		}
		request.Inputs = append(request.Inputs, Tensor{Name: input.Name, Value: value})
	}
	if len(binary) > 0 {
		return nil, fmt.Errorf("the body has %d bytes more than its inputs' binary_data_size", len(binary))
	}
	for _, output := range slices.DeleteFunc(parsed.Outputs[:], isAbsent) {
		if output.Parameters.SharedMemory != "" || output.Parameters.Classification != 0 {
			return nil, fmt.Errorf("output %.80q: %w", output.Name, errExtension)
		}
		wanted := Tensor{Name: output.Name, Binary: request.Binary}
		if output.Parameters.Binary != nil {
			wanted.Binary = *output.Parameters.Binary
		}
		request.Outputs = append(request.Outputs, wanted)
	}
	return request, nil
}

var errExtension = errors.New("this server has neither the shared memory nor the classification extension")

// describeJSON leaves out the names of Go's types.
func describeJSON(err error) error {
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("the body is not an inference request: at offset %d, field %q cannot be a JSON %.40s", e.Offset, e.Field, e.Value)
	}
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("the body is not JSON: at offset %d, %w", e.Offset, err)
	}
	return err
}

// value returns an input. If it is binary, it takes its bytes off the front of binary.
func (t *jsonTensor) value(binary *[]byte) (*tensor.Tensor, error) {
	kind, err := datatypeNamed(t.Datatype)
	if err != nil {
		return nil, err
	}
	shape, err := t.shape()
	if err != nil {
		return nil, err
	}
	size := t.Parameters.Size
	switch {
	case t.Parameters.SharedMemory != "":
		return nil, errExtension
	case (size == nil) == (t.Data == nil):
		return nil, errors.New("expected either data or the parameter binary_data_size")
	case size == nil:
		return t.data(kind.dtype, shape)
	case *size > uint64(len(*binary)):
		return nil, fmt.Errorf("binary_data_size is %d, but %d bytes of the body are left", *size, len(*binary))
	}
	data := (*binary)[:*size:*size]
	*binary = (*binary)[*size:]
	return fromRaw(kind.dtype, data, shape)
}

func (t *jsonTensor) shape() ([]int, error) {
	const maxText = 64 * maxRank
	if len(t.Shape) > maxText {
		return nil, errRank
	}
	var sizes []int64
	if json.Unmarshal(t.Shape, &sizes) != nil || sizes == nil {
		return nil, fmt.Errorf("expected a shape that is a list of sizes, found %.60q", t.Shape)
	}
	return shapeOf(sizes)
}

// data takes one flat list, or nested lists of the very shape.
func (t *jsonTensor) data(dtype tensor.DType, shape []int) (*tensor.Tensor, error) {
	values, err := tensor.ParseValues(dtype, string(t.Data))
	if err != nil {
		return nil, fmt.Errorf("data: %w", err)
	}
	if len(values.Shape()) > 1 && !slices.Equal(values.Shape(), shape) {
		return nil, fmt.Errorf("the shape is %v, but the data is nested as %v", shape, values.Shape())
	}
	return fromElements(dtype, values.Bytes(), shape)
}

// HTTP returns the body of the response: JSON, and then the bytes of each binary output.
func (r *Response) HTTP() (header []byte, binary [][]byte) {
	header = fmt.Appendf(nil, `{"model_name":%s,"model_version":%s,"id":%s,"outputs":[`, marshal(r.Model), marshal(r.Version), marshal(r.ID))
	for i, output := range r.Outputs {
		if i > 0 {
			header = append(header, ',')
		}
		t := output.Value
		shape := append([]int{}, t.Shape()...)
		header = fmt.Appendf(header, `{"name":%s,"datatype":%q,"shape":%s,`, marshal(output.Name), Datatype(t.DType()), marshal(shape))
		if output.Binary {
			header = fmt.Appendf(header, `"parameters":{"binary_data_size":%d}}`, len(t.Bytes()))
			binary = append(binary, t.Bytes())
			continue
		}
		header = append(header, `"data":[`...)
		for j := range t.Len() {
			if j > 0 {
				header = append(header, ',')
			}
			header = textfile.AppendJSON(header, t, j)
		}
		header = append(header, "]}"...)
	}
	return append(header, "]}\n"...), binary
}

func marshal[T string | []int](value T) []byte {
	text, _ := json.Marshal(value) // cannot fail for these types
	return text
}

// ConfigJSON returns what marshals as Triton's ModelConfig, which its load generator asks for.
func (m *ModelMetadata) ConfigJSON() any {
	describe := func(tensors []TensorMetadata) []any {
		list := []any{}
		for _, t := range tensors {
			list = append(list, map[string]any{"name": t.Name, "data_type": "TYPE_" + t.Datatype, "dims": t.Shape})
		}
		return list
	}
	// A size of 0 says that the shapes include the batch.
	return map[string]any{"name": m.Name, "platform": m.Platform, "max_batch_size": 0, "input": describe(m.Inputs), "output": describe(m.Outputs)}
}
