package serve

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/amber/amber/internal/app/cli"
)

// flags holds the command line.
type flags struct {
	Config
	Endpoints
	httpAddress, grpcAddress     string
	certFile, keyFile, tokenFile string
	logLevel                     slog.Level
}

// Command returns the whole of amber-serve.
func Command() *cobra.Command {
	f := &flags{Config: Config{MaxRequest: 64 << 20, MaxRequestMemory: 512 << 20}}
	cmd := &cobra.Command{
		Use:   "amber-serve DIR",
		Short: "Serve Amber artifacts with the Open Inference Protocol",
		Long: `Serve the artifacts DIR/NAME/VERSION/model.bc with the Open Inference Protocol
(KServe v2, Triton), over HTTP and gRPC. The folder is watched for new versions.`,
		Example: `  amber-serve models
  curl localhost:8000/v2/models/digits
  amber-serve models --http :8000 --grpc :8001 --token-file token --tls-cert cert.pem --tls-key key.pem`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("expected one folder of models, found %d %q", len(args), args)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			f.Dir = args[0]
			return f.run(cmd.Context())
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVar(&f.httpAddress, "http", "127.0.0.1:8000", "serve HTTP and /metrics at `ADDRESS`; without a host, to every network")
	set.StringVar(&f.grpcAddress, "grpc", "127.0.0.1:8001", "serve gRPC at `ADDRESS`, or not at all if it is empty")
	set.StringVar(&f.certFile, "tls-cert", "", "use TLS, with the certificate chain in `FILE`")
	set.StringVar(&f.keyFile, "tls-key", "", "the certificate's private key, in `FILE`")
	set.StringVar(&f.tokenFile, "token-file", "", "require the bearer token in `FILE` for all but the health probes")
	set.DurationVar(&f.Timeout, "timeout", 30*time.Second, "the deadline of a request that sets no earlier one")
	set.IntVar(&f.Workers, "workers", 0, "run at most `N` calls of a version at once (default: the number of processors)")
	set.IntVar(&f.MaxQueue, "max-queue", 256, "shed a request if `N` are waiting for its version")
	set.Var(&f.MaxMemory, "max-memory", "the memory for all models together (default: the machine's or container's)")
	set.Lookup("max-memory").DefValue = "0" // so that help shows none
	set.Var(&f.MaxRequest, "max-request-size", "refuse a request that is larger")
	set.Var(&f.MaxRequestMemory, "max-request-memory", "shed requests while those that are unanswered hold this much")
	set.DurationVar(&f.Poll, "poll", time.Second, "scan the folder this often")
	set.DurationVar(&f.StopDelay, "stop-delay", 0, "on a signal, report not ready but take requests for this long")
	set.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "log from `LEVEL` up: debug, which has each request, info, warn or error")
	return cmd
}

func (f *flags) run(ctx context.Context) error {
	switch {
	case f.Workers < 0 || f.MaxQueue < 0 || f.StopDelay < 0:
		return cli.Usagef("--workers, --max-queue and --stop-delay must not be negative")
	case f.Timeout <= 0 || f.Poll <= 0:
		return cli.Usagef("--timeout and --poll must be positive")
	case (f.certFile == "") != (f.keyFile == ""):
		return cli.Usagef("--tls-cert and --tls-key go together")
	case f.httpAddress == "":
		return cli.Usagef("--http: expected an address such as 127.0.0.1:8000")
	}
	if _, err := os.ReadDir(f.Dir); err != nil {
		return err
	}
	if err := f.readSecrets(); err != nil {
		return err
	}
	if err := f.listen(); err != nil {
		return err
	}
	f.Log = slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: f.logLevel}))
	f.Threads = runtime.GOMAXPROCS(0)
	if f.Workers == 0 {
		f.Workers = f.Threads
	}
	// With every processor in a kernel, Go would look at the network only every 10 ms.
	runtime.GOMAXPROCS(f.Threads + 1)
	// Weights lie outside Go's heap, which is then so small that it is collected, pausing
	// every call, dozens of times a second. These pages are never touched.
	ballast := make([]byte, 32<<20)
	defer runtime.KeepAlive(ballast)
	return New(f.Config).Run(ctx, f.Endpoints)
}

func (f *flags) readSecrets() error {
	if f.tokenFile != "" {
		token, err := os.ReadFile(f.tokenFile)
		if err != nil {
			return fmt.Errorf("--token-file: %w", err)
		}
		if f.Token = strings.TrimSpace(string(token)); f.Token == "" {
			return fmt.Errorf("--token-file: %s is empty", f.tokenFile)
		}
	}
	if f.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		f.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	return nil
}

func (f *flags) listen() (err error) {
	if f.HTTP, err = net.Listen("tcp", f.httpAddress); err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	if f.grpcAddress == "" {
		return nil
	}
	if f.GRPC, err = net.Listen("tcp", f.grpcAddress); err != nil {
		f.HTTP.Close()
		return fmt.Errorf("--grpc: %w", err)
	}
	return nil
}
