package serve

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"

	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // for clients that compress
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/amber/amber/internal/app/serve/models"
	"github.com/amber/amber/internal/app/serve/protocol"
)

// maxStreams is the most calls that one connection may have open.
const maxStreams = 1024

// method answers a message with a message.
type method func(ctx context.Context, request []byte) ([]byte, error)

// GRPC returns a server for the protocol's service.
func (s *Server) GRPC(options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append(options,
		grpc.ForceServerCodec(BytesCodec{}),
		grpc.MaxRecvMsgSize(int(min(s.MaxRequest, math.MaxInt32))),
		grpc.MaxConcurrentStreams(maxStreams),
	)...)
	service := grpc.ServiceDesc{ServiceName: protocol.Service}
	add := func(name string, needsToken bool, m method) {
		service.Streams = append(service.Streams, grpc.StreamDesc{StreamName: name, Handler: s.handler(needsToken, m)})
	}
	add("ServerLive", false, func(context.Context, []byte) ([]byte, error) { return protocol.Answer(true), nil })
	add("ServerReady", false, func(context.Context, []byte) ([]byte, error) { return protocol.Answer(s.ready()), nil })
	add("ServerMetadata", true, func(context.Context, []byte) ([]byte, error) { return s.metadata().GRPC(), nil })
	add("ModelReady", true, s.modelReady)
	add("ModelMetadata", true, s.describingGRPC((*protocol.ModelMetadata).GRPC))
	add("ModelConfig", true, s.describingGRPC((*protocol.ModelMetadata).ConfigGRPC))
	add("ModelInfer", true, s.modelInfer)
	server.RegisterService(&service, nil)
	return server
}

// handler serves a unary method as a stream, which lets the token be checked before the message is read.
func (s *Server) handler(needsToken bool, m method) grpc.StreamHandler {
	return func(_ any, stream grpc.ServerStream) (err error) {
		defer func() {
			if r := recover(); r != nil {
				s.Log.Error("internal error", "reason", r, "stack", string(debug.Stack()))
				err = statusOf(fmt.Errorf("%v", r))
			}
		}()
		if needsToken {
			header := append(metadata.ValueFromIncomingContext(stream.Context(), "authorization"), "")
			if err := s.authorize(header[0]); err != nil {
				return statusOf(err)
			}
		}
		var request []byte
		if err := stream.RecvMsg(&request); err != nil {
			return err
		}
		response, err := m(stream.Context(), request)
		if err != nil {
			return statusOf(err)
		}
		return stream.SendMsg(&response)
	}
}

func statusOf(err error) error { return status.Error(outcomeOf(err).code, messageOf(err)) }

func (s *Server) describingGRPC(view func(*protocol.ModelMetadata) []byte) method {
	return func(_ context.Context, request []byte) ([]byte, error) {
		model, version, err := protocol.ParseModelName(request)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errMalformed, err)
		}
		described, err := s.modelMetadata(model, version)
		if err != nil {
			return nil, err
		}
		return view(described), nil
	}
}

func (s *Server) modelReady(ctx context.Context, request []byte) ([]byte, error) {
	_, err := s.describingGRPC(func(*protocol.ModelMetadata) []byte { return nil })(ctx, request)
	if errors.Is(err, models.ErrNotFound) || errors.Is(err, models.ErrNotReady) {
		return protocol.Answer(false), nil
	}
	return protocol.Answer(true), err
}

func (s *Server) modelInfer(ctx context.Context, message []byte) ([]byte, error) {
	e := s.begin()
	defer e.release()
	response, err := e.inferGRPC(ctx, message)
	e.record(ctx, "grpc", err)
	if err != nil {
		return nil, err
	}
	return response.GRPC(), nil
}

func (e *exchange) inferGRPC(ctx context.Context, message []byte) (*protocol.Response, error) {
	if err := e.hold(len(message)); err != nil {
		return nil, err
	}
	request, err := protocol.ParseGRPC(message)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	return e.infer(ctx, request)
}

// BytesCodec leaves messages to package protocol, which bounds what they can allocate. Each is a *[]byte.
type BytesCodec struct{}

func (BytesCodec) Name() string { return "proto" }

func (BytesCodec) Marshal(message any) ([]byte, error) { return *message.(*[]byte), nil }

func (BytesCodec) Unmarshal(data []byte, message any) error {
	*message.(*[]byte) = data
	return nil
}
