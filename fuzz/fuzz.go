// Package fuzz tests Amber's promises on random and damaged programs. It is the
// command amber-fuzz, which docs/compatibility.md describes.
//
// A campaign (internal/campaign) makes cases, which are files, and judges them. The
// harness (internal/harness) feeds them to a child process, and shrinks and keeps those that fail.
package fuzz

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/amber/amber/fuzz/internal/campaign"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/internal/app/cli"
)

// Main runs amber-fuzz with the process's arguments, and returns the exit status.
// It starts its own executable again, with the same arguments, to run the cases.
func Main() int {
	root := &cobra.Command{
		Use:   "amber-fuzz",
		Short: "Test Amber on random and damaged programs",
		Example: `  amber-fuzz differential --seed 1 --time 15m --out findings
  amber-fuzz differential findings/3f2a9c1e.amber    replay a finding`,
		RunE: func(*cobra.Command, []string) error {
			return cli.Usagef("expected a campaign: decoder, sources, compat or differential")
		},
	}
	var corpus, runners []string
	var xla string
	decoder := command("decoder", "Damaged artifacts are refused cleanly or run safely", campaign.Decoder)
	sources := command("sources", "Damaged sources and tensor files are refused cleanly or run safely",
		func() (harness.Campaign, error) { return campaign.Sources(corpus) })
	sources.Flags().StringArrayVar(&corpus, "corpus", []string{"."}, "take the files to damage from this `folder`; repeatable")
	compat := command("compat", "Every writer's files run on every reader, or name the version they need",
		func() (harness.Campaign, error) { return campaign.Compat(runners) })
	compat.Flags().StringArrayVar(&runners, "runner", nil, "also test the amber-run at this `path`; repeatable")
	differential := command("differential", "Results agree with and without optimization, and on every instruction set",
		func() (harness.Campaign, error) { return campaign.Differential(xla), nil })
	differential.Flags().StringVar(&xla, "xla", "", "compare with XLA instead, through this `python` that has JAX")
	root.AddCommand(decoder, sources, compat, differential)
	return cli.Main(root)
}

func command(name, promise string, open func() (harness.Campaign, error)) *cobra.Command {
	o := harness.Options{Name: name, Progress: os.Stderr, Live: cli.IsTerminal(os.Stderr)}
	memory, shard, child := cli.Bytes(4<<30), "", false
	cmd := &cobra.Command{Use: name + " [FINDING...]", Short: promise}
	flags := cmd.Flags()
	flags.Uint64Var(&o.Seed, "seed", 1, "the seed, which decides every case")
	flags.DurationVar(&o.Time, "time", time.Minute, "stop after this long")
	flags.IntVar(&o.Cases, "cases", 0, "stop after this many cases, if not 0")
	flags.BoolVar(&o.First, "first", false, "stop at the first finding")
	flags.StringVar(&o.Out, "out", "", "write the findings and summary.json to this `folder`")
	flags.StringVar(&shard, "shard", "1/1", "run part `i/n` of the seed's cases")
	flags.DurationVar(&o.CaseTime, "case-time", 20*time.Second, "the processor time after which a case is a finding")
	flags.Var(&memory, "case-memory", "the address space that a case may use")
	flags.BoolVar(&child, harness.ChildFlag, false, "")
	flags.Lookup(harness.ChildFlag).Hidden = true

	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if _, err := fmt.Sscanf(shard+"\n", "%d/%d\n", &o.Shard, &o.Shards); err != nil || o.Shard < 1 || o.Shard > o.Shards {
			return cli.Usagef("--shard: expected i/n with i from 1 to n, found %q", shard)
		}
		c, err := open()
		if err != nil {
			return err
		}
		if child {
			return harness.Serve(c, int64(memory), o.CaseTime)
		}
		if len(files) > 0 {
			return harness.Replay(cmd.Context(), files, o)
		}
		summary, err := harness.Run(cmd.Context(), c, o)
		if err != nil {
			return err
		}
		if err := json.NewEncoder(os.Stdout).Encode(summary); err != nil || len(summary.Findings) == 0 {
			return err
		}
		return fmt.Errorf("%s in %s", cli.Count(len(summary.Findings), "finding"), cli.Count(summary.Cases, "case"))
	}
	return cmd
}
