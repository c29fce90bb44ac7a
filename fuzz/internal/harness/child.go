package harness

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// ChildFlag names the flag with which the command must call Serve.
const ChildFlag = "child"

// A child judges cases that it reads from standard input. It starts when first needed, and again after each death.
type child struct {
	caseTime time.Duration

	process *exec.Cmd
	input   io.Closer
	cases   *gob.Encoder
	reports *gob.Decoder
	stderr  bytes.Buffer
}

func (c *child) start(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	process := exec.CommandContext(ctx, self, append(slices.Clone(os.Args[1:]), "--"+ChildFlag)...)
	c.stderr.Reset()
	process.Stderr, process.WaitDelay = &c.stderr, time.Second
	input, inputErr := process.StdinPipe()
	output, outputErr := process.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, process.Start()); err != nil {
		return err
	}
	c.process, c.input, c.cases, c.reports = process, input, gob.NewEncoder(input), gob.NewDecoder(output)
	if err := c.reports.Decode(new([]Report)); err != nil {
		return fmt.Errorf("the process for the cases did not start: %w\n%s", c.stop(), &c.stderr)
	}
	return nil
}

// stop returns how the process ended.
func (c *child) stop() error {
	if c.process == nil {
		return nil
	}
	process := c.process
	c.process = nil
	return errors.Join(c.input.Close(), process.Wait())
}

// close ends a process that has answered every case, so how it ends is of no interest.
func (c *child) close() { _ = c.stop() }

// check returns an error only if the campaign cannot go on.
func (c *child) check(ctx context.Context, data []byte) (Report, error) {
	reports, err := c.checkAll(ctx, [][]byte{data})
	if err != nil {
		return Report{}, err
	}
	return reports[0], nil
}

// checkAll returns a report for each case. If the process dies, it tries them one at a time to see which is to blame.
func (c *child) checkAll(ctx context.Context, cases [][]byte) ([]Report, error) {
	reports, crash, err := c.exchange(ctx, cases)
	switch {
	case err != nil || crash == "":
		return reports, err
	case len(cases) == 1:
		return []Report{{Failure: crash}}, nil
	}
	reports = make([]Report, len(cases))
	for i, data := range cases {
		if reports[i], err = c.check(ctx, data); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(reports, func(r Report) bool { return r.Failure != "" }) {
		reports[0].Failure = fmt.Sprintf("a crash among %d cases, from this one on, that none repeats by itself\n%s", len(cases), crash)
	}
	return reports, nil
}

// exchange returns the reports, or else the last words of the process.
func (c *child) exchange(ctx context.Context, cases [][]byte) (reports []Report, crash string, err error) {
	if c.process == nil {
		if err := c.start(ctx); err != nil {
			return nil, "", err
		}
	}
	// The child times itself. This is for one that waits for ever, and allows for a busy machine.
	process := c.process.Process
	stuck := time.AfterFunc(60*c.caseTime, func() { _ = process.Kill() })
	defer stuck.Stop()
	if c.cases.Encode(cases) != nil || c.reports.Decode(&reports) != nil {
		ending := c.stop()
		crash = fmt.Sprintf("crash: %s\n%v", strings.TrimSpace(c.stderr.String()), ending)
	}
	return reports, crash, ctx.Err()
}
