// Planted checks that the campaigns catch bugs. Run it from the root of the repository:
//
//	fuzz/planted/run [--check] [--pytorch CASES] [NAME...]
//
// All the bugs go into one build of the commands, through an overlay that leaves the tree as it is.
// In that build, and in no other, the variable AMBER_PLANTED switches on one bug at a time.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	checkOnly := flag.Bool("check", false, "only check that each bug still finds its place in the code")
	pytorchCases := flag.String("pytorch", "",
		"hunt the bugs of the PyTorch importer, with the cases that fuzz/pytorch/export.py wrote to this `folder`")
	flag.Parse()
	if err := run(*checkOnly, *pytorchCases, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "planted:", err)
		os.Exit(1)
	}
}

func run(checkOnly bool, pytorchCases string, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if len(names) == 0 && !checkOnly {
		chosen = slices.DeleteFunc(slices.Clone(chosen), func(b bug) bool { return (b.campaign == pytorchCampaign) != (pytorchCases != "") })
	}
	files, err := plant(chosen)
	if err != nil || checkOnly {
		return err
	}
	folder, err := os.MkdirTemp("", "amber-planted")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := build(files, folder); err != nil {
		return err
	}
	// The campaigns, and what they start, must find the commands with the bugs first.
	if err := os.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return err
	}
	missed := 0
	for _, b := range chosen {
		if how, err := b.hunt(filepath.Join(folder, b.name), pytorchCases); err != nil {
			missed++
			fmt.Printf("MISSED %s (%s): %v\n", b.name, b.what, err)
		} else {
			fmt.Printf("caught %s: %s\n", b.name, how)
		}
	}
	if missed > 0 {
		return fmt.Errorf("%d of %d bugs were missed", missed, len(chosen))
	}
	return nil
}

func choose(names []string) (chosen []bug, err error) {
	if len(names) == 0 {
		return bugs, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(bugs, func(b bug) bool { return b.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no bug is named %q", name)
		}
		chosen = append(chosen, bugs[i])
	}
	return chosen, nil
}

// command returns a command line that runs with the named bug, or with none.
func command(bugName string, words ...string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = append(os.Environ(), switchName+"="+bugName)
	return cmd
}

// hunt runs the bug's campaign until its first finding, which must pass without the bug: or it has found something else.
func (b bug) hunt(out, pytorchCases string) (how string, err error) {
	campaign := append([]string{"amber-fuzz"}, strings.Fields(b.campaign)...)
	flags := []string{"--first", "--shrink-time", "0", "--time", "3m", "--out", out}
	if b.campaign == pytorchCampaign {
		campaign = []string{"python3", "fuzz/pytorch/check.py"}
		flags = []string{"--first", pytorchCases}
	}
	stdout, err := command(b.name, slices.Concat(campaign, flags)...).Output()
	var summary struct {
		Cases    int
		Findings []struct {
			Signature, File string
			Case            int
		}
	}
	if json.Unmarshal(stdout, &summary) != nil {
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return "", fmt.Errorf("%w: %s", err, exit.Stderr)
		}
		return "", errors.Join(errors.New("the campaign gave no summary"), err)
	}
	if len(summary.Findings) == 0 {
		return "", fmt.Errorf("nothing was found in %d cases", summary.Cases)
	}
	found := summary.Findings[0]
	if output, err := command("", append(campaign, found.File)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("case %d fails without the bug too:\n%s", found.Case, output)
	}
	symptom, _, _ := strings.Cut(found.Signature, " with [")
	return fmt.Sprintf("%s, case %d: %s", campaign[1], found.Case, symptom), nil
}
