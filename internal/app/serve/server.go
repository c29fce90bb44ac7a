// Package serve is amber-serve: a folder of artifacts behind the Open Inference Protocol. docs/serving.md is its manual.
//
// A request is read by package protocol, finds its version in package models, and waits its turn in
// package queue. This package has what HTTP and gRPC share, each of the two, and the metrics.
package serve

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/app/serve/models"
	"github.com/amber/amber/internal/app/serve/protocol"
	"github.com/amber/amber/internal/app/serve/queue"
	"github.com/amber/amber/vm"
)

// Config is what the flags say.
type Config struct {
	Dir string
	// Token, if not empty, must be presented for everything but the health probes.
	Token string
	// Workers is the most calls that a version runs at once, and Threads the most that one call uses.
	Workers, Threads int
	MaxQueue         int
	Timeout          time.Duration
	// MaxMemory is for all the models, MaxRequest for one request, and MaxRequestMemory for all that are unanswered.
	MaxMemory, MaxRequest, MaxRequestMemory cli.Bytes

	Log *slog.Logger
}

// Server answers requests, whichever way they come.
type Server struct {
	Config
	budget   *vm.Budget
	folder   *models.Folder
	metrics  *metrics
	stopping atomic.Bool
	// requestBytes is the memory of the requests that are unanswered.
	requestBytes atomic.Int64
}

// New returns a server that has loaded nothing yet.
func New(config Config) *Server {
	s := &Server{Config: config, budget: vm.NewBudget(int64(config.MaxMemory))}
	s.metrics = newMetrics(s)
	s.folder = models.New(config.Dir, models.Options{
		VM: []vm.Option{vm.WithThreads(config.Threads), vm.WithBudget(s.budget)},
		Queue: func(model, version string) queue.Options {
			return queue.Options{Workers: config.Workers, MaxWaiting: config.MaxQueue, OnCall: s.metrics.callObserver(model, version)}
		},
		OnLoad: s.metrics.countLoad,
		OnGone: s.metrics.forget,
		Log:    config.Log,
	})
	return s
}

// Watch scans the folder at each interval, until ctx ends.
func (s *Server) Watch(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	lastProblem := ""
	for ctx.Err() == nil {
		problem := ""
		if err := s.folder.Scan(ctx); err != nil {
			problem = err.Error()
		} else if len(s.folder.Serving("")) == 0 {
			problem = "no model is served: expected NAME/VERSION/model.bc there, where VERSION is a number"
		}
		if problem != lastProblem && problem != "" && ctx.Err() == nil {
			s.Log.Warn("scanning", "folder", s.Dir, "reason", problem)
		}
		lastProblem = problem
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (s *Server) ready() bool { return s.folder.Ready() && !s.stopping.Load() }

// authorize takes the value of the Authorization header.
func (s *Server) authorize(header string) error {
	if s.Token == "" {
		return nil
	}
	scheme, token, _ := strings.Cut(header, " ")
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.Token)) // so that not even the length shows
	if subtle.ConstantTimeCompare(given[:], wanted[:]) == 0 || !strings.EqualFold(scheme, "Bearer") {
		return errUnauthorized
	}
	return nil
}

func (s *Server) metadata() *protocol.ServerMetadata {
	return &protocol.ServerMetadata{Name: "amber-serve", Version: cli.Version(), Extensions: []string{"binary_tensor_data", "model_configuration"}}
}

func (s *Server) modelMetadata(model, version string) (*protocol.ModelMetadata, error) {
	v, err := s.folder.Find(model, version)
	if err != nil {
		return nil, err
	}
	metadata := v.Metadata
	for _, other := range s.folder.Serving(model) {
		metadata.Versions = append(metadata.Versions, other.Name)
	}
	return &metadata, nil
}

// exchange is one inference request, from its arrival to its answer.
type exchange struct {
	server  *Server
	arrived time.Time
	// version is nil until the request has found one.
	version *models.Version
	held    int64
}

func (s *Server) begin() *exchange { return &exchange{server: s, arrived: time.Now()} }

// hold counts memory against the limit for requests, until release.
func (e *exchange) hold(size int) error {
	s := e.server
	e.held += int64(size)
	// One that is alone is within its own limit, whatever its tensors have grown to.
	if total := s.requestBytes.Add(int64(size)); total > int64(s.MaxRequestMemory) && total > e.held {
		return fmt.Errorf("%w: unanswered requests hold %s", queue.ErrBusy, s.MaxRequestMemory)
	}
	return nil
}

func (e *exchange) release() { e.server.requestBytes.Add(-e.held) }

func (e *exchange) infer(ctx context.Context, request *protocol.Request) (*protocol.Response, error) {
	s := e.server
	for _, input := range request.Inputs {
		if err := e.hold(len(input.Value.Bytes())); err != nil {
			return nil, err
		}
	}
	timeout := s.Timeout
	if request.Timeout > 0 {
		timeout = min(timeout, request.Timeout)
	}
	ctx, cancel := context.WithDeadline(ctx, e.arrived.Add(timeout))
	defer cancel()
	for {
		var err error
		if e.version, err = s.folder.Find(request.Model, request.Version); err != nil {
			return nil, err
		}
		// A version that has been retired since it was found has a successor, or is not found again.
		if response, err := e.version.Infer(ctx, request); !errors.Is(err, queue.ErrClosed) {
			return response, err
		}
	}
}

// record counts and logs the outcome. Only the names of real models become labels.
func (e *exchange) record(ctx context.Context, transport string, err error) {
	s, elapsed := e.server, time.Since(e.arrived)
	var model, version string
	if e.version != nil {
		model, version = e.version.Model, e.version.Name
	}
	result := outcomeOf(err)
	s.metrics.countRequest(model, version, transport, result.label, elapsed)
	level := slog.LevelDebug
	if result == failed {
		level = slog.LevelError
	}
	if s.Log.Enabled(ctx, level) {
		s.Log.Log(ctx, level, "request", "model", model, "version", version, "protocol", transport,
			"outcome", result.label, "seconds", elapsed.Seconds(), "reason", err)
	}
}
