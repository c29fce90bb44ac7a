package protocol

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
)

func input(fields string) string { return `{"inputs": [{"name": "x", ` + fields + `}]}` }

const mixed = `{"id": "7", "parameters": {"binary_data_output": true, "timeout": 1500, "other": "x"},
	"inputs": [{"name": "a", "datatype": "INT64", "shape": [2, 1], "data": [[9007199254740993], [-1]]},
		{"name": "b", "datatype": "BOOL", "shape": [2], "parameters": {"binary_data_size": 2}}],
	"outputs": [{"name": "y"}, {"name": "z", "parameters": {"binary_data": false}}]}`

func TestParseHTTP(t *testing.T) {
	request, err := ParseHTTP([]byte(mixed+"\x00\x07"), strconv.Itoa(len(mixed)))
	require.NoError(t, err)
	assert.Equal(t, "7", request.ID)
	assert.Equal(t, 1500*time.Microsecond, request.Timeout)
	assert.Equal(t, []int64{1<<53 + 1, -1}, tensor.Data[int64](request.Inputs[0].Value))
	assert.Equal(t, []byte{0, 1}, request.Inputs[1].Value.Bytes())
	assert.Equal(t, []Tensor{{Name: "y", Binary: true}, {Name: "z"}}, request.Outputs)
}

func TestBadHTTPRequestsNameTheCause(t *testing.T) {
	for body, message := range map[string]string{
		`{"inputs": [`:  "not JSON",
		`{"inputs": 3}`: `field "inputs" cannot be a JSON number`,
		`{"outputs": [` + strings.Repeat("{},", MaxTensors) + `{}]}`:                     "at most 1024",
		`{"outputs": [{"parameters": {"classification": 3}}]}`:                           "classification extension",
		input(`"datatype": "BYTES", "shape": [1], "data": ["a"]`):                        `found "BYTES"`,
		input(`"datatype": "FP32", "data": [1]`):                                         "expected a shape",
		input(`"datatype": "FP32", "shape": [-1], "data": [1]`):                          "negative",
		input(`"datatype": "FP32", "shape": [1]`):                                        "either data or",
		input(`"datatype": "FP32", "shape": [3], "data": [1, 2]`):                        "2 values do not make shape [3]",
		input(`"datatype": "FP32", "shape": [1, 2], "data": [[1], [2]]`):                 "nested as [2 1]",
		input(`"datatype": "UINT8", "shape": [1], "data": [256]`):                        `input "x": data: value 0`,
		input(`"datatype": "FP32", "shape": [1], "parameters": {"binary_data_size": 4}`): "0 bytes of the body are left",
	} {
		_, err := ParseHTTP([]byte(body), "")
		assert.ErrorContains(t, err, message)
	}
	_, err := ParseHTTP([]byte("{}more"), "2")
	assert.ErrorContains(t, err, "4 bytes more")
	_, err = ParseHTTP([]byte("{}"), "3")
	assert.ErrorContains(t, err, "the body has 2 bytes")
}

func TestHTTPResponse(t *testing.T) {
	header, binary := (&Response{Model: `"m"`, Version: "2", Outputs: []Tensor{
		{Name: "y", Value: tensor.FromSlice([]float32{0.1, float32(math.Inf(-1))})},
		{Name: "z", Value: tensor.Scalar[uint8](7), Binary: true},
	}}).HTTP()
	assert.JSONEq(t, `{"model_name": "\"m\"", "model_version": "2", "id": "", "outputs": [
		{"name": "y", "datatype": "FP32", "shape": [2], "data": [0.1, "-Infinity"]},
		{"name": "z", "datatype": "UINT8", "shape": [], "parameters": {"binary_data_size": 1}}]}`, string(header))
	assert.Equal(t, [][]byte{{7}}, binary)
}

// typed returns a request with one input of two elements, whose contents are given.
func typed(datatype string, contents message) message {
	return message{}.text(inferModel, "m").bytes(requestInputs, TensorMetadata{"x", datatype, []int{2}}.grpc().bytes(tensorContents, contents))
}

func TestParseGRPC(t *testing.T) {
	const intContents = 2
	for name, data := range map[string]message{
		"packed":     typed("INT8", message{}.sizes(intContents, []int{-128, 127})),
		"one by one": typed("INT8", message{}.number(intContents, math.MaxUint64-127).number(intContents, 127)),
		"raw":        typed("INT8", nil).bytes(requestRaw, []byte{0x80, 0x7f}),
	} {
		request, err := ParseGRPC(data)
		require.NoError(t, err, name)
		assert.Equal(t, "2xi8=[-128, 127]", request.Inputs[0].Value.String(), name)
	}
	for cause, data := range map[string]message{
		"value 1 is out of the range of INT8": typed("INT8", message{}.sizes(intContents, []int{0, 128})),
		"in field 6, found field 2":           typed("FP32", message{}.sizes(intContents, []int{0, 1})),
		"FP16 must be sent in raw":            typed("FP16", message{}.sizes(intContents, []int{0, 1})),
		"found both":                          typed("INT8", message{}.sizes(intContents, []int{0, 1})).bytes(requestRaw, []byte{0, 1}),
		"for each of 1 inputs, found 2":       typed("INT8", nil).bytes(requestRaw, nil).bytes(requestRaw, nil),
		"takes 2 bytes, found 1":              typed("INT8", nil).bytes(requestRaw, []byte{0}),
		"not a valid protocol buffer":         typed("INT8", nil)[:7],
	} {
		_, err := ParseGRPC(data)
		assert.ErrorContains(t, err, cause)
	}
}

// requireSmall checks that a request's tensors take no more than the widest element for each of its bytes.
func requireSmall(t *testing.T, request *Request, err error, size int) {
	if err != nil {
		return
	}
	for _, input := range request.Inputs {
		size -= len(input.Value.Bytes()) / 8
	}
	require.GreaterOrEqual(t, size, 0)
}

func FuzzParseHTTP(f *testing.F) {
	f.Add([]byte(mixed+"\x00\x07"), len(mixed))
	f.Fuzz(func(t *testing.T, body []byte, length int) {
		request, err := ParseHTTP(body, strconv.Itoa(length))
		requireSmall(t, request, err, len(body))
	})
}

func FuzzParseGRPC(f *testing.F) {
	f.Add([]byte(typed("INT64", message{}.sizes(3, []int{-1, 1}))))
	f.Fuzz(func(t *testing.T, data []byte) {
		request, err := ParseGRPC(data)
		requireSmall(t, request, err, len(data))
	})
}
