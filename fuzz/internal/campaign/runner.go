package campaign

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/amber/amber/format"
	"github.com/amber/amber/tensor"
)

// A runner is a program that speaks the protocol in docs/runners.md.
type runner struct {
	path    string
	version format.Version
	// isAmber is set for an amber-run, of this release or another.
	isAmber bool
	// faults remembers which of the known ones it has.
	faults map[*knownFault]bool
}

// runnerTime is the wall time for one small program, on a machine that may be busy.
const runnerTime = 2 * time.Minute

var (
	formatWords = regexp.MustCompile(`format (\d+\.\d+)`)
	lacksWords  = regexp.MustCompile(`lacks op (\w+)`)
)

func findRunner(path string) (*runner, error) {
	r := &runner{path: path, faults: map[*knownFault]bool{}}
	answer := r.start("--version")
	if answer.err != nil {
		return nil, fmt.Errorf("%s --version: %w", path, answer.failure())
	}
	match := formatWords.FindSubmatch(answer.stdout)
	if match == nil {
		return nil, fmt.Errorf("%s --version: expected words such as \"format 1.1\", found %q", path, answer.stdout)
	}
	var err error
	r.version, err = format.ParseVersion(string(match[1]))
	r.isAmber = bytes.HasPrefix(answer.stdout, []byte("amber-run version "))
	return r, err
}

// An answer is how a runner ended.
type answer struct {
	stdout []byte
	stderr string
	err    error
}

func (r *runner) start(args ...string) answer {
	ctx, cancel := context.WithTimeout(context.Background(), runnerTime)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, r.path, args...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	stdout, err := cmd.Output()
	if ctx.Err() != nil {
		err = fmt.Errorf("no answer after %s", runnerTime)
	}
	return answer{stdout, strings.TrimSpace(stderr.String()), err}
}

func (a answer) failure() error {
	if a.stderr == "" {
		return a.err
	}
	return fmt.Errorf("%w: %s", a.err, a.stderr)
}

// says reports whether the runner refused, with these words. A crash is no refusal, whatever it prints.
func (a answer) says(words string) bool {
	exit, exited := errors.AsType[*exec.ExitError](a.err)
	return exited && exit.ExitCode() == 1 && strings.Contains(a.stderr, words) && !strings.Contains(a.stderr, "internal error")
}

// lacks returns the op that the runner says it lacks, or "".
func (a answer) lacks() string {
	if match := lacksWords.FindStringSubmatch(a.stderr); match != nil && a.says(match[0]) {
		return match[1]
	}
	return ""
}

// outcome returns an error for anything but results or a trap. The expected outcome supplies the
// types that an .npz file cannot name, and the words for a trap, which the promise leaves open.
func (a answer) outcome(expected outcome) (outcome, error) {
	switch {
	case a.says("trap:") && expected.trap != "":
		return expected, nil
	case a.says("trap:"):
		return outcome{trap: a.stderr}, nil
	case a.err != nil:
		return outcome{}, fmt.Errorf("expected %s, got %w", expected, a.failure())
	}
	return decodeResults(a.stdout, expected)
}

func members(tensors []*tensor.Tensor) []tensor.Member {
	list := make([]tensor.Member, len(tensors))
	for i, t := range tensors {
		list[i].Tensor = t
	}
	return list
}

func encodeNPZ(tensors []*tensor.Tensor) ([]byte, error) {
	var npz bytes.Buffer
	err := tensor.Encode(&npz, tensor.NPZ, members(tensors)...)
	return npz.Bytes(), err
}

func decodeResults(npz []byte, like outcome) (o outcome, err error) {
	found, err := tensor.Decode(npz)
	if err != nil {
		return o, fmt.Errorf("expected %s, got output that cannot be read: %w", like, err)
	}
	for i, m := range found {
		result := m.Tensor
		if i < len(like.results) {
			result = m.As(like.results[i].DType())
		}
		o.results = append(o.results, result)
	}
	return o, nil
}
