package campaign

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/internal/format/ir"
)

// A trial is a program written out for runners, and what is expected of them.
type trial struct {
	*program
	expected outcome
	// judge returns nil if an outcome is close enough.
	judge  func(outcome) error
	folder string
	files  map[string][]byte
}

// The ends of the names of a trial's files, which are those of a frozen artifact's.
const (
	artifactFile = ".bc"
	inputsFile   = ".inputs.npz"
	resultsFile  = ".results.npz"
)

func newTrial(p *program, expected outcome, judge func(outcome) error) (*trial, error) {
	inputs, inputsErr := encodeNPZ(p.calls[0])
	folder, folderErr := os.MkdirTemp("", "amber-fuzz")
	if folderErr != nil {
		return nil, folderErr
	}
	t := &trial{p, expected, judge, folder, map[string][]byte{artifactFile: p.artifact, inputsFile: inputs}}
	err := errors.Join(inputsErr, os.WriteFile(t.path(artifactFile), p.artifact, 0o666), os.WriteFile(t.path(inputsFile), inputs, 0o666))
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *trial) close() { os.RemoveAll(t.folder) }

func (t *trial) path(ending string) string { return filepath.Join(t.folder, "program"+ending) }

func (t *trial) ask(r *runner, flags ...string) answer {
	return r.start(append([]string{t.path(artifactFile), "--input", t.path(inputsFile), "--output", "-"}, flags...)...)
}

// mark returns nil if an answer is right.
func (t *trial) mark(a answer) error {
	got, err := a.outcome(t.expected)
	if err != nil {
		return err
	}
	return t.judge(got)
}

// The outcomes of a trial follow the runner's name.
const (
	runnerPrefix = "runner "
	lacksOp      = "lacks op "
)

func (r *runner) label() string { return runnerPrefix + r.path + ": " }

// try returns the runner's outcome, or a finding.
func (t *trial) try(r *runner) (string, error) {
	a, needs := t.ask(r), versionOf(t.artifact)
	if r.version < needs {
		if a.says("needs format " + needs.String()) {
			return "names the version", nil
		}
		return "", fmt.Errorf("%stakes a file that is too new\nexpected a refusal with \"needs format %s\", got %s",
			r.label(), needs, fmt.Sprint(a.failure()))
	}
	isLacked := func(op ir.Op) bool { return op.String() == a.lacks() }
	if !r.isAmber && a.lacks() != "" && slices.ContainsFunc(storedOps(t.artifact), isLacked) {
		return lacksOp + a.lacks(), nil
	}
	difference := t.mark(a)
	if difference == nil {
		return "agrees", nil
	}
	if fault := t.knownFault(r, a); fault != nil {
		return "has the known fault " + fault.name, nil
	}
	return "", fmt.Errorf("%sdiffers\n%w", r.label(), difference)
}

// checkRunners gives the program to each runner.
func (c *compat) checkRunners(p *program, expected outcome, judge func(outcome) error) error {
	if len(c.runners) == 0 {
		return nil
	}
	t, err := newTrial(p, expected, judge)
	if err != nil {
		return err
	}
	defer t.close()
	var failures []error
	for _, r := range c.runners {
		outcome, err := t.try(r)
		if err != nil {
			failures = append(failures, err)
		} else if outcome != "agrees" || p.report.Unjudged == "" {
			p.report.Count(r.label(), outcome)
		}
	}
	if len(failures) > 0 {
		p.report.Files = t.files
		if results, err := encodeNPZ(expected.results); err == nil && expected.trap == "" {
			p.report.Files[resultsFile] = results
		}
	}
	return errors.Join(failures...)
}

// Conclude fails a runner that has passed by lacking too much.
func (c *compat) Conclude(s *harness.Summary) error {
	var problems []error
	for _, r := range c.runners {
		ops, programs := 0, 0
		for outcome, count := range s.Outcomes {
			if strings.HasPrefix(outcome, r.label()+lacksOp) {
				ops++
				programs += count
			}
		}
		if 10*ops > len(ir.Ops()) || 2*programs > s.Cases {
			problems = append(problems, fmt.Errorf("%slacks %d of the %d ops, and so skips %d of %d programs",
				r.label(), ops, len(ir.Ops()), programs, s.Cases))
		}
	}
	return errors.Join(problems...)
}
