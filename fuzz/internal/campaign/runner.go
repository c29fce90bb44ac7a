package campaign

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/amber/amber/format"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/tensor"
)

// A runner is a real amber-run, of this release or another.
type runner struct {
	path    string
	version format.Version
}

func findRunner(path string) (runner, error) {
	output, err := exec.Command(path, "--version").Output()
	if err != nil {
		return runner{}, fmt.Errorf("%s --version: %w", path, err)
	}
	match := regexp.MustCompile(`format (\d+\.\d+)`).FindSubmatch(output)
	if match == nil {
		return runner{}, fmt.Errorf("%s --version: expected a format version, found %q", path, output)
	}
	version, err := format.ParseVersion(string(match[1]))
	return runner{path, version}, err
}

// checkRunners gives the program to each runner, and the outcome to judge. Own is this release's.
func (c *compat) checkRunners(p *program, own outcome, report *harness.Report, judge func(outcome) error) error {
	if len(c.runners) == 0 {
		return nil
	}
	folder, err := os.MkdirTemp("", "amber-fuzz")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	args := []string{filepath.Join(folder, "program.bc"), "--input", filepath.Join(folder, "inputs.npz"), "--threads", "1"}
	if err := errors.Join(os.WriteFile(args[0], p.artifact, 0o666), tensor.WriteFile(args[2], members(p.inputs)...)); err != nil {
		return err
	}
	needs := versionOf(p.artifact)
	for _, r := range c.runners {
		attempt := func(more ...string) error {
			got, err := r.run(own, append(more, args...))
			if err != nil {
				return err
			}
			return judge(got)
		}
		switch err := attempt(); {
		case r.version < needs && err != nil && strings.Contains(err.Error(), "needs format "+needs.String()):
			report.Count("runner ", r.version, " names the version")
		case r.version < needs:
			return errors.Join(fmt.Errorf("runner %s: expected a refusal that names %s", r.version, needs), err)
		case err == nil:
			report.Count("runner ", r.version, " agrees")
		case attempt("--no-opt") == nil:
			// It has read the file rightly. A fault in the planner of a past release is beyond repair, and is only counted.
			report.Count("runner ", r.version, " agrees only with --no-opt")
		default:
			return fmt.Errorf("runner %s differs\n%w", r.version, err)
		}
	}
	return nil
}

func members(tensors []*tensor.Tensor) []tensor.Member {
	list := make([]tensor.Member, len(tensors))
	for i, t := range tensors {
		list[i].Tensor = t
	}
	return list
}

// run returns an error for anything but results or a trap. This release's outcome supplies the types
// that an .npz file cannot name, and the words for a trap, which the promise leaves open.
func (r runner) run(own outcome, args []string) (outcome, error) {
	output, err := exec.Command(r.path, append(args, "--output", "-")...).Output()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		if own.trap != "" && bytes.Contains(exit.Stderr, []byte("trap:")) {
			return own, nil
		}
		return outcome{}, fmt.Errorf("%w: %s", err, exit.Stderr)
	} else if err != nil {
		return outcome{}, err
	}
	return decodeResults(output, own)
}

func decodeResults(npz []byte, like outcome) (o outcome, err error) {
	found, err := tensor.Decode(npz)
	if err != nil || len(found) != len(like.results) {
		return o, errors.Join(fmt.Errorf("expected %d results and the trap %q, found %d results", len(like.results), like.trap, len(found)), err)
	}
	for i, m := range found {
		o.results = append(o.results, m.As(like.results[i].DType()))
	}
	return o, nil
}
