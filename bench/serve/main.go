// Serve times amber-serve on MiniLM, beside the same calls in process and KServe's Python server over ONNX Runtime.
// It then loads amber-serve to three times its capacity. Run it from the repository's root, with the commands on the PATH:
//
//	bench/serve/setup DIR PYTHON    # once
//	go run ./bench/serve DIR
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

var (
	clients  = flag.Int("clients", 16, "requests at once")
	length   = flag.Int("length", 16, "tokens in a sentence")
	duration = flag.Duration("time", 4*time.Second, "for each measurement")
	deadline = flag.Duration("deadline", 500*time.Millisecond, "of a request under overload")
)

const warmUp = time.Second

type comparison struct {
	dir, models string
	log         *os.File
	inputs      []*tensor.Tensor
	want        []float32
}

func main() {
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("expected the folder that bench/serve/setup has filled")
	}
	c := &comparison{dir: flag.Arg(0), models: filepath.Join(flag.Arg(0), "models"), inputs: sentences(1, *length)}
	for _, step := range []func() error{c.compile, c.inProcess, c.unbatched, c.peer, c.batched} {
		if err := step(); err != nil {
			log.Fatal(err)
		}
	}
}

func (c *comparison) artifact() string { return filepath.Join(c.models, "minilm/1/model.bc") }

func (c *comparison) compile() (err error) {
	if err := os.MkdirAll(filepath.Dir(c.artifact()), 0o777); err != nil {
		return err
	}
	if c.log, err = os.Create(filepath.Join(c.dir, "servers.log")); err != nil {
		return err
	}
	out, err := exec.Command("amber", "compile", filepath.Join(c.dir, "minilm.pt2"), "-o", c.artifact(), "--name", "output0=embedding").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	fmt.Printf("%d clients, %d tokens, %d processors\n\n| | requests/s | median | 99th percentile |\n| --- | --- | --- | --- |\n", *clients, *length, runtime.NumCPU())
	return nil
}

// measure prints a row, and returns the requests a second. Each call of send stands for so many requests.
func (c *comparison) measure(name string, send client, requests int) (float64, error) {
	send = send.checked(c.want)
	closedLoop(send, *clients/requests, warmUp)
	t := closedLoop(send, *clients/requests, *duration)
	if t.err != nil || t.shed+t.late > 0 {
		return 0, errors.Join(t.err, fmt.Errorf("%s: not every request was answered", name))
	}
	rate := t.rate() * float64(requests)
	fmt.Printf("| %s | %.0f | %s | %s |\n", name, rate, t.percentile(50), t.percentile(99))
	return rate, nil
}

// inProcess makes the clients' calls one by one, and then as one ready-made batch for each processor.
func (c *comparison) inProcess() error {
	program, err := vm.Open(c.artifact())
	if err != nil {
		return err
	}
	defer program.Close()
	out, err := program.Call(context.Background(), "", c.inputs...)
	if err != nil {
		return err
	}
	c.want = tensor.Data[float32](out[0])
	for _, rows := range []int{1, max(*clients/runtime.NumCPU(), 2)} {
		inputs := sentences(rows, *length)
		call := func() ([]byte, error) {
			out, err := program.Call(context.Background(), "", inputs...)
			if err != nil {
				return nil, err
			}
			return embeddingIn(out[0].Bytes())
		}
		if _, err := c.measure(fmt.Sprintf("in process, batches of %d", rows), call, rows); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) startAmber(maxBatchSize int) (*server, error) {
	config := fmt.Appendf(nil, `{"max_batch_size": %d}`, maxBatchSize)
	if err := os.WriteFile(filepath.Join(c.models, "minilm/config.json"), config, 0o666); err != nil {
		return nil, err
	}
	return start(c.log, func(httpPort, grpcPort string) []string {
		return []string{"amber-serve", c.models, "--http=127.0.0.1:" + httpPort, "--grpc=127.0.0.1:" + grpcPort}
	})
}

func (c *comparison) unbatched() error {
	s, err := c.startAmber(1)
	if err != nil {
		return err
	}
	defer s.stop()
	_, err = c.measure("amber-serve, HTTP, no batching", overHTTP(s.http, c.inputs, 0), 1)
	return err
}

func (c *comparison) batched() error {
	s, err := c.startAmber(16)
	if err != nil {
		return err
	}
	defer s.stop()
	if _, err := c.measure("amber-serve, gRPC", overGRPC(s.grpc, c.inputs), 1); err != nil {
		return err
	}
	capacity, err := c.measure("amber-serve, HTTP", overHTTP(s.http, c.inputs, 0), 1)
	if err != nil {
		return err
	}
	return c.overload(s, 3*capacity)
}

// peer tries both ways to use the processors: one process with a thread on each, and a process on each.
// The requests are dealt out evenly, which KServe's own --workers does not do.
func (c *comparison) peer() error {
	for _, processes := range []int{1, runtime.NumCPU()} {
		if err := c.peerAs(processes, runtime.NumCPU()/processes); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) peerAs(processes, threads int) error {
	var httpClients, grpcClients []client
	for range processes {
		s, err := start(c.log, func(httpPort, grpcPort string) []string {
			return []string{
				filepath.Join(c.dir, "peer/bin/python"), "bench/serve/peer.py", filepath.Join(c.dir, "minilm.onnx"), strconv.Itoa(threads),
				"--http_port", httpPort, "--grpc_port", grpcPort,
			}
		})
		if err != nil {
			return err
		}
		defer s.stop()
		httpClients = append(httpClients, overHTTP(s.http, c.inputs, 0))
		grpcClients = append(grpcClients, overGRPC(s.grpc, c.inputs))
	}
	name := fmt.Sprintf("KServe and ONNX Runtime, %d × %d threads", processes, threads)
	_, err := c.measure(name+", HTTP", leastBusy(httpClients), 1)
	if err == nil {
		_, err = c.measure(name+", gRPC", leastBusy(grpcClients), 1)
	}
	return err
}

func (c *comparison) overload(s *server, rate float64) error {
	fmt.Printf("\n%.0f requests/s offered, with a deadline of %s\n\n", rate, *deadline)
	fmt.Println("| until | answered/s | shed | accepted but late | slowest answer | resident memory |\n| --- | --- | --- | --- | --- | --- |")
	send := overHTTP(s.http, c.inputs, *deadline).checked(c.want)
	for period := range time.Duration(4) {
		t := openLoop(send, rate, *duration)
		resident, err := s.residentMiB()
		if err := errors.Join(t.err, err); err != nil {
			return err
		}
		fmt.Printf("| %s | %.0f | %d | %d | %s | %.0f MiB |\n", (period+1)**duration, t.rate(), t.shed, t.late, t.percentile(100), resident)
	}
	return nil
}
