// Amber-fuzz runs the campaigns that test Amber's promises. docs/compatibility.md is its manual.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/amber/amber/fuzz"
	"github.com/amber/amber/internal/app/cli"
)

func main() { os.Exit(cli.Main(rootCommand())) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "amber-fuzz",
		Short: "Test Amber on random and damaged programs",
		Example: `  amber-fuzz differential --seed 1 --time 15m --out findings
  amber-fuzz differential findings/3f2a9c1e.amber    replay a finding`,
		RunE: func(*cobra.Command, []string) error {
			return cli.Usagef("expected a campaign: decoder, sources, compat or differential")
		},
	}
	root.AddCommand(decoderCommand(), sourcesCommand(), compatCommand(), differentialCommand())
	return root
}

func decoderCommand() *cobra.Command {
	var corpus []string
	cmd := campaignCommand("decoder", "Damaged artifacts are refused cleanly or run safely",
		func() (fuzz.Campaign, []string, error) { return fuzz.Decoder(corpus), nil, nil })
	cmd.Flags().StringArrayVar(&corpus, "corpus", nil, "also take artifacts, or what Go's fuzzer kept, from this `folder`; repeatable")
	return cmd
}

func sourcesCommand() *cobra.Command {
	var corpus []string
	largest := cli.Bytes(256 << 10)
	cmd := campaignCommand("sources", "Damaged sources and tensor files are refused cleanly or run safely",
		func() (fuzz.Campaign, []string, error) {
			return fuzz.Sources(corpus, int64(largest), readers...), nil, nil
		})
	cmd.Flags().StringArrayVar(&corpus, "corpus", []string{"."}, "take the files to damage from this `folder`; repeatable")
	cmd.Flags().Var(&largest, "max-file", "leave out, with a warning, the larger files: they are slow, and mostly weights")
	return cmd
}

func compatCommand() *cobra.Command {
	var runners []string
	cmd := campaignCommand("compat", "Every writer's files run on every reader, or name the version they need",
		func() (c fuzz.Campaign, flags []string, err error) {
			for _, runner := range runners {
				flags = append(flags, "--runner", runner)
			}
			c, err = fuzz.Compat(runners)
			return c, flags, err
		})
	cmd.Flags().StringArrayVar(&runners, "runner", nil, "also test the runner at this `path`, as docs/runners.md describes; repeatable")
	return cmd
}

func differentialCommand() *cobra.Command {
	var python string
	cmd := campaignCommand("differential", "Results agree with f64, with and without optimization, and on every instruction set",
		func() (c fuzz.Campaign, flags []string, err error) {
			if python != "" {
				flags = []string{"--xla", python}
			}
			return fuzz.Differential(python), flags, nil
		})
	cmd.Flags().StringVar(&python, "xla", "", "compare with XLA instead, through this `python` that has JAX")
	return cmd
}
