package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/amber/amber/fuzz"
	"github.com/amber/amber/internal/app/cli"
)

// An opener returns a campaign, and the flags without which its findings do not replay.
type opener func() (c fuzz.Campaign, replayFlags []string, err error)

// campaignFlags are those that all campaigns have.
type campaignFlags struct {
	fuzz.Options
	memory cli.Bytes
	shard  string
	child  bool
}

func campaignCommand(name, promise string, open opener) *cobra.Command {
	f := &campaignFlags{Options: fuzz.Options{Name: name}, memory: 4 << 30}
	cmd := &cobra.Command{Use: name + " [FINDING...]", Short: promise}
	flags := cmd.Flags()
	flags.Uint64Var(&f.Seed, "seed", 1, "the seed, which decides every case")
	flags.DurationVar(&f.Time, "time", time.Minute, "stop after this long; with --cases there is no default")
	flags.IntVar(&f.Cases, "cases", 0, "run this many cases, and fail if --time runs out first")
	flags.BoolVar(&f.First, "first", false, "stop at the first finding")
	flags.StringVar(&f.Out, "out", "", "write the findings and summary.json to this `folder`")
	flags.IntVar(&f.Jobs, "jobs", runtime.GOMAXPROCS(0), "run `N` cases at once")
	flags.StringVar(&f.shard, "shard", "1/1", "run part `i/n` of the seed's cases")
	flags.DurationVar(&f.CaseTime, "case-time", 20*time.Second, "the processor time after which a case is a finding")
	flags.Var(&f.memory, "case-memory", "the address space that a case may use")
	flags.DurationVar(&f.ShrinkTime, "shrink-time", 20*time.Second, "the time to spend on making a finding smaller")
	flags.BoolVar(&f.child, fuzz.ChildFlag, false, "")
	flags.Lookup(fuzz.ChildFlag).Hidden = true
	cmd.RunE = func(cmd *cobra.Command, files []string) error { return f.run(cmd, open, files) }
	return cmd
}

func (f *campaignFlags) validate() error {
	_, err := fmt.Sscanf(f.shard+"\n", "%d/%d\n", &f.Shard, &f.Shards)
	switch {
	case err != nil || f.Shard < 1 || f.Shard > f.Shards:
		return cli.Usagef("--shard: expected i/n with i from 1 to n, found %q", f.shard)
	case f.Jobs < 1:
		return cli.Usagef("--jobs: expected 1 or more, found %d", f.Jobs)
	case f.Cases < 0:
		return cli.Usagef("--cases: expected a count, found %d", f.Cases)
	case f.Time <= 0 || f.CaseTime < time.Millisecond:
		return cli.Usagef("--time and --case-time: expected a duration such as 20s")
	}
	return nil
}

func (f *campaignFlags) run(cmd *cobra.Command, open opener, files []string) error {
	if err := f.validate(); err != nil {
		return err
	}
	if f.Cases > 0 && !cmd.Flags().Changed("time") {
		f.Time = 0
	}
	c, replayFlags, err := open()
	if err != nil {
		return err
	}
	if f.child {
		return fuzz.Serve(c, int64(f.memory), f.CaseTime)
	}
	screen := newConsole(os.Stderr)
	f.Log, f.Progress = screen.log, screen.progress
	if len(files) > 0 {
		return fuzz.Replay(cmd.Context(), files, f.Options)
	}
	f.Replay = func(file string) string {
		return shellLine(slices.Concat([]string{os.Args[0], f.Name}, replayFlags, []string{file}))
	}
	summary, err := fuzz.Run(cmd.Context(), c, f.Options)
	if err != nil {
		return err
	}
	screen.log(summary.String())
	if err := json.NewEncoder(os.Stdout).Encode(summary); err != nil {
		return err
	}
	return summary.Err()
}

var plainWord = regexp.MustCompile(`^[\w./:@+-]+$`)

// shellLine joins words so that a POSIX shell parts them again.
func shellLine(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
