// Charlm continues a text in the manner of Newton's Opticks, one byte at a time.
// The model is a small transformer, whose KV cache lives in a session.
//
//	go run ./examples/charlm -prompt "The Rays of Light"
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"unicode"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

//go:embed model.bc
var artifact []byte

func main() {
	prompt := flag.String("prompt", "The Rays of Light", "the ASCII text to continue")
	length := flag.Int("length", 400, "the number of bytes to add")
	temperature := flag.Float64("temperature", 0.7, "0 always takes the likeliest byte")
	seed := flag.Uint64("seed", 1, "the seed for sampling")
	flag.Parse()
	sample := sampler(rand.New(rand.NewPCG(*seed, 0)), *temperature)
	if err := generate(context.Background(), os.Stdout, *prompt, *length, sample); err != nil {
		log.Fatal(err)
	}
	fmt.Println()
}

func generate(ctx context.Context, w io.Writer, prompt string, length int, sample func(logits []float32) byte) error {
	if prompt == "" || strings.ContainsFunc(prompt, func(r rune) bool { return r > unicode.MaxASCII }) {
		return errors.New("expected a prompt of one or more ASCII characters")
	}
	program, err := vm.Load(artifact)
	if err != nil {
		return err
	}
	defer program.Close()
	step, err := program.NewSession().Func("main")
	if err != nil {
		return err
	}

	// Every step uses the same two tensors, and updates the cache in place.
	inputs, outputs := []*tensor.Tensor{tensor.Scalar[int64](0)}, make([]*tensor.Tensor, 1)
	current := tensor.Data[int64](inputs[0])
	for i := range len(prompt) + length {
		if i < len(prompt) {
			current[0] = int64(prompt[i])
		} else {
			current[0] = int64(sample(tensor.Data[float32](outputs[0])))
		}
		if _, err := fmt.Fprintf(w, "%c", current[0]); err != nil {
			return err
		}
		if err := step.CallInto(ctx, outputs, inputs...); err != nil {
			return err
		}
	}
	return nil
}

// sampler draws a printable byte from the softmax of the logits, by taking the greatest after adding Gumbel noise.
func sampler(random *rand.Rand, temperature float64) func(logits []float32) byte {
	return func(logits []float32) byte {
		choice, best := byte(' '), math.Inf(-1)
		for b := byte(' '); b <= '~'; b++ {
			if score := float64(logits[b]) - temperature*math.Log(random.ExpFloat64()); score > best {
				choice, best = b, score
			}
		}
		return choice
	}
}
