package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// These keep a client that has stalled from holding a connection, and its memory, for ever.
const (
	headerTime   = 10 * time.Second
	transferTime = time.Minute
	idleTime     = 5 * time.Minute
)

// Endpoints says where and how a server listens.
type Endpoints struct {
	// HTTP is required, and GRPC may be nil.
	HTTP, GRPC net.Listener
	// TLS is nil for plain connections.
	TLS *tls.Config
	// Poll is how often the folder is scanned.
	Poll time.Duration
	// StopDelay is how long requests are still taken once the server has said that it is not ready.
	StopDelay time.Duration
}

// Run serves until ctx ends. It then answers the requests that it has accepted, and closes the models.
func (s *Server) Run(ctx context.Context, at Endpoints) error {
	httpServer := &http.Server{
		Handler: s.Handler(), TLSConfig: at.TLS.Clone(),
		ReadHeaderTimeout: headerTime, ReadTimeout: transferTime, WriteTimeout: s.Timeout + 2*transferTime, IdleTimeout: idleTime,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	var options []grpc.ServerOption
	if at.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(at.TLS)))
	}
	grpcServer := s.GRPC(options...)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	broken := make(chan error, 2)
	var tasks sync.WaitGroup
	tasks.Go(func() { s.Watch(ctx, at.Poll) })
	tasks.Go(func() {
		if at.TLS != nil {
			broken <- httpServer.ServeTLS(at.HTTP, "", "")
		} else {
			broken <- httpServer.Serve(at.HTTP)
		}
	})
	s.announce("http", at.HTTP, at.TLS != nil)
	if at.GRPC != nil {
		tasks.Go(func() { broken <- grpcServer.Serve(at.GRPC) })
		s.announce("grpc", at.GRPC, at.TLS != nil)
	}

	var err error
	select {
	case err = <-broken:
		cancel()
	case <-ctx.Done():
	}
	s.stopping.Store(true)
	s.Log.Info("stopping")
	time.Sleep(at.StopDelay)
	err = errors.Join(err, s.drain(httpServer, grpcServer))
	tasks.Wait()
	s.folder.Close()
	return err
}

func (s *Server) announce(transport string, listener net.Listener, isEncrypted bool) {
	s.Log.Info("listening", "protocol", transport, "address", listener.Addr().String(), "tls", isEncrypted)
	address, isTCP := listener.Addr().(*net.TCPAddr)
	if isTCP && !address.IP.IsLoopback() && s.Token != "" && !isEncrypted {
		s.Log.Warn("without TLS, the token crosses the network in the clear", "protocol", transport)
	}
}

// drain waits for the open requests. By their deadline all have an answer, so only stalled clients are cut off.
func (s *Server) drain(httpServer *http.Server, grpcServer *grpc.Server) error {
	const sendTime = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), s.Timeout+sendTime)
	defer cancel()
	context.AfterFunc(ctx, grpcServer.Stop)
	var stopped sync.WaitGroup
	stopped.Go(grpcServer.GracefulStop)
	defer stopped.Wait()
	if httpServer.Shutdown(ctx) != nil {
		return httpServer.Close()
	}
	return nil
}
