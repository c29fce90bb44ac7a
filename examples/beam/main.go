// Beam scores a set of tensor files with an artifact, on any of Apache Beam's runners. See README.md.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"
)

var (
	model  = flag.String("model", "", "the artifact")
	input  = flag.String("input", "", "a pattern for the .npz, .npy or .safetensors files to score")
	output = flag.String("output", "", "the folder for the results")
)

func main() {
	flag.Parse()
	beam.Init() // a worker never returns from this
	if *model == "" || *input == "" || *output == "" {
		log.Fatal("expected --model, --input and --output")
	}
	pipeline, scope := beam.NewPipelineWithRoot()
	Score(scope, *model, *input, *output)
	result, err := beamx.RunWithMetrics(context.Background(), pipeline)
	if err != nil {
		log.Fatal(err)
	}
	if failed := count(result, failedCounter); failed > 0 {
		log.Fatalf("%d files were not scored: see %s/%s", failed, *output, failuresName)
	}
}

// count returns a counter's total, or 0 if the runner has not reported it.
func count(result beam.PipelineResult, name string) (total int64) {
	if result == nil {
		return 0
	}
	for _, counter := range result.Metrics().AllMetrics().Counters() {
		if counter.Name() == name {
			total += counter.Result()
		}
	}
	return total
}
