package serve

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/amber/amber/internal/app/serve/protocol"
)

func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func TestRefusalsNameTheCause(t *testing.T) {
	f := newFixture(t)
	f.put("m/1/model.bc", compile(t, scaling(2)))
	padded := oneRow + strings.Repeat(" ", 1000)
	for _, c := range []struct {
		model, body, encoding string
		status                int
		cause                 string
	}{
		{"m", strings.Replace(oneRow, `"x"`, `"z"`, 1), "", 400, `no input \"z\": the model has [\"x\"]`},
		{"m", strings.Replace(oneRow, "FP32", "FP64", 1), "", 400, "expected FP32 of shape [-1 2], found FP64"},
		{"m", "{}", "", 400, "is missing"},
		{"m", oneRow, "br", 400, "Content-Encoding"},
		{"m", padded, "", 413, "the limit is 1000 B"},
		{"m", gzipped(t, padded), "gzip", 413, "the limit is 1000 B"},
		{"m", gzipped(t, oneRow), "gzip", 200, "[2,4]"},
		{"..%2Fm%0AFORGED", oneRow, "", 404, "not found"},
		{"m/versions/01", oneRow, "", 404, "not found"},
	} {
		response := f.do("/v2/models/"+c.model+"/infer", c.body, "Content-Encoding", c.encoding)
		assert.Equal(t, c.status, response.Code, c.cause)
		assert.Contains(t, response.Body.String(), c.cause)
	}
	assert.NotContains(t, f.logged(), "\nFORGED")
	metrics := f.do("/metrics", "").Body.String()
	assert.NotContains(t, metrics, "FORGED")
	assert.Contains(t, metrics, `amber_requests_total{model="m",outcome="invalid",protocol="http",version="1"} 4`)
	assert.Contains(t, metrics, `amber_memory_bytes{model="",owner="requests",version=""} 0`)
}

func TestRequestsAreShedWhileOthersHoldTheMemory(t *testing.T) {
	f := newFixture(t)
	f.put("m/1/model.bc", compile(t, scaling(2)))
	other := f.begin()
	require.NoError(t, other.hold(int(f.MaxRequestMemory)))
	assert.Equal(t, http.StatusTooManyRequests, f.do("/v2/models/m/infer", oneRow).Code)
	other.release()
	assert.Equal(t, "1: [2 4]", f.answer("m"))
}

func TestOneMemoryLimitCoversAllModels(t *testing.T) {
	f := newFixture(t, func(c *Config) { c.MaxMemory = 8 << 20 })
	const counting = "public func @main(%n \"n\": i64) {\n%y = iota dtype=i32 shape=[%n]\nreturn %y\n}"
	f.put("a/1/model.bc", compile(t, counting))
	f.put("b/1/model.bc", compile(t, scaling(2)))
	response := f.do("/v2/models/a/infer", `{"inputs": [{"name": "n", "datatype": "INT64", "shape": [], "data": [100000000]}]}`)
	assert.Equal(t, http.StatusTooManyRequests, response.Code)
	assert.Contains(t, response.Body.String(), "memory limit")
	assert.Equal(t, "1: [2 4]", f.answer("b"))
	assert.Positive(t, f.program("b").Memory().Total())
	assert.Equal(t, f.program("a").Memory().Total()+f.program("b").Memory().Total(), f.budget.Memory().Total())
	assert.Contains(t, f.do("/metrics", "").Body.String(), `amber_memory_bytes{model="b",owner="plans",version="1"}`)
}

func TestDeadlineStopsTheProgram(t *testing.T) {
	f := newFixture(t)
	f.put("m/1/model.bc", compile(t, `public func @main(%x "x": u64) {
		%end = while %x (%i: u64) {
			%two = constant 2 : u64
			%go = compare %i, %two direction=ge
			return %go
		} (%i: u64) {
			%one = constant 1 : u64
			%next = add %i, %one
			return %next
		}
		return %end
	}`))
	request := func(timeout, x string) string {
		return `{"parameters": {"timeout": ` + timeout + `}, "inputs": [{"name": "x", "datatype": "UINT64", "shape": [], "data": [` + x + `]}]}`
	}
	assert.Equal(t, http.StatusGatewayTimeout, f.do("/v2/models/m/infer", request("20000", "2")).Code)
	assert.Equal(t, http.StatusOK, f.do("/v2/models/m/infer", request("0", "1")).Code, "the one worker is free again")
}

func TestTLSAndToken(t *testing.T) {
	f := newFixture(t, func(c *Config) { c.Token = "secret" })
	f.put("m/1/model.bc", compile(t, scaling(2)))
	borrowed := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer borrowed.Close()
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		return listener
	}
	at := Endpoints{HTTP: listen(), GRPC: listen(), TLS: &tls.Config{Certificates: borrowed.TLS.Certificates}, Poll: time.Hour}
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- f.Run(ctx, at) }()

	trust := borrowed.Client().Transport.(*http.Transport).TLSClientConfig
	connection, err := grpc.NewClient(at.GRPC.Addr().String(), grpc.WithTransportCredentials(credentials.NewTLS(trust)))
	require.NoError(t, err)
	defer connection.Close()
	for _, c := range []struct {
		path, method, header string
		status               int
		code                 codes.Code
	}{
		{"/v2/health/ready", "ServerReady", "", 200, codes.OK},
		{"/v2", "ServerMetadata", "", 401, codes.Unauthenticated},
		{"/metrics", "ModelInfer", "Bearer secre", 401, codes.Unauthenticated},
		{"/v2/models/m", "ModelMetadata", "Basic secret", 401, codes.Unauthenticated},
		{"/v2/models/m", "ServerMetadata", "bearer secret", 200, codes.OK},
	} {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+at.HTTP.Addr().String()+c.path, nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", c.header)
		response, err := borrowed.Client().Do(request)
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, c.status, response.StatusCode, c.path)

		var in, out []byte
		withHeader := metadata.AppendToOutgoingContext(ctx, "authorization", c.header)
		err = connection.Invoke(withHeader, "/"+protocol.Service+"/"+c.method, &in, &out, grpc.ForceCodec(BytesCodec{}))
		assert.Equal(t, c.code, status.Code(err), c.method)
	}
	stop()
	require.NoError(t, <-stopped)
}
