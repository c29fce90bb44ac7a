package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// Job is a loaded function with its inputs.
type Job struct {
	// LoadTime is how long it took to get from the file to a function that can be called.
	LoadTime time.Duration

	runner   *Runner
	program  *vm.Program
	function *vm.Func
	inputs   []*tensor.Tensor
	expected []*tensor.Tensor
}

// Prepare loads the program and the files that the flags name.
func (r *Runner) Prepare(path string) (job *Job, err error) {
	if err := r.validate(path); err != nil {
		return nil, err
	}
	if r.selfTest {
		return nil, Usagef("--self-test works only with run")
	}
	options := r.options()
	if r.profile && r.Profile == nil {
		r.Profile = new(Profile)
	}
	if r.Profile != nil {
		options = append(options, r.Profile.option())
	}
	start := time.Now()
	artifact, err := r.Artifact(path)
	if err != nil {
		return nil, err
	}
	job = &Job{runner: r}
	if job.program, err = r.Load(artifact, options...); err != nil {
		return nil, fmt.Errorf("%s: %w", Name(path), err)
	}
	job.LoadTime = time.Since(start)
	if job.function, err = job.program.Func(r.function); err == nil {
		job.inputs, err = Bind("input", job.function.Inputs(), r.inputs)
	}
	if err == nil && r.expected != nil {
		job.expected, err = Bind("result", job.function.Outputs(), r.expected)
	}
	if err != nil {
		return nil, errors.Join(err, job.Close())
	}
	return job, nil
}

// Close releases the program.
func (j *Job) Close() error { return j.program.Close() }

// Call calls the function once.
func (j *Job) Call(ctx context.Context) ([]*tensor.Tensor, error) {
	ctx, cancel := j.runner.Limit(ctx)
	defer cancel()
	if j.runner.grid.Replicas+j.runner.grid.Partitions > 0 {
		return callGrid(ctx, j.function, j.runner.grid, j.inputs)
	}
	return j.function.Call(ctx, j.inputs...)
}

// Repeat calls the function until the duration has passed, and returns the time of each call. The profile covers just these calls.
func (j *Job) Repeat(ctx context.Context, duration time.Duration) ([]time.Duration, error) {
	if profile := j.runner.Profile; profile != nil {
		*profile = Profile{}
	}
	var times []time.Duration
	for start := time.Now(); len(times) == 0 || time.Since(start) < duration; {
		before := time.Now()
		if _, err := j.Call(ctx); err != nil {
			return nil, err
		}
		times = append(times, time.Since(before))
	}
	if profile := j.runner.Profile; profile != nil {
		profile.Calls = len(times)
	}
	return times, nil
}

// Deliver prints the profile, writes the results and compares them, as far as the flags ask.
func (j *Job) Deliver(ctx context.Context, results []*tensor.Tensor) error {
	r, ports := j.runner, j.function.Outputs()
	if r.profile {
		if err := r.Profile.print(os.Stderr); err != nil {
			return err
		}
	}
	if r.output != "" {
		members := make([]tensor.Member, len(results))
		for i, result := range results {
			if members[i].Tensor = result; r.encoding() == tensor.Safetensors {
				members[i].Name = ports[i].Name
			}
		}
		if err := WriteBinary(ctx, r.output, func(w io.Writer) error { return tensor.Encode(w, r.encoding(), members...) }); err != nil {
			return err
		}
	}
	if r.expected == nil {
		return nil
	}
	if err := compare(r.tolerance, ports, results, j.expected); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, Count(len(results), "result"), "as expected")
	return nil
}

func compare(rule check.Rule, ports []vm.Port, results, expected []*tensor.Tensor) error {
	if len(results) != len(expected) {
		return fmt.Errorf("check failed: expected %s, found %d", Count(len(expected), "result"), len(results))
	}
	var errs []error
	for i, result := range results {
		if err := rule.Compare(result, expected[i]); err != nil {
			errs = append(errs, fmt.Errorf("check failed: result %d (%s): %w", i, ports[i].Name, err))
		}
	}
	return errors.Join(errs...)
}
