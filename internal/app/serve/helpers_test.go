package serve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/vm"
)

// scaling returns a program that multiplies by a factor.
func scaling(factor int) string {
	return fmt.Sprintf(`public func @main(%%x "x": ?x2xf32) -> (?x2xf32 "y") {
		%%factor = constant %d : f32
		%%y = mul %%x, %%factor
		return %%y
	}`, factor)
}

const oneRow = `{"inputs": [{"name": "x", "datatype": "FP32", "shape": [1, 2], "data": [1, 2]}]}`

func compile(t *testing.T, source string) []byte {
	module, _, err := encoder.Compile("model", []byte(source))
	require.NoError(t, err)
	artifact, err := encoder.Encode(module, encoder.Options{})
	require.NoError(t, err)
	return artifact
}

// fixture is a server whose folder is scanned when the test says so.
type fixture struct {
	*Server
	t *testing.T

	mu  sync.Mutex
	log bytes.Buffer
}

func newFixture(t *testing.T, change ...func(*Config)) *fixture {
	f := &fixture{t: t}
	config := Config{
		Dir: t.TempDir(), Workers: 1, MaxQueue: 8, Timeout: time.Minute, MaxRequest: 1000, MaxRequestMemory: 2000,
		Log: slog.New(slog.NewJSONHandler(f, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	for _, apply := range change {
		apply(&config)
	}
	f.Server = New(config)
	t.Cleanup(f.folder.Close)
	return f
}

func (f *fixture) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.Write(line)
}

func (f *fixture) logged() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.String()
}

// put writes a file in place, as cp does, and scans.
func (f *fixture) put(name string, content []byte) {
	path := filepath.Join(f.Dir, name)
	require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o777))
	before, _ := os.Stat(path)
	require.NoError(f.t, os.WriteFile(path, content, 0o666))
	if before != nil { // the clock of a file system may not have moved
		require.NoError(f.t, os.Chtimes(path, time.Time{}, before.ModTime().Add(time.Second)))
	}
	require.NoError(f.t, f.folder.Scan(f.t.Context()))
}

func (f *fixture) remove(name string) {
	require.NoError(f.t, os.RemoveAll(filepath.Join(f.Dir, name)))
	require.NoError(f.t, f.folder.Scan(f.t.Context()))
}

// do makes a GET, or a POST if there is a body. Headers are pairs of a name and a value.
func (f *fixture) do(path, body string, headers ...string) *httptest.ResponseRecorder {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request := httptest.NewRequestWithContext(f.t.Context(), method, path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := httptest.NewRecorder()
	f.Handler().ServeHTTP(response, request)
	return response
}

// answer returns the version that answers oneRow, and its result, as "1: [2 4]".
func (f *fixture) answer(model string) string {
	response := f.do("/v2/models/"+model+"/infer", oneRow)
	require.Equal(f.t, http.StatusOK, response.Code, response.Body.String())
	var parsed struct {
		Version string `json:"model_version"`
		Outputs []struct{ Data []float64 }
	}
	require.NoError(f.t, json.Unmarshal(response.Body.Bytes(), &parsed))
	return fmt.Sprintf("%s: %v", parsed.Version, parsed.Outputs[0].Data)
}

func (f *fixture) program(model string) *vm.Program {
	v, err := f.folder.Find(model, "")
	require.NoError(f.t, err)
	return v.Program
}
