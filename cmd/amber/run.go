package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/amber/amber/internal/app/cli"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run an artifact or a source",
		Long:  "Run an artifact, or compile a source and run it.\n\n" + cli.RunHelp,
		Example: `  amber run model.bc --input images.npy
  amber run add.mlir --input 2xf32=1,2 --input 2xf32=3,4
  amber run model.bc --input inputs.npz --expect expected.npz --rtol 1e-5
  amber run model.bc --input inputs.npz --output results.npz --profile`,
	}
	runs(cmd, (*cli.Runner).Run)
	return cmd
}

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench FILE",
		Short: "Time a program",
		Long:  "Time loading a program, its first call, and the median of the calls after it.\nIt takes the flags of run.",
		Example: `  amber bench model.bc --input inputs.npz
  amber bench model.bc --input inputs.npz --time 5s --threads 1 --json`,
	}
	var duration time.Duration
	var asJSON bool
	cmd.Flags().DurationVar(&duration, "time", time.Second, "keep calling for this long")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	runs(cmd, func(r *cli.Runner, ctx context.Context, path string) error {
		t, err := bench(ctx, r, path, duration)
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(t)
		}
		_, err = fmt.Printf("median %s and fastest %s of %s; load %s, first call %s\n",
			rounded(t.Median), rounded(t.Min), cli.Count(t.Runs, "run"), rounded(t.Load), rounded(t.FirstCall))
		return err
	})
	for _, flag := range []string{"self-test", "info"} {
		_ = cmd.Flags().MarkHidden(flag) // fails only if there is no such flag
	}
	return cmd
}

// runs gives cmd the flags of amber-run, and --pprof.
func runs(cmd *cobra.Command, run func(r *cli.Runner, ctx context.Context, path string) error) {
	r := &cli.Runner{Artifact: readArtifact}
	r.Register(cmd)
	pprofPath := cmd.Flags().String("pprof", "", "write the time of each step to `FILE`, for go tool pprof")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *pprofPath != "" {
			r.Profile = new(cli.Profile)
		}
		if err := run(r, cmd.Context(), args[0]); err != nil || *pprofPath == "" {
			return err
		}
		return cli.WriteBinary(cmd.Context(), *pprofPath, toPprof(r.Profile).Write)
	}
}

type timing struct {
	Median    time.Duration `json:"median_ns"`
	Min       time.Duration `json:"min_ns"`
	Runs      int           `json:"runs"`
	Load      time.Duration `json:"load_ns"`
	FirstCall time.Duration `json:"first_call_ns"`
}

func bench(ctx context.Context, r *cli.Runner, path string, duration time.Duration) (*timing, error) {
	job, err := r.Prepare(path)
	if err != nil {
		return nil, err
	}
	defer job.Close()
	start := time.Now()
	results, err := job.Call(ctx)
	if err != nil {
		return nil, err
	}
	first := time.Since(start)
	times, err := job.Repeat(ctx, duration)
	if err != nil {
		return nil, err
	}
	slices.Sort(times)
	return &timing{times[len(times)/2], times[0], len(times), job.LoadTime, first}, job.Deliver(ctx, results)
}

// rounded keeps three or four digits.
func rounded(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 2000 {
		unit *= 10
	}
	return d.Round(unit)
}
