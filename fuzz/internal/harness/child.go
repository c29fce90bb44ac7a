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
	"runtime"
	"runtime/debug"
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
	if err := c.reports.Decode(new(Report)); err != nil {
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
func (c *child) check(ctx context.Context, data []byte) (report Report, err error) {
	if c.process == nil {
		if err := c.start(ctx); err != nil {
			return report, err
		}
	}
	// The child times itself. This is for one that waits for ever, and allows for a busy machine.
	process := c.process.Process
	stuck := time.AfterFunc(60*c.caseTime, func() { _ = process.Kill() })
	defer stuck.Stop()
	if c.cases.Encode(data) != nil || c.reports.Decode(&report) != nil {
		ending := c.stop()
		report.Failure = fmt.Sprintf("crash: %s\n%v", strings.TrimSpace(c.stderr.String()), ending)
	}
	return report, ctx.Err()
}

// Serve is the child's side. It returns when the parent has no more cases.
func Serve(c Campaign, memory int64, caseTime time.Duration) error {
	if err := limitMemory(memory); err != nil {
		return err
	}
	debug.SetMemoryLimit(memory / 4)
	debug.SetGCPercent(800) // cases are small, and leave only garbage
	cases, reports := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for report := new(Report); ; { // the first report says that the child is ready
		if err := reports.Encode(report); err != nil {
			return err
		}
		var data []byte
		if err := cases.Decode(&data); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		report = judge(c, data, caseTime)
	}
}

func judge(c Campaign, data []byte, limit time.Duration) (report *Report) {
	report = new(Report)
	done := make(chan struct{})
	defer close(done)
	go watch(done, limit)
	defer func() {
		if r := recover(); r != nil {
			report.Failure = fmt.Sprintf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	if err := c.Check(data, report); err != nil {
		report.Failure = err.Error()
	}
	return report
}

// watch ends the process if it computes for too long. Wall time would depend on what else the machine is doing.
func watch(done <-chan struct{}, limit time.Duration) {
	for start := processorTime(); processorTime()-start < limit; {
		select {
		case <-done:
			return
		case <-time.After(limit / 16):
		}
	}
	stacks := make([]byte, 1<<16)
	fmt.Fprintf(os.Stderr, "still running after %s\n%s", limit, stacks[:runtime.Stack(stacks, true)])
	os.Exit(1)
}
