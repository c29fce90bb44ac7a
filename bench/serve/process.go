package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

// server is a process that answers at two addresses.
type server struct {
	http, grpc string
	process    *exec.Cmd
}

// start runs the command that line gives for two free ports, and waits until it is ready.
func start(log *os.File, line func(httpPort, grpcPort string) []string) (*server, error) {
	var ports [2]string
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		_, ports[i], _ = net.SplitHostPort(listener.Addr().String())
		listener.Close()
	}
	words := line(ports[0], ports[1])
	s := &server{http: "127.0.0.1:" + ports[0], grpc: "127.0.0.1:" + ports[1], process: exec.Command(words[0], words[1:]...)}
	s.process.Stdout, s.process.Stderr = log, log
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	for began := time.Now(); time.Since(began) < 2*time.Minute; time.Sleep(50 * time.Millisecond) {
		if _, err := s.get("/v2/models/minilm/ready"); err == nil {
			return s, nil
		}
	}
	s.stop()
	return nil, fmt.Errorf("%s did not become ready: see %s", words[0], log.Name())
}

func (s *server) stop() {
	_ = s.process.Process.Signal(syscall.SIGTERM) // it may have ended
	_ = s.process.Wait()
}

func (s *server) get(path string) ([]byte, error) {
	response, err := web.Get("http://" + s.http + path)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != 200 {
		return nil, errors.New(response.Status)
	}
	return io.ReadAll(response.Body)
}

var residentLine = regexp.MustCompile(`(?m)^process_resident_memory_bytes (.*)$`)

func (s *server) residentMiB() (float64, error) {
	metrics, err := s.get("/metrics")
	found := residentLine.FindSubmatch(metrics)
	if found == nil {
		return 0, errors.Join(err, errors.New("the metrics have no resident memory"))
	}
	size, err := strconv.ParseFloat(string(found[1]), 64)
	return size / (1 << 20), err
}
