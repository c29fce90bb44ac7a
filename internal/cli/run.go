package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/amber/amber/internal/check"
	"github.com/amber/amber/internal/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// DefaultTolerance is how far results may be from those expected, unless flags say otherwise.
var DefaultTolerance = check.Rule{Relative: 1e-4, Absolute: 1e-6}

// Runner holds the flags of amber run, and does what they say.
type Runner struct {
	// Artifact returns the artifact at a path, or made from the source there.
	Artifact func(path string) ([]byte, error)
	// Profile is nil unless steps are being timed.
	Profile *Profile

	Machine
	probes
	function         string
	inputs, expected []string
	output           string
	tolerance        check.Rule
	profile          bool
	selfTest         bool
	grid             vm.Grid
}

// RunHelp describes inputs and outputs, for the commands that take them.
const RunHelp = `An input is an .npy, .npz or .safetensors file, or a literal such as
2x2xf32=1,2,3,4. Members of a file bind by name, or by position if called arr_N;
other inputs fill the remaining arguments in order, unless written NAME=INPUT.
Results are printed, large ones abridged, unless --output or --expect is given.
Any one file may be -, for standard input or output.`

// Register adds the flags to cmd, and makes it run the program that its argument names.
func (r *Runner) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&r.function, "func", "", "call the function `NAME` (default: main, or the only one)")
	flags.StringArrayVarP(&r.inputs, "input", "i", nil, "take arguments from a file or literal `X`; may be repeated")
	flags.StringVarP(&r.output, "output", "o", "", "write the results to `FILE`: .npz, .npy or .safetensors")
	flags.StringArrayVar(&r.expected, "expect", nil, "fail unless the results match the file or literal `X`; may be repeated")
	flags.Float64Var(&r.tolerance.Relative, "rtol", DefaultTolerance.Relative, "relative tolerance of --expect and --self-test")
	flags.Float64Var(&r.tolerance.Absolute, "atol", DefaultTolerance.Absolute, "absolute tolerance of --expect and --self-test")
	flags.IntVar(&r.grid.Replicas, "replicas", 0, "run `N` replicas; results, and inputs that differ among them, have a first axis over them")
	flags.IntVar(&r.grid.Partitions, "partitions", 0, "run `N` partitions of each replica, likewise")
	r.Machine.Register(cmd)
	flags.BoolVar(&r.profile, "profile", false, "print the time of each step to standard error")
	flags.BoolVar(&r.checkNaN, "check-nan", false, "stop at the first op that produces a NaN")
	flags.StringVar(&r.dumpDir, "dump", "", "write every intermediate value to `DIR`")
	flags.BoolVar(&r.selfTest, "self-test", false, "replay the samples that the artifact was compiled with")
	cmd.Args = OneFile
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return r.Run(cmd.Context(), args[0]) }
}

// OneFile accepts exactly one argument.
func OneFile(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("expected one file, found %d %q", len(args), args)
	}
	return nil
}

func (r *Runner) validate(path string) error {
	streams := 0
	for _, source := range append(append([]string{path}, r.inputs...), r.expected...) {
		if source == Stream || strings.HasSuffix(source, "="+Stream) {
			streams++
		}
	}
	switch encoding := r.encoding(); {
	case streams > 1:
		return Usagef("standard input can serve only one file, and %d ask for it", streams)
	case encoding != tensor.NPY && encoding != tensor.NPZ && encoding != tensor.Safetensors:
		return Usagef("--output: expected the extension .npz, .npy or .safetensors, found %q", string(encoding))
	case !(r.tolerance.Relative >= 0 && r.tolerance.Absolute >= 0):
		return Usagef("--rtol and --atol must not be negative")
	case min(r.grid.Replicas, r.grid.Partitions) < 0 || max(r.grid.Partitions, 1) > ir.MaxProcesses/max(r.grid.Replicas, 1):
		return Usagef("--replicas and --partitions: expected 1 to %d processes in all", ir.MaxProcesses)
	case r.selfTest && (len(r.inputs)+len(r.expected) > 0 || r.output != "" || r.function != ""):
		return Usagef("--self-test takes its function, inputs and results from the artifact")
	}
	return r.Validate()
}

// encoding returns that of the output. It is npz for a stream or a device.
func (r *Runner) encoding() tensor.Encoding {
	if extension := filepath.Ext(r.output); extension != "" {
		return tensor.Encoding(strings.ToLower(extension))
	}
	return tensor.NPZ
}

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

// Run calls the program at path, and delivers its results.
func (r *Runner) Run(ctx context.Context, path string) error {
	if r.selfTest {
		return r.runSelfTest(ctx, path)
	}
	job, err := r.Prepare(path)
	if err != nil {
		return err
	}
	defer job.Close()
	results, err := job.Call(ctx)
	if err != nil {
		return err
	}
	if r.Profile != nil {
		// The first call planned and packed, so it says little.
		const profileTime = 250 * time.Millisecond
		if _, err := job.Repeat(ctx, profileTime); err != nil {
			return err
		}
	}
	if r.output == "" && r.expected == nil {
		for i, result := range results {
			if _, err := fmt.Printf("%s: %s\n", Escape(job.function.Outputs()[i].Name), result); err != nil {
				return err
			}
		}
	}
	return job.Deliver(ctx, results)
}

func (r *Runner) runSelfTest(ctx context.Context, path string) error {
	if err := r.validate(path); err != nil {
		return err
	}
	artifact, err := r.Artifact(path)
	if err != nil {
		return err
	}
	report, err := r.SelfTest(ctx, artifact, r.tolerance, r.options()...)
	if err != nil {
		return fmt.Errorf("%s: %w", Name(path), err)
	}
	_, err = fmt.Println("self-test passed:", report)
	return err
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
	if grid := j.runner.grid; grid.Replicas+grid.Partitions > 0 {
		return callGrid(ctx, j.function, grid, j.inputs)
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
