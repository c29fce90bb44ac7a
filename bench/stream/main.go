// Command stream times passes over a list of calls, each with the inputs of one .npz file.
// It prints the seconds of the median pass, and of the first, which meets each size for the first time.
//
//	stream [-threads N] [-time 1s] SOURCE INPUTS.npz...
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func main() {
	threads := flag.Int("threads", runtime.GOMAXPROCS(0), "use at most this many threads")
	duration := flag.Duration("time", time.Second, "keep calling for this long after the first pass")
	flag.Parse()
	if flag.NArg() < 2 {
		log.Fatal("expected a source and files of inputs")
	}
	program, err := load(flag.Arg(0), *threads)
	if err != nil {
		log.Fatal(err)
	}
	calls, err := readCalls(flag.Args()[1:])
	if err != nil {
		log.Fatal(err)
	}
	pass := func() time.Duration {
		start := time.Now()
		for _, inputs := range calls {
			if _, err := program.Call(context.Background(), "main", inputs...); err != nil {
				log.Fatal(err)
			}
		}
		return time.Since(start)
	}
	first := pass()
	var passes []time.Duration
	for start := time.Now(); len(passes) == 0 || time.Since(start) < *duration; {
		passes = append(passes, pass())
	}
	slices.Sort(passes)
	fmt.Println(passes[len(passes)/2].Seconds(), first.Seconds())
}

func load(path string, threads int) (*vm.Program, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	module, _, err := encoder.Compile(path, source)
	if err != nil {
		return nil, err
	}
	artifact, err := encoder.Encode(module, encoder.Options{})
	if err != nil {
		return nil, err
	}
	return vm.Load(artifact, vm.WithThreads(threads))
}

func readCalls(paths []string) ([][]*tensor.Tensor, error) {
	calls := make([][]*tensor.Tensor, len(paths))
	for i, path := range paths {
		members, err := tensor.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for _, member := range members {
			calls[i] = append(calls[i], member.Tensor)
		}
	}
	return calls, nil
}
