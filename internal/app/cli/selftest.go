package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// SelfTest verifies an artifact and replays its samples. It allows a tolerance,
// as only runners of the release that recorded them promise the same bits.
func (m *Machine) SelfTest(ctx context.Context, program *vm.Program, tolerance Tolerance) (report string, err error) {
	samples := program.Samples()
	if len(samples) == 0 {
		return "", errors.New("the artifact has no samples: compile it with --sample")
	}
	if _, err := program.Digest(); err != nil {
		return "", err
	}
	agreement := "the same bits"
	for i, sample := range samples {
		results, ports, err := m.Replay(ctx, program, sample)
		if err == nil {
			err = compare(tolerance, ports, results, sample.Results)
		}
		if err != nil {
			return "", fmt.Errorf("sample %d: %w", i, err)
		}
		if !slices.EqualFunc(results, sample.Results, func(a, b *tensor.Tensor) bool { return bytes.Equal(a.Bytes(), b.Bytes()) }) {
			agreement = "results within tolerance"
		}
	}
	return Count(len(samples), "sample") + " gave " + agreement, nil
}

// Replay makes a sample's call in a session of its own, and returns the results and their ports.
func (m *Machine) Replay(ctx context.Context, program *vm.Program, sample vm.Sample) ([]*tensor.Tensor, []vm.Port, error) {
	session := program.NewSession()
	defer session.Close()
	session.Reset(sample.Seed)
	f, err := session.Func(sample.Func)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := m.Limit(ctx)
	defer cancel()
	results, err := f.Call(ctx, sample.Inputs...)
	return results, f.Outputs(), err
}
