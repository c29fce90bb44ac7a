package harness

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// Serve is the child's side. It returns when the parent has no more cases.
func Serve(c Campaign, memory int64, caseTime time.Duration) error {
	if err := limitMemory(memory); err != nil {
		return err
	}
	debug.SetMemoryLimit(memory / 4)
	debug.SetGCPercent(800) // cases are small, and leave only garbage
	var running atomic.Pointer[Report]
	go watch(&running, caseTime)

	input, output := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	var reports []Report // the first list is empty, and says that the child is ready
	for {
		if err := output.Encode(reports); err != nil {
			return err
		}
		var cases [][]byte
		if err := input.Decode(&cases); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		reports = make([]Report, len(cases))
		for i, data := range cases {
			running.Store(&reports[i])
			judge(c, data, &reports[i])
		}
		running.Store(nil)
	}
}

func judge(c Campaign, data []byte, report *Report) {
	defer func() {
		if r := recover(); r != nil {
			report.Failure = fmt.Sprintf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	if err := c.Check(data, report); err != nil {
		report.Failure = err.Error()
	}
}

// watch ends the process if one case computes for too long. Wall time would depend on what else the machine is doing.
func watch(running *atomic.Pointer[Report], limit time.Duration) {
	var watched *Report
	var since time.Duration
	for range time.Tick(limit / 16) {
		current := running.Load()
		if current == nil || current != watched {
			watched = current
			since = processorTime()
		} else if processorTime()-since >= limit {
			break
		}
	}
	stacks := make([]byte, 1<<16)
	fmt.Fprintf(os.Stderr, "still running after %s\n%s", limit, stacks[:runtime.Stack(stacks, true)])
	os.Exit(1)
}
