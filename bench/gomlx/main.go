// Gomlx times amber beside GoMLX's pure-Go backend on MiniLM's ONNX file, one sentence at a time.
// It needs amber on the PATH. GoMLX's vector kernels need Go 1.27 and the experiment:
//
//	GOEXPERIMENT=simd go run . model.onnx
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/onnx-gomlx/onnx/parser"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gomlx MODEL.onnx")
	}
	encoder := must(parser.ParseFile(os.Args[1]))
	store := model.NewStore()
	if err := encoder.VariablesToScope(store.RootScope()); err != nil {
		log.Fatal(err)
	}
	peer := model.MustNewExec(must(gobackend.New("")), store, func(scope *model.Scope, ids, mask, types *graph.Node) *graph.Node {
		return encoder.CallGraph(scope, ids.Graph(), map[string]*graph.Node{"input_ids": ids, "attention_mask": mask, "token_type_ids": types})[0]
	})
	for _, length := range []int{16, 64, 256} {
		ones := [][]int64{slices.Repeat([]int64{1}, length)}
		theirs := median(func() { peer.MustCall1(ones, ones, ones).MustFinalizeAll() })
		input := fmt.Sprintf("--input=1x%dxi64=1", length)
		var ours struct {
			Median time.Duration `json:"median_ns"`
		}
		if err := json.Unmarshal(must(exec.Command("amber", "bench", os.Args[1], input, input, input, "--json").Output()), &ours); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%3d tokens: amber %v, GoMLX %v, ratio %.2f\n", length, ours.Median, theirs, float64(ours.Median)/float64(theirs))
	}
}

// median times calls for a second, after one that compiles the graph.
func median(call func()) time.Duration {
	call()
	var times []time.Duration
	for end := time.Now().Add(time.Second); time.Now().Before(end); {
		start := time.Now()
		call()
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
