package protocol

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/amber/amber/tensor"
)

// Service is the name of the gRPC service.
const Service = "inference.GRPCInferenceService"

// The numbers of fields, by message.
const (
	// ModelInferRequest and ModelInferResponse. The requests for metadata and readiness have the first two.
	inferModel, inferVersion, inferID, inferParameters = 1, 2, 3, 4
	requestInputs, requestOutputs, requestRaw          = 5, 6, 7
	responseOutputs, responseRaw                       = 5, 6
	// Input and output tensors, and their metadata.
	tensorName, tensorDatatype, tensorShape, tensorContents = 1, 2, 3, 5
	requestedParameters                                     = 2
	// An entry of any map.
	entryKey, entryValue = 1, 2
	// ServerMetadataResponse and ModelMetadataResponse.
	serverName, serverVersion, serverExtensions = 1, 2, 3
	modelName, modelVersions, modelPlatform     = 1, 2, 3
	modelInputs, modelOutputs, modelProperties  = 4, 5, 6
	// Triton's ModelConfigResponse, its ModelConfig, and the inputs and outputs there.
	responseConfig                                          = 1
	configName, configPlatform, configInputs, configOutputs = 1, 2, 5, 6
	configInputDims, configOutputDims                       = 4, 3
)

// ParseModelName reads a request that names only a model and its version.
func ParseModelName(request []byte) (model, version string, err error) {
	err = eachField(request, func(f field) error {
		switch f.id {
		case inferModel:
			model = string(f.bytes)
		case inferVersion:
			version = string(f.bytes)
		}
		return nil
	})
	return model, version, err
}

// ParseGRPC reads a ModelInferRequest. Inputs may share its memory.
func ParseGRPC(data []byte) (*Request, error) {
	request := new(Request)
	var inputs, raws [][]byte
	err := eachField(data, func(f field) (err error) {
		switch f.id {
		case inferModel:
			request.Model = string(f.bytes)
		case inferVersion:
			request.Version = string(f.bytes)
		case inferID:
			request.ID = string(f.bytes)
		case inferParameters:
			err = request.parseParameter(f.bytes)
		case requestInputs:
			inputs = append(inputs, f.bytes)
		case requestOutputs:
			err = request.parseOutput(f.bytes)
		case requestRaw:
			raws = append(raws, f.bytes)
		}
		if max(len(inputs), len(raws), len(request.Outputs)) > MaxTensors {
			return errTooMany
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case !utf8.ValidString(request.ID):
		return nil, errors.New("the id is not UTF-8")
	case raws != nil && len(raws) != len(inputs):
		return nil, fmt.Errorf("expected raw_input_contents for each of %d inputs, found %d", len(inputs), len(raws))
	}
	for i, encoded := range inputs {
		var input grpcInput
		err := eachField(encoded, input.parseField)
		var value *tensor.Tensor
		if err == nil {
			value, err = input.value(raws, i)
		}
		if err != nil {
			return nil, fmt.Errorf("input %.80q: %w", input.name, err)
		}
		request.Inputs = append(request.Inputs, Tensor{Name: input.name, Value: value})
	}
	return request, nil
}

// parseEntry reads a parameter's name, and its value if that is a number.
func parseEntry(entry []byte) (name string, number uint64, err error) {
	err = eachField(entry, func(f field) error {
		if f.id == entryKey {
			name = string(f.bytes)
		}
		if f.id != entryValue {
			return nil
		}
		return eachField(f.bytes, func(choice field) error {
			if choice.kind == protowire.VarintType {
				number = choice.number
			}
			return nil
		})
	})
	return name, number, err
}

func (r *Request) parseParameter(entry []byte) error {
	name, number, err := parseEntry(entry)
	if name == "timeout" {
		r.Timeout = timeoutOf(number)
	}
	return err
}

func (r *Request) parseOutput(output []byte) error {
	var wanted Tensor
	err := eachField(output, func(f field) error {
		if f.id == tensorName {
			wanted.Name = string(f.bytes)
		}
		if f.id != requestedParameters {
			return nil
		}
		name, number, err := parseEntry(f.bytes)
		if name == "shared_memory_region" || name == "classification" && number != 0 {
			return errExtension
		}
		return err
	})
	r.Outputs = append(r.Outputs, wanted)
	return err
}

type grpcInput struct {
	name, datatype string
	sizes          []int64
	contents       []byte
}

func (in *grpcInput) parseField(f field) error {
	switch f.id {
	case tensorName:
		in.name = string(f.bytes)
	case tensorDatatype:
		in.datatype = string(f.bytes)
	case tensorShape:
		return f.eachNumber(protowire.VarintType, func(size uint64) error {
			if in.sizes = append(in.sizes, int64(size)); len(in.sizes) > maxRank {
				return errRank
			}
			return nil
		})
	case tensorContents:
		in.contents = append(in.contents, f.bytes...) // a message that comes twice is the two merged
	}
	return nil
}

// value returns the tensor, which is input i of its request.
func (in *grpcInput) value(raws [][]byte, i int) (*tensor.Tensor, error) {
	kind, err := datatypeNamed(in.datatype)
	if err != nil {
		return nil, err
	}
	shape, err := shapeOf(in.sizes)
	switch {
	case err != nil:
		return nil, err
	case raws != nil && len(in.contents) > 0:
		return nil, errors.New("expected either contents or raw_input_contents, found both")
	case raws != nil:
		return fromRaw(kind.dtype, raws[i], shape)
	}
	data, err := elementsOf(in.contents, kind)
	if err != nil {
		return nil, err
	}
	return fromElements(kind.dtype, data, shape)
}

// elementsOf reads an InferTensorContents.
func elementsOf(contents []byte, kind datatype) (data []byte, err error) {
	wireType, size := protowire.VarintType, kind.dtype.Size()
	switch kind.dtype {
	case tensor.F32:
		wireType = protowire.Fixed32Type
	case tensor.F64:
		wireType = protowire.Fixed64Type
	}
	spare := 64 - 8*size
	add := func(number uint64) error {
		fits := number<<spare>>spare == number
		switch {
		case kind.dtype == tensor.Bool:
			number, fits = min(number, 1), true
		case kind.dtype.IsSigned():
			fits = int64(number)<<spare>>spare == int64(number)
		}
		if !fits {
			return fmt.Errorf("value %d is out of the range of %s", len(data)/size, kind.name)
		}
		data = binary.LittleEndian.AppendUint64(data, number)[:len(data)+size]
		return nil
	}
	err = eachField(contents, func(f field) error {
		switch {
		case kind.contentsField == 0:
			return fmt.Errorf("%s must be sent in raw_input_contents", kind.name)
		case f.id != kind.contentsField:
			return fmt.Errorf("expected the contents of %s in field %d, found field %d", kind.name, kind.contentsField, f.id)
		}
		return f.eachNumber(wireType, add)
	})
	return data, err
}

// GRPC returns a ModelInferResponse, whose outputs are raw.
func (r *Response) GRPC() []byte {
	m := message{}.text(inferModel, r.Model).text(inferVersion, r.Version).text(inferID, r.ID)
	for _, output := range r.Outputs {
		described := TensorMetadata{output.Name, Datatype(output.Value.DType()), output.Value.Shape()}
		m = m.bytes(responseOutputs, described.grpc()).bytes(responseRaw, output.Value.Bytes())
	}
	return m
}

func (t TensorMetadata) grpc() message {
	return message{}.text(tensorName, t.Name).text(tensorDatatype, t.Datatype).sizes(tensorShape, t.Shape)
}

// Answer returns the response to any of the questions on liveness and readiness.
func Answer(yes bool) []byte { return message{}.number(1, protowire.EncodeBool(yes)) }

// GRPC returns a ServerMetadataResponse.
func (s *ServerMetadata) GRPC() []byte {
	return message{}.text(serverName, s.Name).text(serverVersion, s.Version).text(serverExtensions, s.Extensions...)
}

// GRPC returns a ModelMetadataResponse.
func (m *ModelMetadata) GRPC() []byte {
	out := message{}.text(modelName, m.Name).text(modelVersions, m.Versions...).text(modelPlatform, m.Platform)
	for _, t := range m.Inputs {
		out = out.bytes(modelInputs, t.grpc())
	}
	for _, t := range m.Outputs {
		out = out.bytes(modelOutputs, t.grpc())
	}
	for _, key := range slices.Sorted(maps.Keys(m.Properties)) {
		out = out.bytes(modelProperties, message{}.text(entryKey, key).text(entryValue, m.Properties[key]))
	}
	return out
}

// ConfigGRPC returns Triton's ModelConfigResponse.
func (m *ModelMetadata) ConfigGRPC() []byte {
	config := message{}.text(configName, m.Name).text(configPlatform, m.Platform)
	add := func(id, dimsID int, tensors []TensorMetadata) {
		for _, t := range tensors {
			kind, _ := datatypeNamed(t.Datatype) // a model with any other is not loaded
			described := message{}.text(tensorName, t.Name).number(tensorDatatype, uint64(kind.configNumber))
			config = config.bytes(id, described.sizes(dimsID, t.Shape))
		}
	}
	add(configInputs, configInputDims, m.Inputs)
	add(configOutputs, configOutputDims, m.Outputs)
	return message{}.bytes(responseConfig, config)
}
