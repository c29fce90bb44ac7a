package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/vm"
)

// DefaultTolerance is how far results may be from those expected, unless flags say otherwise.
var DefaultTolerance = Tolerance{Floats: check.Rule{Relative: 1e-4, Absolute: 1e-6}}

// Runner holds the flags of amber run, and does what they say.
type Runner struct {
	// Artifact returns the artifact at a path, or made from the source there.
	Artifact func(path string) ([]byte, error)
	// Profile is nil unless steps are being timed.
	Profile *Profile

	Machine
	flags            *pflag.FlagSet
	grid             vm.Grid
	function         string
	inputs, expected []string
	output, dumpDir  string
	rule             check.Rule

	named, profile, checkNaN, selfTest, info bool
}

// RunHelp describes inputs and outputs, for the commands that take them.
const RunHelp = `An input is a file (.npy, .npz, .safetensors, .csv or .json), values such as
[[1,2],[3,4]], or a literal with its type, such as 2x2xf32=1,2,3,4. Members of a
file bind by name, or by position if called arr_N. NAME=INPUT overrides one.
Other inputs fill the remaining arguments in order.
Results are printed, large ones abridged, unless --output or --expect is given.
Any one file may be -, for standard input or output.`

// Register adds the flags to cmd, and makes it run the program that its argument names.
func (r *Runner) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	r.flags = flags
	flags.StringVar(&r.function, "func", "", "call the function `NAME` (default: main, or the only one)")
	flags.StringArrayVarP(&r.inputs, "input", "i", nil, "take arguments from a file or literal `X`; may be repeated")
	flags.StringVarP(&r.output, "output", "o", "", "write the results to `FILE`: .npz, .npy, .safetensors, .csv or .json")
	flags.BoolVar(&r.named, "named", false, "write an .npz under the results' names, not arr_0, arr_1, ...")
	flags.StringArrayVar(&r.expected, "expect", nil, "fail unless the results match the file or literal `X`; may be repeated")
	flags.Float64Var(&r.rule.Relative, "rtol", DefaultTolerance.Floats.Relative, "relative tolerance of --expect and --self-test")
	flags.Float64Var(&r.rule.Absolute, "atol", DefaultTolerance.Floats.Absolute, "absolute tolerance of --expect and --self-test")
	r.Machine.Register(cmd)
	flags.IntVar(&r.grid.Replicas, "replicas", 0, "run `N` replicas; inputs may have, and results get, a first axis over the processes")
	flags.IntVar(&r.grid.Partitions, "partitions", 0, "run `N` partitions of each replica")
	flags.BoolVar(&r.profile, "profile", false, "print the time by op, layer and step to standard error")
	flags.BoolVar(&r.checkNaN, "check-nan", false, "fail if a result holds a NaN, naming the op that made it")
	flags.StringVar(&r.dumpDir, "dump", "", "write every intermediate value to `DIR`")
	flags.BoolVar(&r.selfTest, "self-test", false, "replay the samples that the artifact was compiled with")
	flags.BoolVar(&r.info, "info", false, "check the artifact, and print its digest, metadata and signatures")
	cmd.Args = OneFile
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return r.Run(cmd.Context(), args[0]) }
}

// OneFile accepts exactly one argument.
func OneFile(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("expected a file")
	}
	if len(args) > 1 {
		return fmt.Errorf("expected one file, found %d: %q", len(args), args)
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
	saysWhatToCall := len(r.inputs)+len(r.expected) > 0 || r.output != "" || r.function != ""
	switch {
	case streams > 1:
		return Usagef("standard input can serve only one file, and %d ask for it", streams)
	case !slices.Contains(outputExtensions, outputExtension(r.output)):
		return Usagef("--output: expected one of the extensions %v, found %q", outputExtensions, outputExtension(r.output))
	case r.named && r.output == "":
		return Usagef("--named needs --output")
	case min(r.grid.Replicas, r.grid.Partitions) < 0 || max(r.grid.Replicas, 1) > ir.MaxProcesses/max(r.grid.Partitions, 1):
		return Usagef("--replicas and --partitions: expected from 1 to %d processes in all", ir.MaxProcesses)
	case !(r.rule.Relative >= 0 && r.rule.Absolute >= 0):
		return Usagef("--rtol and --atol must not be negative")
	case r.selfTest && saysWhatToCall:
		return Usagef("--self-test takes its function, inputs and results from the artifact")
	case r.info && (saysWhatToCall || r.selfTest):
		return Usagef("--info calls nothing, so it takes no function, inputs or results")
	case r.selfTest && (r.checkNaN || r.dumpDir != ""):
		return Usagef("--check-nan and --dump look at one call: give its inputs in place of --self-test")
	}
	return r.Validate()
}

// tolerance applies to integers only the flags that were given.
func (r *Runner) tolerance() Tolerance {
	t := Tolerance{Floats: r.rule}
	if r.flags.Changed("rtol") {
		t.Integers.Relative = r.rule.Relative
	}
	if r.flags.Changed("atol") {
		t.Integers.Absolute = r.rule.Absolute
	}
	return t
}

// Run calls the program at path, and delivers its results.
func (r *Runner) Run(ctx context.Context, path string) error {
	if r.selfTest || r.info {
		return r.examine(ctx, path)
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

// examine does what needs only the artifact.
func (r *Runner) examine(ctx context.Context, path string) error {
	if err := r.validate(path); err != nil {
		return err
	}
	_, program, err := r.open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	if r.info {
		err = printInfo(program)
	} else {
		err = r.printSelfTest(ctx, program)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", Name(path), err)
	}
	return nil
}

func (r *Runner) printSelfTest(ctx context.Context, program *vm.Program) error {
	report, err := r.SelfTest(ctx, program, r.tolerance())
	if err == nil {
		_, err = fmt.Println("self-test passed:", report)
	}
	return err
}
