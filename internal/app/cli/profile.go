package cli

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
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

// The report fits a terminal: each table has at most maxRows, and each label maxLabel characters.
const (
	maxRows  = 15
	maxLabel = 64
)

// total is the time of the steps that have one label.
type total struct {
	label   string
	runs    int64
	flops   float64
	elapsed time.Duration
}

// print gives the mean time of one call by op and by layer, and then its slowest steps.
func (p *Profile) print(w io.Writer) error {
	whole := p.totals(func(*StepTime) string { return "" })
	if len(whole) == 0 {
		_, err := fmt.Fprintln(w, "the call has no steps to time")
		return err
	}
	layers := p.totals(layerOf)
	if len(layers) > maxRows { // the blocks of a deep model are alike
		layers = p.totals(func(s *StepTime) string { return blockNumber.ReplaceAllString(layerOf(s), "$1*$2") })
	}
	var report strings.Builder
	fmt.Fprintf(&report, "%.1f µs a call, as the mean of %s\n", p.micros(whole[0].elapsed), Count(p.Calls, "call"))
	p.table(&report, "op", p.totals(opOf), whole[0].elapsed)
	p.table(&report, "layer", layers, whole[0].elapsed)
	p.table(&report, "step", p.totals(stepOf), whole[0].elapsed)
	_, err := io.WriteString(w, report.String())
	return err
}

// blockNumber matches the 3 of layer.3.dense and of Dense_3/kernel.
var blockNumber = regexp.MustCompile(`([._/])\d+([./]|$)`)

func opOf(s *StepTime) string {
	if s.Loc != nil && s.Loc.Op != "" {
		return s.Loc.Op
	}
	kernel, _, _ := strings.Cut(s.Name, " ")
	return kernel
}

func layerOf(s *StepTime) string {
	switch {
	case s.Loc == nil || s.Loc.Scope == "" && s.Loc.File == "":
		return "(no source)"
	case s.Loc.Scope == "" && s.Loc.Line == 0:
		return s.Loc.File
	case s.Loc.Scope == "":
		return fmt.Sprintf("%s:%d", s.Loc.File, s.Loc.Line)
	}
	return s.Loc.Scope
}

func stepOf(s *StepTime) string {
	const maxKernel = 28
	return fmt.Sprintf("%d %s: %s", s.Index, shortened(s.Name, maxKernel), layerOf(s))
}

// totals adds up the steps by label, slowest first.
func (p *Profile) totals(labelOf func(*StepTime) string) []*total {
	var totals []*total
	byLabel := map[string]*total{}
	for _, s := range p.Steps {
		label := labelOf(s)
		if byLabel[label] == nil {
			byLabel[label] = &total{label: label}
			totals = append(totals, byLabel[label])
		}
		byLabel[label].add(total{runs: s.Runs, flops: float64(s.Runs) * float64(s.FLOPs), elapsed: s.Elapsed})
	}
	slices.SortStableFunc(totals, func(a, b *total) int { return cmp.Compare(b.elapsed, a.elapsed) })
	return totals
}

func (t *total) add(other total) {
	t.runs += other.runs
	t.flops += other.flops
	t.elapsed += other.elapsed
}

func (p *Profile) table(report *strings.Builder, heading string, totals []*total, whole time.Duration) {
	if len(totals) > maxRows {
		rest := &total{label: fmt.Sprintf("(%d more)", len(totals)-maxRows+1)}
		for _, t := range totals[maxRows-1:] {
			rest.add(*t)
		}
		totals = append(totals[:maxRows-1], rest)
	}
	fmt.Fprintf(report, "\n%10s %6s %7s %7s  %s\n", "µs/call", "share", "runs", "GFLOP/s", heading)
	for _, t := range totals {
		rate := ""
		if t.flops > 0 && t.elapsed > 0 {
			rate = fmt.Sprintf("%.1f", t.flops/float64(t.elapsed))
		}
		share := 100 * float64(t.elapsed) / float64(max(whole, 1))
		label := shortened(Escape(t.label), maxLabel)
		fmt.Fprintf(report, "%10.1f %5.1f%% %7d %7s  %s\n", p.micros(t.elapsed), share, t.runs/int64(p.Calls), rate, label)
	}
}

func (p *Profile) micros(d time.Duration) float64 { return float64(d) / 1e3 / float64(p.Calls) }

// shortened cuts out the middle of text that has more characters than width.
func shortened(text string, width int) string {
	runes := []rune(text)
	if len(runes) <= width {
		return text
	}
	return string(runes[:width/2-3]) + "..." + string(runes[len(runes)-(width+1)/2:])
}
