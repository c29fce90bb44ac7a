// Package harness runs a campaign's cases in a child process under limits, so
// that a crash or a hang is a finding like any other, and the campaign goes on.
package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/ir"
)

// Campaign makes cases and judges them. A case is the content of a file.
type Campaign interface {
	// Generate returns case number index. It runs in the parent, and uses no randomness but r.
	Generate(r *rand.Rand, index int) []byte
	// Check runs in the child, and returns an error if the case breaks a promise.
	// The error's first line names the kind of failure, and the rest gives details.
	Check(data []byte, report *Report) error
	// Shrink returns a smaller case that still fails. It runs in the parent, so it must not repeat the failure.
	Shrink(data []byte, failure string, fails func([]byte) bool) []byte
}

// Report says what became of a case.
type Report struct {
	// Outcomes are counted in the summary.
	Outcomes []string
	// Ops are those of the program that ran.
	Ops     []ir.Op
	Failure string
}

// Count adds an outcome.
func (r *Report) Count(outcome ...any) { r.Outcomes = append(r.Outcomes, fmt.Sprint(outcome...)) }

// Options are the flags that all campaigns have.
type Options struct {
	Name           string
	Seed           uint64
	Shard, Shards  int
	Cases          int
	Time, CaseTime time.Duration
	Out            string
	// First ends the run at its first finding.
	First bool
	// Progress gets a line now and then, which is redrawn in place if Live is set.
	Progress io.Writer
	Live     bool
}

// Summary is the result of a run.
type Summary struct {
	Campaign string         `json:"campaign"`
	Seed     uint64         `json:"seed"`
	Shard    string         `json:"shard"`
	Seconds  int            `json:"seconds"`
	Cases    int            `json:"cases"`
	Outcomes map[string]int `json:"outcomes"`
	// Ops counts the programs that ran with each op of the table.
	Ops      map[string]int `json:"ops"`
	Findings []*Finding     `json:"findings"`
}

type run struct {
	Options
	campaign Campaign
	child    *child
	summary  *Summary
	findings map[string]*Finding // by signature
	started  time.Time
	shown    time.Time
}

// Run runs cases until the options say to stop.
func Run(ctx context.Context, c Campaign, o Options) (*Summary, error) {
	s := &Summary{
		Campaign: o.Name, Seed: o.Seed, Shard: fmt.Sprintf("%d/%d", o.Shard, o.Shards),
		Outcomes: map[string]int{}, Ops: map[string]int{}, Findings: []*Finding{},
	}
	for _, op := range ir.Ops() {
		s.Ops[op.String()] = 0
	}
	r := &run{Options: o, campaign: c, child: &child{caseTime: o.CaseTime}, summary: s, findings: map[string]*Finding{}, started: time.Now(), shown: time.Now()}
	defer r.child.close()
	if o.Out != "" {
		if err := os.MkdirAll(o.Out, 0o777); err != nil {
			return nil, err
		}
	}
	for index := o.Shard - 1; !r.done(); index += o.Shards {
		if err := r.one(ctx, index); ctx.Err() != nil {
			break // what has run so far is still summed up
		} else if err != nil {
			return nil, err
		}
		if wait := time.Since(r.shown); wait > 10*time.Second || o.Live && wait > time.Second/4 {
			r.show("")
		}
	}
	r.show("\n")
	s.Seconds = int(time.Since(r.started).Seconds())
	text, err := json.MarshalIndent(s, "", "  ")
	if err == nil {
		_, err = r.save("summary.json", append(text, '\n'))
	}
	return s, err
}

func (r *run) done() bool {
	return time.Since(r.started) >= r.Time || r.Cases > 0 && r.summary.Cases >= r.Cases || r.First && len(r.findings) > 0
}

func (r *run) one(ctx context.Context, index int) error {
	data := r.campaign.Generate(rand.New(rand.NewPCG(r.Seed, uint64(index))), index)
	report, err := r.child.check(ctx, data)
	if err != nil {
		return err
	}
	r.summary.Cases++
	for _, outcome := range report.Outcomes {
		r.summary.Outcomes[outcome]++
	}
	for _, op := range report.Ops {
		r.summary.Ops[op.String()]++
	}
	if report.Failure == "" {
		return nil
	}
	return r.record(ctx, index, data, report)
}

// show prints the progress. On a terminal the line stays open, unless end closes it.
func (r *run) show(end string) {
	covered := 0
	for _, count := range r.summary.Ops {
		covered += min(count, 1)
	}
	line := fmt.Sprintf("%s: %s, %s, %d of %d ops, %s", r.Name, time.Since(r.started).Round(time.Second),
		cli.Count(r.summary.Cases, "case"), covered, len(r.summary.Ops), cli.Count(len(r.summary.Findings), "finding"))
	r.print(line, end)
	r.shown = time.Now()
}

func (o *Options) print(line, end string) {
	if o.Live {
		fmt.Fprint(o.Progress, "\r\x1b[K", cli.Escape(line), end)
	} else {
		fmt.Fprintln(o.Progress, cli.Escape(line))
	}
}
