package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/vm"
)

// Profile is the time that each step of a plan took, over some calls.
type Profile struct {
	Calls int
	Steps []*StepTime // in order of first run

	mu    sync.Mutex
	times map[*settings.Step]*StepTime
}

// StepTime totals the runs of one step.
type StepTime struct {
	*settings.Step
	Runs    int64
	Elapsed time.Duration
}

func (p *Profile) option() vm.Option {
	return func(s *settings.Settings) { s.OnStep = p.add }
}

func (p *Profile) add(step *settings.Step, elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	total := p.times[step]
	if total == nil {
		if p.times == nil {
			p.times = map[*settings.Step]*StepTime{}
		}
		total = &StepTime{Step: step}
		p.times[step], p.Steps = total, append(p.Steps, total)
	}
	total.Runs++
	total.Elapsed += elapsed
}

// print lists the steps, slowest first, with their mean time and runs for one call.
func (p *Profile) print(w io.Writer) error {
	steps := slices.Clone(p.Steps)
	slices.SortStableFunc(steps, func(a, b *StepTime) int { return cmp.Compare(b.Elapsed, a.Elapsed) })
	var total time.Duration
	for _, s := range steps {
		total += s.Elapsed
	}
	micros := func(d time.Duration) string { return fmt.Sprintf("%9.1f", float64(d)/1e3/float64(p.Calls)) }
	table := NewTable(w)
	table.Row("  µs/call", " share", "runs", "GFLOP/s", "step", "kernel", "source", "detail")
	for _, s := range steps {
		rate := ""
		if s.FLOPs > 0 && s.Elapsed > 0 {
			rate = fmt.Sprintf("%7.1f", float64(s.FLOPs)*float64(s.Runs)/float64(s.Elapsed))
		}
		share := fmt.Sprintf("%5.1f%%", 100*float64(s.Elapsed)/float64(max(total, 1)))
		table.Row(micros(s.Elapsed), share, s.Runs/int64(p.Calls), rate, s.Index, s.Name, s.Loc, s.Detail)
	}
	table.Row(micros(total) + "  in all, as the mean of " + Count(p.Calls, "call"))
	return table.Flush()
}
