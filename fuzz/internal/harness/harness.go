// Package harness runs a campaign's cases in child processes under limits, so
// that a crash or a hang is a finding like any other, and the campaign goes on.
package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"time"
)

// Campaign makes cases and judges them. A case is the content of a file.
type Campaign interface {
	// Generate returns a case, which depends on the arguments alone. It runs in the parent, on many goroutines.
	Generate(seed uint64, index int) []byte
	// Check runs in a child, and returns an error if the case breaks a promise.
	// The error's first line names the kind of failure, and the rest gives details.
	Check(data []byte, report *Report) error
	// Shrink returns a smaller case that still fails. It runs in the parent, so it must not repeat the failure.
	Shrink(ctx context.Context, data []byte, failure string, fails func([]byte) bool) []byte
}

// Preparer is a campaign with work to do before its first Generate.
type Preparer interface {
	Prepare(warn func(string)) error
}

// Concluder is a campaign with demands on a whole run.
type Concluder interface {
	Conclude(*Summary) error
}

// Rand returns the random numbers of one case.
func Rand(seed uint64, index int) *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(index))) }

// Options are what all campaigns can be told.
type Options struct {
	Name          string
	Seed          uint64
	Shard, Shards int
	// Jobs is the number of child processes.
	Jobs int
	// Cases and Time end the run, unless they are 0. So does a finding, if First is set.
	Cases int
	Time  time.Duration
	First bool
	// CaseTime is the processor time of a case, and ShrinkTime the wall time for shrinking a finding.
	CaseTime, ShrinkTime time.Duration
	// Out is the folder for findings, if any.
	Out string
	// Replay returns the command line that replays a finding.
	Replay func(file string) string
	// Log is given messages, and Progress the summary so far. Neither is called concurrently.
	Log      func(text string)
	Progress func(s *Summary)
}

// Cases travel to a child in batches, so that quick ones do not wait on the pipe.
const (
	batchTime = 50 * time.Millisecond
	maxBatch  = 1024
)

type run struct {
	Options
	campaign Campaign
	started  time.Time

	mu       sync.Mutex
	claimed  int // the number of cases given out
	summary  *Summary
	findings map[string]*Finding // by signature
}

// Run runs cases until the options say to stop. The summary's Err says whether the campaign passed.
func Run(ctx context.Context, c Campaign, o Options) (*Summary, error) {
	if preparer, ok := c.(Preparer); ok {
		if err := preparer.Prepare(func(text string) { o.Log("warning: " + text) }); err != nil {
			return nil, err
		}
	}
	if o.Out != "" {
		if err := os.MkdirAll(o.Out, 0o777); err != nil {
			return nil, err
		}
	}
	r := &run{Options: o, campaign: c, started: time.Now(), summary: newSummary(o), findings: map[string]*Finding{}}
	if err := r.workOnAllJobs(ctx); err != nil {
		return nil, err
	}
	r.conclude()
	text, err := json.MarshalIndent(r.summary, "", "  ")
	if err == nil {
		_, err = r.save("summary.json", append(text, '\n'))
	}
	return r.summary, err
}

// workOnAllJobs returns no error for an interruption, so that what has run so far is still summed up.
func (r *run) workOnAllJobs(outer context.Context) error {
	ctx, stop := context.WithCancelCause(outer)
	defer stop(nil)
	var jobs sync.WaitGroup
	for range r.Jobs {
		jobs.Go(func() {
			if err := r.work(ctx); err != nil {
				stop(err)
			}
		})
	}
	jobs.Wait()
	if err := context.Cause(ctx); outer.Err() == nil && !errors.Is(err, errFound) {
		return err
	}
	return nil
}

// errFound stops the other jobs at the first finding.
var errFound = errors.New("found")

func (r *run) work(ctx context.Context) error {
	c := &child{caseTime: r.CaseTime}
	defer c.close()
	for size := 1; ; {
		indices := r.claim(size)
		if len(indices) == 0 {
			return nil
		}
		start := time.Now()
		if err := r.runBatch(ctx, c, indices); err != nil {
			return err
		}
		if time.Since(start) < batchTime {
			size = min(2*size, maxBatch)
		} else {
			size = max(size/2, 1)
		}
	}
}

// claim returns the numbers of the next cases, or none if the run is over.
func (r *run) claim(count int) (indices []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Time > 0 && time.Since(r.started) >= r.Time {
		return nil
	}
	if r.Cases > 0 {
		count = min(count, r.Cases-r.claimed)
	}
	for range count {
		indices = append(indices, r.Shard-1+r.claimed*r.Shards)
		r.claimed++
	}
	return indices
}

func (r *run) runBatch(ctx context.Context, c *child, indices []int) error {
	cases := make([][]byte, len(indices))
	for i, index := range indices {
		cases[i] = r.campaign.Generate(r.Seed, index)
	}
	reports, err := c.checkAll(ctx, cases)
	if err != nil {
		return err
	}
	r.count(reports)
	for i, report := range reports {
		if report.Failure == "" {
			continue
		}
		if err := r.record(ctx, c, indices[i], cases[i], report); err != nil {
			return err
		}
		if r.First {
			return errFound
		}
	}
	return nil
}

func (r *run) count(reports []Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, report := range reports {
		r.summary.add(report)
	}
	r.summary.Seconds = time.Since(r.started).Round(time.Millisecond).Seconds()
	r.Progress(r.summary)
}

// conclude notes the reasons other than findings for which the run proves too little.
func (r *run) conclude() {
	s := r.summary
	if r.First && len(s.Findings) > 0 {
		return
	}
	if s.Cases < r.Cases {
		s.Problems = append(s.Problems, fmt.Sprintf("only %d of the %d cases ran in the time", s.Cases, r.Cases))
	}
	if err := s.checkUnjudged(); err != nil {
		s.Problems = append(s.Problems, err.Error())
	}
	if concluder, ok := r.campaign.(Concluder); ok {
		if err := concluder.Conclude(s); err != nil {
			s.Problems = append(s.Problems, err.Error())
		}
	}
}
