package main

import (
	"cmp"

	"github.com/google/pprof/profile"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/ir"
)

// toPprof gives each step a stack of its kernel, its source op and that op's scope.
func toPprof(steps *cli.Profile) *profile.Profile {
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "runs", Unit: "count"}, {Type: "flops", Unit: "count"}, {Type: "time", Unit: "nanoseconds"}},
	}
	functions := map[profile.Function]*profile.Function{}
	for _, step := range steps.Steps {
		loc := cmp.Or(step.Loc, &ir.Loc{})
		sample := &profile.Sample{
			Value: []int64{step.Runs, step.Runs * step.FLOPs, step.Elapsed.Nanoseconds()},
			Label: map[string][]string{"detail": {cli.Escape(step.Detail)}},
		}
		for _, name := range []string{step.Name, loc.Op, loc.Scope} {
			if name == "" {
				continue
			}
			key := profile.Function{Name: cli.Escape(name), Filename: cli.Escape(loc.File)}
			if functions[key] == nil {
				f := key
				f.ID = uint64(len(p.Function) + 1)
				functions[key], p.Function = &f, append(p.Function, &f)
			}
			frame := &profile.Location{ID: uint64(len(p.Location) + 1), Line: []profile.Line{{Function: functions[key], Line: int64(loc.Line)}}}
			sample.Location, p.Location = append(sample.Location, frame), append(p.Location, frame)
		}
		p.Sample = append(p.Sample, sample)
	}
	return p
}
