package serve

import (
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/amber/amber/internal/app/serve/models"
	"github.com/amber/amber/internal/app/serve/protocol"
	"github.com/amber/amber/internal/app/serve/queue"
)

// Handler returns the protocol's routes, and /metrics.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	guarded := func(pattern string, handler http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := s.authorize(r.Header.Get("Authorization")); err != nil {
				w.Header().Set("WWW-Authenticate", "Bearer")
				writeError(w, err)
				return
			}
			handler(w, r)
		})
	}
	mux.HandleFunc("GET /v2/health/live", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, map[string]bool{"live": true})
	})
	mux.HandleFunc("GET /v2/health/ready", s.serveReady)
	for _, path := range []string{"/v2", "/v2/{$}"} {
		guarded("GET "+path, func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, s.metadata()) })
	}
	for _, path := range []string{"/v2/models/{model}", "/v2/models/{model}/versions/{version}"} {
		guarded("GET "+path, s.describing(func(m *protocol.ModelMetadata) any { return m }))
		guarded("GET "+path+"/config", s.describing((*protocol.ModelMetadata).ConfigJSON))
		guarded("GET "+path+"/ready", s.describing(func(m *protocol.ModelMetadata) any { return map[string]any{"name": m.Name, "ready": true} }))
		guarded("POST "+path+"/infer", s.serveInfer)
	}
	guarded("GET /metrics", s.metrics.handler().ServeHTTP)
	guarded("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, fmt.Errorf("%.10s %.200q: %w; inference is POST /v2/models/NAME/infer", r.Method, r.URL.Path, models.ErrNotFound))
	})
	return mux
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only if the client has gone
}

func writeError(w http.ResponseWriter, err error) {
	writeJSON(w, outcomeOf(err).status, map[string]string{"error": messageOf(err)})
}

func (s *Server) serveReady(w http.ResponseWriter, _ *http.Request) {
	status := http.StatusOK
	if !s.ready() {
		status = http.StatusServiceUnavailable
	}
	writeJSON(w, status, map[string]bool{"live": true, "ready": status == http.StatusOK})
}

func (s *Server) describing(view func(*protocol.ModelMetadata) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		metadata, err := s.modelMetadata(r.PathValue("model"), r.PathValue("version"))
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, http.StatusOK, view(metadata))
	}
}

func (s *Server) serveInfer(w http.ResponseWriter, r *http.Request) {
	e := s.begin()
	defer e.release()
	response, err := e.inferHTTP(r)
	e.record(r.Context(), "http", err)
	if err != nil {
		writeError(w, err)
		return
	}
	header, binary := response.HTTP()
	w.Header().Set("Content-Type", "application/json")
	if binary != nil {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set(protocol.HeaderLength, strconv.Itoa(len(header)))
	}
	pieces := append([][]byte{header}, binary...)
	length := 0
	for _, piece := range pieces {
		length += len(piece)
	}
	_ = e.hold(length) // too late to refuse, but a client that reads slowly must count against those to come
	w.Header().Set("Content-Length", strconv.Itoa(length))
	for _, piece := range pieces {
		_, _ = w.Write(piece) // fails only if the client has gone
	}
}

func (e *exchange) inferHTTP(r *http.Request) (_ *protocol.Response, err error) {
	model, version := r.PathValue("model"), r.PathValue("version")
	if e.version, err = e.server.folder.Find(model, version); err != nil {
		return nil, err
	}
	body, err := e.readBody(r)
	if err != nil {
		return nil, err
	}
	request, err := protocol.ParseHTTP(body, r.Header.Get(protocol.HeaderLength))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	request.Model, request.Version = model, version
	return e.infer(r.Context(), request)
}

// readBody takes memory as bytes arrive, since a length that is declared is only a claim.
func (e *exchange) readBody(r *http.Request) ([]byte, error) {
	limit := e.server.MaxRequest
	tooLarge := func() error { return fmt.Errorf("%w: the limit is %s", errTooLarge, limit) }
	if r.ContentLength > int64(limit) {
		return nil, tooLarge()
	}
	content, err := decompressed(r)
	var body []byte
	if err == nil {
		body, err = io.ReadAll(heldReader{io.LimitReader(content, int64(limit)+1), e})
	}
	switch {
	case errors.Is(err, queue.ErrBusy):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w: cannot read the body: %w", errMalformed, err)
	case int64(len(body)) > int64(limit):
		return nil, tooLarge()
	}
	return body, nil
}

// heldReader counts what it reads against the memory for requests.
type heldReader struct {
	io.Reader
	exchange *exchange
}

func (r heldReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	return n, cmp.Or(r.exchange.hold(n), err)
}

func decompressed(r *http.Request) (io.Reader, error) {
	switch encoding := r.Header.Get("Content-Encoding"); encoding {
	case "", "identity":
		return r.Body, nil
	case "gzip":
		return gzip.NewReader(r.Body)
	case "deflate":
		return zlib.NewReader(r.Body)
	}
	return nil, errors.New("expected the Content-Encoding gzip or deflate")
}
