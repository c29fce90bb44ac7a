package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/tensor"
)

// fixedFlags are the flags that settle the inputs of an ONNX model.
type fixedFlags struct{ encoder.Fixed }

func (f *fixedFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("size", "ONNX: fix a named size, as in `batch_size=1`", assign(&f.Sizes, parseSize))
	flags.Func("shape", "ONNX: give an input's shape, as in `images=?x3x224x224`", assign(&f.Shapes, parseShape))
	flags.Func("constant", "ONNX: replace an input by a value, as in `axes=2xi64=0,1`", assign(&f.Constants, tensor.Parse))
}

// assign returns the parser of a flag NAME=VALUE that may be repeated.
func assign[T any](entries *map[string]T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		name, rest, found := strings.Cut(text, "=")
		if !found {
			return fmt.Errorf("expected NAME=VALUE")
		}
		if *entries == nil {
			*entries = map[string]T{}
		}
		value, err := parse(rest)
		(*entries)[name] = value
		return err
	}
}

func parseSize(text string) (int, error) {
	size, err := strconv.Atoi(text)
	if err != nil || size < 0 {
		return 0, fmt.Errorf("expected a size, found %q", text)
	}
	return size, nil
}

// parseShape reads sizes joined by x, with ? for one that stays dynamic. A scalar has none.
func parseShape(text string) ([]int, error) {
	shape := []int{}
	if text == "" {
		return shape, nil
	}
	for word := range strings.SplitSeq(text, "x") {
		if word == "?" {
			shape = append(shape, -1)
			continue
		}
		size, err := parseSize(word)
		if err != nil {
			return nil, err
		}
		shape = append(shape, size)
	}
	return shape, nil
}
