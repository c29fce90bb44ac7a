package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/internal/format/ir"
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
	grid             vm.Grid
	function         string
	inputs, expected []string
	output           string
	tolerance        check.Rule
	profile          bool
	selfTest         bool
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
	r.Machine.Register(cmd)
	flags.IntVar(&r.grid.Replicas, "replicas", 0, "run `N` replicas; inputs may have, and results get, a first axis over the processes")
	flags.IntVar(&r.grid.Partitions, "partitions", 0, "run `N` partitions of each replica")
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
	case min(r.grid.Replicas, r.grid.Partitions) < 0 || max(r.grid.Replicas, 1) > ir.MaxProcesses/max(r.grid.Partitions, 1):
		return Usagef("--replicas and --partitions: expected from 1 to %d processes in all", ir.MaxProcesses)
	case !(r.tolerance.Relative >= 0 && r.tolerance.Absolute >= 0):
		return Usagef("--rtol and --atol must not be negative")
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
		for i, port := range job.function.Outputs() {
			if _, err := fmt.Printf("%s: %s\n", Escape(port.Name), results[i]); err != nil {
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
