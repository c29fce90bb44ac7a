package harness

import (
	"errors"
	"fmt"
	"strings"

	"github.com/amber/amber/internal/format/ir"
)

// Report says what became of a case.
type Report struct {
	// Outcomes are counted in the summary.
	Outcomes []string
	// Ops are those of the program that ran.
	Ops []ir.Op
	// Unjudged is the reason, if the case neither passed nor failed.
	Unjudged string
	Failure  string
	// Files are saved beside a finding. Each key is the end of a file's name.
	Files map[string][]byte
}

// Count adds an outcome.
func (r *Report) Count(outcome ...any) { r.Outcomes = append(r.Outcomes, fmt.Sprint(outcome...)) }

// Summary is the result of a run.
type Summary struct {
	Campaign string         `json:"campaign"`
	Seed     uint64         `json:"seed"`
	Shard    string         `json:"shard"`
	Jobs     int            `json:"jobs"`
	Seconds  float64        `json:"seconds"`
	Cases    int            `json:"cases"`
	Outcomes map[string]int `json:"outcomes"`
	// Unjudged counts, by reason, the cases that neither passed nor failed.
	Unjudged map[string]int `json:"unjudged"`
	// Ops counts the programs that ran with each op of the table.
	Ops      map[string]int `json:"ops"`
	Findings []*Finding     `json:"findings"`
	// Problems are the other reasons for which the run fails.
	Problems []string `json:"problems"`
}

// A run fails if more cases are unjudged than a share of all, plus a few that a short run may meet by chance.
const (
	unjudgedPercent  = 2
	unjudgedByChance = 3
)

func newSummary(o Options) *Summary {
	s := &Summary{
		Campaign: o.Name, Seed: o.Seed, Shard: fmt.Sprintf("%d/%d", o.Shard, o.Shards), Jobs: o.Jobs,
		Outcomes: map[string]int{}, Unjudged: map[string]int{}, Ops: map[string]int{},
		Findings: []*Finding{}, Problems: []string{},
	}
	for _, op := range ir.Ops() {
		s.Ops[op.String()] = 0
	}
	return s
}

func (s *Summary) add(report Report) {
	s.Cases++
	for _, outcome := range report.Outcomes {
		s.Outcomes[outcome]++
	}
	for _, op := range report.Ops {
		s.Ops[op.String()]++
	}
	if report.Unjudged != "" {
		s.Unjudged[report.Unjudged]++
	}
}

func (s *Summary) checkUnjudged() error {
	total := 0
	for _, count := range s.Unjudged {
		total += count
	}
	if total > s.Cases*unjudgedPercent/100+unjudgedByChance {
		return fmt.Errorf("%d of %d cases could not be judged, which is more than %d%%", total, s.Cases, unjudgedPercent)
	}
	return nil
}

// Err returns nil if the run passed.
func (s *Summary) Err() error {
	var reasons []string
	if len(s.Findings) > 0 {
		reasons = append(reasons, count(len(s.Findings), "finding")+" in "+count(s.Cases, "case"))
	}
	if reasons = append(reasons, s.Problems...); len(reasons) == 0 {
		return nil
	}
	return errors.New(strings.Join(reasons, "; "))
}

// String returns a line of progress.
func (s *Summary) String() string {
	covered := 0
	for _, programs := range s.Ops {
		covered += min(programs, 1)
	}
	rate := float64(s.Cases) / max(s.Seconds, 0.001)
	return fmt.Sprintf("%s: %.0fs, %s (%.0f a second), %d of %d ops, %s",
		s.Campaign, s.Seconds, count(s.Cases, "case"), rate, covered, len(s.Ops), count(len(s.Findings), "finding"))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
