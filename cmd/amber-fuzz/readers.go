package main

import (
	"bytes"
	"errors"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/amber/amber/fuzz"
	"github.com/amber/amber/internal/app/serve/protocol"
	"github.com/amber/amber/internal/app/textfile"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// readers are those that only the commands have, and that package fuzz therefore cannot import.
var readers = []fuzz.Reader{
	{Name: "CSV", Read: readText, Seeds: []string{
		"1.5,-2\n1234,0.25\n",
		"\ufeffa,b\r\n1,5\r\n\"1,234.00\",2.5E-01\r\n",
		"sep=;\nReport; 2024\n;;\n1,5;\u22122\n1.234;0,25\n",
		"id,x[1],x[0],ids,flag\nann,-2,1.5,7,true\nbob,0.25,1234,8,false\n",
		"# a and b\n1.5e+00 -2.0e+00\nnan inf\n",
		",0,1\n0,1.5,-2.0\n1,1234.0,0.25\n",
		"\xff\xfe1\x00\t\x002\x00\n\x00",
	}},
	{Name: "JSON", Read: readText, Seeds: []string{
		`[[1.5, -2], [1234, 0.25]]`,
		`[[[0.5], [-1e-3]], [["NaN"], ["-inf"]]]`,
		`{"note": "a ] \" }", "more": {"y": [NaN]}, "x": [[1, 2]], "ids": [1, 2, 3], "flag": true}`,
		`[[], []]`,
		`["1+2i"]`,
	}},
	{Name: "HTTP request", Read: readHTTP, Seeds: []string{
		`{"id": "7", "inputs": [{"name": "x", "datatype": "FP32", "shape": [2, 1], "data": [[0.5], [-1]]}], "outputs": [{"name": "y"}]}`,
		`{"parameters": {"timeout": 1500}, "inputs": [{"name": "n", "datatype": "INT64", "shape": [3], "data": [1, 2, 3]},` +
			`{"name": "b", "datatype": "BF16", "shape": [2], "parameters": {"binary_data_size": 4}}]}` + "ABCD",
	}},
	{Name: "gRPC request", Read: readGRPC, IsProtobuf: true, Seeds: []string{
		field(1, "model") + field(3, "id") + field(5, field(1, "x")+field(2, "INT32")+field(3, "\x02\x01")+field(5, field(2, "\x07\x09"))),
		field(5, field(1, "x")+field(2, "FP32")+field(3, "\x01")+field(5, field(6, "\x00\x00\x80\x3f"))) + field(6, field(1, "y")),
		field(4, field(1, "timeout")+field(2, "\x10\x64")) + field(5, field(1, "x")+field(2, "BOOL")+field(3, "\x02")) + field(7, "\x00\x01"),
	}},
}

var ports = []vm.Port{
	{Name: "x", DType: tensor.F32, Shape: []int{vm.AnySize, 2}},
	{Name: "ids", DType: tensor.I4, Shape: []int{vm.AnySize}},
	{Name: "flag", DType: tensor.Bool},
	{Name: "image", DType: tensor.BF16, Shape: []int{vm.AnySize, 2, vm.AnySize}},
	{Name: "z", DType: tensor.C64, Shape: []int{1}},
}

// readText reads each array of a file for each port. It returns what fitted, and why the rest did not.
func readText(data []byte) (tensors []*tensor.Tensor, err error) {
	members, err := textfile.Decode(data, ports)
	for _, m := range members {
		for _, port := range ports {
			t, refusal := m.Read(port)
			if err = errors.Join(err, refusal); refusal == nil {
				tensors = append(tensors, t)
			}
		}
	}
	return tensors, err
}

// field returns a field of a protocol buffer that holds bytes or a message.
func field(number protowire.Number, content string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), content))
}

// readHTTP takes what follows the last brace for the binary part of the body.
func readHTTP(body []byte) ([]*tensor.Tensor, error) {
	return inputsOf(protocol.ParseHTTP(body, strconv.Itoa(bytes.LastIndexByte(body, '}')+1)))
}

func readGRPC(message []byte) ([]*tensor.Tensor, error) { return inputsOf(protocol.ParseGRPC(message)) }

func inputsOf(request *protocol.Request, err error) (tensors []*tensor.Tensor, _ error) {
	if err != nil {
		return nil, err
	}
	for _, input := range request.Inputs {
		tensors = append(tensors, input.Value)
	}
	return tensors, nil
}
