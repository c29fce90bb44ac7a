// Package protocol reads and writes the messages of the Open Inference Protocol: as JSON, with
// Triton's binary tensor extension, and as protocol buffers. Requests need not be trusted.
package protocol

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/amber/amber/tensor"
)

const (
	// MaxTensors is the most inputs, and the most outputs, that a request may name.
	MaxTensors = 1024
	maxRank    = 64
)

// Request asks for one inference.
type Request struct {
	Model, Version, ID string
	Inputs             []Tensor
	// Outputs is empty if all are wanted. Binary then says how.
	Outputs []Tensor
	Binary  bool
	// Timeout is Triton's parameter of that name, or 0.
	Timeout time.Duration
}

// Response answers a Request.
type Response struct {
	Model, Version, ID string
	Outputs            []Tensor
}

// Tensor is an input or an output. One that a request asks for has no Value yet.
type Tensor struct {
	Name  string
	Value *tensor.Tensor
	// Binary says that, over HTTP, the elements follow the JSON.
	Binary bool
}

// ServerMetadata describes the server.
type ServerMetadata struct {
	Name       string   `json:"name"`
	Version    string   `json:"version"`
	Extensions []string `json:"extensions"`
}

// ModelMetadata describes one version of a model.
type ModelMetadata struct {
	Name       string            `json:"name"`
	Versions   []string          `json:"versions"`
	Platform   string            `json:"platform"`
	Inputs     []TensorMetadata  `json:"inputs"`
	Outputs    []TensorMetadata  `json:"outputs"`
	Properties map[string]string `json:"properties"`
}

// TensorMetadata describes an input or an output. A size that may vary is -1.
type TensorMetadata struct {
	Name     string `json:"name"`
	Datatype string `json:"datatype"`
	Shape    []int  `json:"shape"`
}

type datatype struct {
	name  string
	dtype tensor.DType
	// contentsField is its field of InferTensorContents, or 0. ConfigNumber stands for it in Triton's ModelConfig.
	contentsField, configNumber int
}

var datatypes = []datatype{
	{"BOOL", tensor.Bool, 1, 1},
	{"UINT8", tensor.U8, 4, 2},
	{"UINT16", tensor.U16, 4, 3},
	{"UINT32", tensor.U32, 4, 4},
	{"UINT64", tensor.U64, 5, 5},
	{"INT8", tensor.I8, 2, 6},
	{"INT16", tensor.I16, 2, 7},
	{"INT32", tensor.I32, 2, 8},
	{"INT64", tensor.I64, 3, 9},
	{"FP16", tensor.F16, 0, 10},
	{"FP32", tensor.F32, 6, 11},
	{"FP64", tensor.F64, 7, 12},
	{"BF16", tensor.BF16, 0, 14},
}

// Datatype returns the protocol's name for an element type, or "" if it has none.
func Datatype(dtype tensor.DType) string {
	if i := slices.IndexFunc(datatypes, func(d datatype) bool { return d.dtype == dtype }); i >= 0 {
		return datatypes[i].name
	}
	return ""
}

func datatypeNamed(name string) (datatype, error) {
	if i := slices.IndexFunc(datatypes, func(d datatype) bool { return d.name == name }); i >= 0 {
		return datatypes[i], nil
	}
	return datatype{}, fmt.Errorf("expected a numeric datatype such as FP32 or INT64, found %.40q", name)
}

// shapeOf checks sizes that a request gives.
func shapeOf(sizes []int64) ([]int, error) {
	if len(sizes) > maxRank {
		return nil, errRank
	}
	shape := make([]int, len(sizes))
	for axis, size := range sizes {
		if size < 0 || size > math.MaxInt {
			return nil, fmt.Errorf("shape %v is negative or too large", sizes)
		}
		shape[axis] = int(size)
	}
	return shape, nil
}

var (
	errRank    = fmt.Errorf("expected a shape of at most %d sizes", maxRank)
	errTooMany = fmt.Errorf("expected at most %d inputs, and as many outputs", MaxTensors)
)

// fromRaw returns a tensor over little-endian elements.
func fromRaw(dtype tensor.DType, data []byte, shape []int) (*tensor.Tensor, error) {
	t, err := tensor.FromBytes(dtype, data, shape...)
	if err == nil && dtype == tensor.Bool {
		return t.Convert(dtype) // any byte but 0 is true
	}
	return t, err
}

// fromElements gives a shape to count elements.
func fromElements(dtype tensor.DType, data []byte, shape []int) (*tensor.Tensor, error) {
	t, err := tensor.FromBytes(dtype, data, shape...)
	if err != nil {
		return nil, fmt.Errorf("%d values do not make shape %v", len(data)/dtype.Size(), shape)
	}
	return t, nil
}

func timeoutOf(microseconds uint64) time.Duration {
	return time.Duration(min(microseconds, math.MaxInt64/1000)) * time.Microsecond
}
