package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/amber/amber/internal/app/serve"
	"github.com/amber/amber/internal/app/serve/protocol"
	"github.com/amber/amber/tensor"
)

const width = 384 // of an embedding

var (
	inputNames = []string{"ids", "mask"}
	errShed    = errors.New("shed")
	errLate    = errors.New("past the deadline")
)

// client makes one request, and returns the embedding's bytes.
type client func() ([]byte, error)

// sentences returns the inputs for copies of one sentence.
func sentences(count, length int) []*tensor.Tensor {
	ids, mask := make([]int64, count*length), make([]int64, count*length)
	for i := range ids {
		ids[i] = int64(2000 + 37*(i%length))
		mask[i] = 1
	}
	return []*tensor.Tensor{tensor.FromSlice(ids, count, length), tensor.FromSlice(mask, count, length)}
}

// embeddingIn relies on both servers putting the one raw output last.
func embeddingIn(response []byte) ([]byte, error) {
	if len(response) < 4*width {
		return nil, fmt.Errorf("expected an embedding, found %.200q", response)
	}
	return response[len(response)-4*width:], nil
}

var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}

// overHTTP uses the binary tensor extension. A timeout of 0 is none.
func overHTTP(address string, inputs []*tensor.Tensor, timeout time.Duration) client {
	body := fmt.Appendf(nil, `{"parameters": {"binary_data_output": true, "timeout": %d}, "inputs": [`, timeout.Microseconds())
	for i, x := range inputs {
		body = fmt.Appendf(body, `{"name": %q, "datatype": "INT64", "shape": [1, %d], "parameters": {"binary_data_size": %d}},`,
			inputNames[i], x.Len(), len(x.Bytes()))
	}
	body = append(body[:len(body)-1], "]}"...)
	headerLength := strconv.Itoa(len(body))
	for _, x := range inputs {
		body = append(body, x.Bytes()...)
	}
	return func() ([]byte, error) {
		request, err := http.NewRequest(http.MethodPost, "http://"+address+"/v2/models/minilm/infer", bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header.Set(protocol.HeaderLength, headerLength)
		response, err := web.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		switch {
		case response.StatusCode == http.StatusTooManyRequests:
			return nil, errShed
		case response.StatusCode == http.StatusGatewayTimeout:
			return nil, errLate
		case err != nil || response.StatusCode != http.StatusOK:
			return nil, errors.Join(err, fmt.Errorf("%s: %.300s", response.Status, answer))
		}
		return embeddingIn(answer)
	}
}

func overGRPC(address string, inputs []*tensor.Tensor) client {
	add := func(message []byte, field protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), value)
	}
	const model, input, raw = 1, 5, 7
	const name, datatype, shape = 1, 2, 3
	request := add(nil, model, []byte("minilm"))
	for i, x := range inputs {
		described := add(add(nil, name, []byte(inputNames[i])), datatype, []byte("INT64"))
		described = add(described, shape, protowire.AppendVarint([]byte{1}, uint64(x.Len())))
		request = add(add(request, input, described), raw, x.Bytes())
	}
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	return func() ([]byte, error) {
		if err != nil {
			return nil, err
		}
		var response []byte
		method := "/" + protocol.Service + "/ModelInfer"
		if err := connection.Invoke(context.Background(), method, &request, &response, grpc.ForceCodec(serve.BytesCodec{})); err != nil {
			return nil, err
		}
		return embeddingIn(response)
	}
}

// checked fails unless each embedding is near the wanted one.
func (c client) checked(want []float32) client {
	return func() ([]byte, error) {
		data, err := c()
		if err != nil {
			return nil, err
		}
		got, err := tensor.FromBytes(tensor.F32, data, width)
		if err != nil {
			return nil, err
		}
		for i, x := range tensor.Data[float32](got) {
			if !(math.Abs(float64(x-want[i])) < 1e-3) {
				return nil, fmt.Errorf("element %d is %g, and in process it is %g", i, x, want[i])
			}
		}
		return data, nil
	}
}
