// Service is an HTTP service around an embedded classifier of handwritten digits.
//
//	go run ./examples/service &
//	curl localhost:8080/classify -d @examples/service/request.json
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

//go:generate go run ../../cmd/amber convert ../digits/digits.bc -o digits.bc --strip

//go:embed digits.bc
var artifact []byte

const (
	side           = 8
	maxPixel       = 16
	maxRequestSize = 4 << 20
	timeout        = 5 * time.Second
)

func main() {
	address := flag.String("listen", "localhost:8080", "the address to serve on")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := serve(ctx, *address); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, address string) error {
	// Requests already run in parallel, so each keeps to one thread.
	program, err := vm.Load(artifact, vm.WithThreads(1), vm.WithMemoryLimit(1<<30))
	if err != nil {
		return err
	}
	defer program.Close()
	server := &http.Server{Addr: address, Handler: routes(program), ReadTimeout: timeout, WriteTimeout: 2 * timeout}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	log.Printf("listening on %s", address)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}

type request struct {
	// Images holds the 64 pixels of each image, row by row, from 0 for paper to 16 for ink.
	Images [][]uint8 `json:"images"`
}

type response struct {
	Digits     []int32   `json:"digits"`
	Confidence []float32 `json:"confidence"`
}

func routes(program *vm.Program) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /classify", func(w http.ResponseWriter, r *http.Request) {
		images, err := readImages(w, r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		out, err := program.Call(ctx, "main", images)
		switch {
		case errors.Is(err, vm.ErrMemoryLimit), errors.Is(err, context.DeadlineExceeded):
			http.Error(w, "too busy", http.StatusServiceUnavailable)
		case err != nil:
			log.Print(err)
			http.Error(w, "classification failed", http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			if err := json.NewEncoder(w).Encode(response{tensor.Data[int32](out[0]), tensor.Data[float32](out[1])}); err != nil {
				log.Print(err)
			}
		}
	})
	return mux
}

func readImages(w http.ResponseWriter, r *http.Request) (*tensor.Tensor, error) {
	var body request
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestSize)).Decode(&body); err != nil {
		return nil, err
	}
	if len(body.Images) == 0 {
		return nil, errors.New(`expected at least one image in "images"`)
	}
	for i, image := range body.Images {
		if len(image) != side*side || slices.Max(image) > maxPixel {
			return nil, fmt.Errorf("image %d: expected %d pixels from 0 to %d", i, side*side, maxPixel)
		}
	}
	return tensor.FromSlice(slices.Concat(body.Images...), len(body.Images), side, side), nil
}
