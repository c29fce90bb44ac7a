package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/amber/amber/internal/app/nantrace"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/settings"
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
	dump     dump
	nans     *nantrace.Tracer // nil without --check-nan
}

// Prepare loads the program and the files that the flags name.
func (r *Runner) Prepare(path string) (job *Job, err error) {
	if err := r.validate(path); err != nil {
		return nil, err
	}
	if r.selfTest || r.info {
		return nil, Usagef("--self-test and --info work only with run")
	}
	start := time.Now()
	job = &Job{runner: r, dump: dump{dir: r.dumpDir}}
	artifact, program, err := r.open(path, job.probes()...)
	if err != nil {
		return nil, err
	}
	job.program = program
	job.LoadTime = time.Since(start)
	if err = job.readFiles(); err == nil && r.flags.Changed("seed") {
		err = artifact.checkSeed()
	}
	if err != nil {
		return nil, errors.Join(err, job.Close())
	}
	return job, nil
}

// probes returns the options that watch a call, as far as the flags ask.
func (j *Job) probes() (options []vm.Option) {
	r := j.runner
	if r.profile && r.Profile == nil {
		r.Profile = new(Profile)
	}
	if r.Profile != nil {
		options = append(options, r.Profile.option())
	}
	if r.checkNaN || r.dumpDir != "" {
		options = append(options, func(s *settings.Settings) { s.OnValues = j.observe })
	}
	return options
}

func (j *Job) observe(in *ir.Instr, args, _, results []*tensor.Tensor) error {
	if j.nans != nil {
		j.nans.Observe(in, args, results)
	}
	if j.dump.dir == "" || in.Op == ir.OpConstant {
		return nil
	}
	for _, result := range results {
		if err := j.dump.add(in, result); err != nil {
			return fmt.Errorf("--dump: %w", err)
		}
	}
	return nil
}

// readFiles reads the inputs and what is expected, and makes sure that no output will destroy them.
func (j *Job) readFiles() (err error) {
	r := j.runner
	j.function, err = j.program.Func(r.function)
	if errors.Is(err, vm.ErrNoFunc) && r.function == "" {
		return fmt.Errorf("%w; choose one with --func", err)
	}
	if err != nil {
		return err
	}
	if j.inputs, err = Bind("input", j.function.Inputs(), r.inputs, j.function.Outputs()...); err != nil {
		return err
	}
	if r.expected != nil {
		if j.expected, err = Bind("result", j.function.Outputs(), r.expected); err != nil {
			return err
		}
	}
	if err := CheckOutput(r.output); err != nil || j.dump.dir == "" {
		return err
	}
	if err := j.dump.open(); err != nil {
		return fmt.Errorf("--dump: %w", err)
	}
	return nil
}

// Close releases the program.
func (j *Job) Close() error { return errors.Join(j.program.Close(), j.dump.close()) }

// Call calls the function once.
func (j *Job) Call(ctx context.Context) ([]*tensor.Tensor, error) {
	ctx, cancel := j.runner.Limit(ctx)
	defer cancel()
	grid := j.runner.grid
	if grid.Replicas+grid.Partitions == 0 {
		j.watch(j.inputs)
		results, err := j.function.Call(ctx, j.inputs...)
		if err != nil {
			return nil, err
		}
		return results, j.findNaN(results)
	}
	lists, err := splitInputs(j.function.Inputs(), grid, j.inputs)
	if err != nil {
		return nil, err
	}
	j.watch(lists...)
	if lists, err = j.function.CallGrid(ctx, grid, lists...); err != nil {
		return nil, err
	}
	if err := j.findNaN(lists...); err != nil {
		return nil, err
	}
	return stackResults(lists)
}

// watch starts to trace the NaNs of a call, given each process's inputs, if the flags ask for that.
func (j *Job) watch(lists ...[]*tensor.Tensor) {
	if !j.runner.checkNaN {
		return
	}
	j.nans = nantrace.New()
	for _, inputs := range lists {
		j.nans.AddInputs(j.function.Inputs(), inputs)
	}
}

func (j *Job) findNaN(lists ...[]*tensor.Tensor) (err error) {
	for i := 0; j.nans != nil && i < len(lists) && err == nil; i++ {
		err = j.nans.Check(j.function.Outputs(), lists[i])
	}
	return err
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
		if err := writeResults(ctx, r.output, r.named, ports, results); err != nil {
			return err
		}
	}
	if r.expected == nil {
		return nil
	}
	if err := compare(r.tolerance(), ports, results, j.expected); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, Count(len(results), "result"), "as expected")
	return nil
}
