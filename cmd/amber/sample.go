package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/entry"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// sampler runs a module that is being compiled.
type sampler struct {
	ctx     context.Context
	machine *cli.Machine
}

func (s sampler) load(module *format.Module) (*vm.Program, error) {
	artifact, err := encoder.Encode(module, encoder.Options{})
	if err != nil {
		return nil, err
	}
	return s.machine.Load(artifact)
}

// stillCallable returns the samples whose functions take what they did before an edit.
func stillCallable(m *ir.Module, samples []ir.Sample) []encoder.Sample {
	var kept []encoder.Sample
	for _, sample := range samples {
		if f, err := entry.Find(m, sample.Func); err == nil && len(f.Body.Params) == len(sample.Inputs) {
			kept = append(kept, encoder.Sample(sample))
		}
	}
	if dropped := len(samples) - len(kept); dropped > 0 {
		cli.Warnf("dropped %s with arguments that are now bound: record others with --sample", cli.Count(dropped, "sample"))
	}
	return kept
}

// record returns the samples with the module's results, and then a call of the function for each source of inputs.
func (s sampler) record(module *format.Module, samples []encoder.Sample, function string, sources []string) ([]encoder.Sample, error) {
	if len(samples)+len(sources) == 0 {
		return nil, nil
	}
	program, err := s.load(module)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	for _, source := range sources {
		f, err := program.Func(function)
		if err != nil {
			return nil, err
		}
		inputs, err := cli.Bind("input", f.Inputs(), []string{source})
		if err != nil {
			return nil, err
		}
		samples = append(samples, encoder.Sample{Func: f.Name(), Inputs: inputs})
	}
	for i, sample := range samples {
		if samples[i].Results, _, err = s.machine.Replay(s.ctx, program, vm.Sample(sample)); err != nil {
			return nil, err
		}
	}
	return samples, nil
}

// printMovement says how far the samples' results are from those of the module before it was quantized.
func (s sampler) printMovement(w io.Writer, exact *format.Module, samples []encoder.Sample) error {
	if len(samples) == 0 {
		return nil
	}
	program, err := s.load(exact)
	if err != nil {
		return err
	}
	defer program.Close()
	t := cli.NewTable(w)
	for i, sample := range samples {
		results, ports, err := s.machine.Replay(s.ctx, program, vm.Sample(sample))
		if err != nil {
			return err
		}
		for j, result := range results {
			t.Row(fmt.Sprintf("sample %d, %s:", i, ports[j].Name), movement(result, sample.Results[j]))
		}
	}
	return t.Flush()
}

func movement(before, after *tensor.Tensor) string {
	if !slices.Equal(before.Shape(), after.Shape()) {
		return fmt.Sprintf("its shape went from %v to %v", before.Shape(), after.Shape())
	}
	dtype := before.DType()
	if dtype == ir.Opaque || bytes.Equal(before.Bytes(), after.Bytes()) {
		return "did not move"
	}
	moved := weight.Numbers(nil, dtype, after.Bytes())
	var changed int
	var largest, change, cross, squaresBefore, squaresAfter float64
	for i, x := range weight.Numbers(nil, dtype, before.Bytes()) {
		y := moved[i]
		if x != y {
			changed++
		} else if math.IsInf(x, 0) {
			continue // a mask, which would make every sum NaN
		}
		largest = max(largest, math.Abs(x-y))
		change += (x - y) * (x - y)
		cross += x * y
		squaresBefore += x * x
		squaresAfter += y * y
	}
	if dtype.IsInteger() || dtype == tensor.Bool {
		return fmt.Sprintf("%d of %s changed", changed, cli.Count(len(moved), "element"))
	}
	return fmt.Sprintf("moved by at most %.3g, and by %.3g%% of its norm; cosine %.6f",
		largest, 100*math.Sqrt(change/squaresBefore), cross/math.Sqrt(squaresBefore*squaresAfter))
}
